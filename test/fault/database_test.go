package fault

import (
	"context"
	"fmt"
	"sync"
)

// A dialect is what the cases say differently to each database.
type dialect struct {
	// table has no unique key. Its column seq rises in the order of writing.
	table, seq string
	// lock keeps all writers from the table until unlock.
	lock, unlock string
	// slow makes the writing of a row endless if %s is true of it. It is undone by fast.
	slow, fast string
	// begin and commit are those statements on the wire, and nothing else.
	begin, commit []byte
	// sessions lists the sessions of the account given as its parameter.
	sessions string
}

const columns = "id BIGINT NOT NULL, lane INTEGER NOT NULL, qty INTEGER NOT NULL CHECK (qty > 0)"

var dialects = map[string]dialect{
	"postgres": {
		table: "CREATE TABLE entries (seq BIGSERIAL, " + columns + ")", seq: "seq",
		lock: "BEGIN; LOCK TABLE entries IN EXCLUSIVE MODE", unlock: "ROLLBACK",
		slow: `CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(3600); RETURN NEW; END';
			CREATE TRIGGER slow BEFORE INSERT ON entries FOR EACH ROW WHEN (%s) EXECUTE FUNCTION dawdle()`,
		fast:  "DROP TRIGGER slow ON entries",
		begin: []byte("BEGIN"), commit: []byte("COMMIT\x00"),
		sessions: "SELECT pid FROM pg_stat_activity WHERE usename = $1 AND backend_type = 'client backend'",
	},
	"mysql": {
		table: "CREATE TABLE entries (seq BIGINT NOT NULL AUTO_INCREMENT, " + columns + ", KEY (seq))", seq: "seq",
		lock: "LOCK TABLES entries READ", unlock: "UNLOCK TABLES",
		slow:  "CREATE TRIGGER slow BEFORE INSERT ON entries FOR EACH ROW SET @slept = IF(%s, SLEEP(3600), 0)",
		fast:  "DROP TRIGGER slow",
		begin: []byte("\x03START TRANSACTION"), commit: []byte("\x03COMMIT"),
		sessions: "SELECT id FROM information_schema.processlist WHERE user = ?",
	},
	"sqlite": {
		table: "CREATE TABLE entries (" + columns + ")", seq: "rowid",
		lock: "BEGIN IMMEDIATE", unlock: "ROLLBACK",
		slow: `CREATE TRIGGER slow BEFORE INSERT ON entries WHEN %s BEGIN
			SELECT count(*) FROM (WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c); END`,
		fast: "DROP TRIGGER slow",
	},
}

func (r *rig) dialect() dialect { return dialects[r.db.Product] }

func (r *rig) createTable() {
	r.t.Helper()
	r.db.Exec(r.t, r.dialect().table)
}

func (r *rig) count(table string) int {
	r.t.Helper()
	return int(r.db.Int(r.t, "SELECT count(*) FROM "+table))
}

// storedIDs lists the table's ids in the order of writing.
func (r *rig) storedIDs() (ids []int) {
	r.t.Helper()
	must(r.t, r.db.Admin.SelectContext(r.t.Context(), &ids, "SELECT id FROM entries ORDER BY "+r.dialect().seq))
	return ids
}

// sessions lists the server's sessions as the database sees them.
func (r *rig) sessions() (ids []int) {
	r.t.Helper()
	must(r.t, r.db.Admin.SelectContext(r.t.Context(), &ids, r.dialect().sessions, r.db.User))
	return ids
}

// lockTable makes every insert wait until unlock is called.
func (r *rig) lockTable() (unlock func()) {
	r.t.Helper()
	ctx := context.WithoutCancel(r.t.Context()) // the clean-up needs it too
	conn, err := r.db.Admin.Conn(ctx)
	must(r.t, err)
	_, err = conn.ExecContext(ctx, r.dialect().lock)
	must(r.t, err)
	unlock = sync.OnceFunc(func() {
		defer conn.Close()
		_, err := conn.ExecContext(ctx, r.dialect().unlock)
		must(r.t, err)
	})
	r.t.Cleanup(unlock)
	return unlock
}

// slowDown makes the rows that meet a condition take longer than any time-out, until speedUp is called.
func (r *rig) slowDown(condition string) (speedUp func()) {
	r.t.Helper()
	r.db.Exec(r.t, fmt.Sprintf(r.dialect().slow, condition))
	return func() { r.db.Exec(r.t, r.dialect().fast) }
}

// revokeAll leaves the server's account able to log in, and no more.
func (r *rig) revokeAll() {
	r.t.Helper()
	r.db.Exec(r.t, fmt.Sprintf(map[string]string{
		"postgres": `ALTER SCHEMA public OWNER TO CURRENT_USER; REVOKE CREATE ON SCHEMA public FROM PUBLIC;
			REVOKE ALL ON ALL TABLES IN SCHEMA public FROM %[2]s; ALTER DEFAULT PRIVILEGES REVOKE ALL ON TABLES FROM %[2]s`,
		"mysql": "REVOKE ALL ON %[1]s.* FROM %[2]s; GRANT SHOW VIEW ON %[1]s.* TO %[2]s",
	}[r.db.Product], r.db.Name, r.db.User))
}

// grantRows lets the account read and change the rows of all present tables, but create none.
func (r *rig) grantRows() {
	r.t.Helper()
	on := map[string]string{"postgres": "ALL TABLES IN SCHEMA public", "mysql": r.db.Name + ".*"}[r.db.Product]
	r.db.Exec(r.t, fmt.Sprintf("GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO %s", on, r.db.User))
}

// awaitPruned waits until the ledger has forgotten all but the newest claim.
func (r *rig) awaitPruned() {
	r.t.Helper()
	r.await("the ledger is pruned", func() bool {
		return r.count("integrationserver_claims") <= 1 && r.count("integrationserver_outputs") == 0
	})
}
