package database

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParameters(t *testing.T) {
	for _, c := range []struct {
		product            Product
		text, want, params string
	}{
		{PostgreSQL, "UPDATE t SET a = :a, b = :b WHERE c = :a;", "UPDATE t SET a = $1, b = $2 WHERE c = $3", "a b"},
		{PostgreSQL, `SELECT ':x', ":y", 'it''s :z', :v::int -- :c`, `SELECT ':x', ":y", 'it''s :z', $1::int`, "v"},
		{PostgreSQL, `SELECT 'C:\', E'\':x', :v`, `SELECT 'C:\', E'\':x', $1`, "v"},
		{PostgreSQL, "SELECT $$:a;$$, $q$ $$ :b $q$ /* /* :c */ :d */, a[1:n], f(x := :v)", "SELECT $$:a;$$, $q$ $$ :b $q$ /* /* :c */ :d */, a[1:n], f(x := $1)", "v"},
		{PostgreSQL, "SELECT d ? 'k', d ?| :keys, d #> '{a}' ? :k, d @? '$.a' FROM t", "SELECT d ? 'k', d ?| $1, d #> '{a}' ? $2, d @? '$.a' FROM t", "keys k"},
		{MySQL, "SELECT 'it\\'s :x', `:y`, @n := :v # a comment", "SELECT 'it\\'s :x', `:y`, @n := ?", "v"},
		{SQLite, "SELECT [a b], :größe FROM t", "SELECT [a b], ? FROM t", "größe"},
	} {
		st := parse(t, c.text)
		must(t, st.forms[c.product].err)
		same(t, c.text, st.forms[c.product].text, c.want)
		same(t, c.text, st.Params(), strings.Fields(c.params))
	}
}

func TestAStatementThatReadsTwoWaysIsRefusedWhereItMatters(t *testing.T) {
	st := parse(t, `SELECT 'it\'s', :v, 'it\'s'`)
	wantError(t, st.forms[MySQL].err, ":v", "''")
	same(t, "verb after a comment", parse(t, "# empty it\nTRUNCATE t").forms[MySQL].verb, "TRUNCATE")
}

func TestRefusedStatements(t *testing.T) {
	for text, want := range map[string]string{
		" -- nothing\n;":                          "empty",
		"SELECT 1;\nSELECT 2":                     "line 2: a second statement",
		"SELECT 'a":                               "not closed",
		"SELECT 1 /* a":                           "not closed",
		"commit":                                  "control transactions",
		"/* */ START TRANSACTION":                 "control transactions",
		"SET @@session.autocommit = 0":            "control transactions",
		"INSERT INTO t VALUES (?, ?)":             "write :name",
		"SELECT * FROM t WHERE a = ? AND b = 1":   "write :name",
		"SELECT * FROM t WHERE a LIKE ? ORDER BY": "write :name",
		"SELECT $1":                               "$1 is a positional",
		"COPY t FROM STDIN":                       "COPY",
		"SELECT\u00a01":                           "non-breaking space",
		"SELECT :a\u200b":                         "U+200B",
		"SELECT 1,\n‘a’":                          "line 2: a non-breaking space, curly quote",
		"SELECT \x00":                             "NUL",
	} {
		_, err := ParseStatement(text)
		wantError(t, err, want)
	}
}

func TestWrites(t *testing.T) {
	for text, want := range map[string]bool{
		"SELECT a, replace(b, 'x', 'y'), t.update FROM s.t, u JOIN v ON (a) ORDER BY a, lower(b)":              false,
		"WITH c (a) AS (SELECT count(*) OVER (), CAST(a AS numeric(5)) FROM t) SELECT * FROM c WHERE a IN (1)": false,
		"SELECT book(:id) FROM t":                                     true,
		"SELECT a FROM t WHERE a = abs(book (a))":                     true,
		"SELECT mine.lower(a) FROM t":                                 true,
		`SELECT "lower"(a) FROM t`:                                    true,
		"SELECT nextval('s') FROM t":                                  true,
		"WITH c AS (SELECT a FROM t) SELECT * FROM c":                 false,
		"(SELECT a FROM t) UNION (SELECT a FROM (SELECT a FROM u) x)": false,
		"SHOW TABLES":                                           false,
		"VALUES (1)":                                            false,
		"SELECT book(:a)":                                       true,
		"SELECT book(extract(year FROM d))":                     true,
		"SELECT book((SELECT a FROM t))":                        true,
		"SELECT book(1) IS DISTINCT FROM a":                     true,
		"SELECT book(1) FROM dual":                              true,
		"SELECT * FROM s.book(1)":                               true,
		"SELECT * FROM t, LATERAL book(t.a)":                    true,
		"SELECT a INTO u FROM t":                                true,
		"SELECT a FROM t FOR UPDATE":                            true,
		"WITH d AS (DELETE FROM t RETURNING a) SELECT * FROM d": true,
		"CALL p()": true,
	} {
		same(t, text, parse(t, text).Writes(), want)
	}
}

func TestSplitScript(t *testing.T) {
	for _, c := range []struct {
		product Product
		script  string
		lines   []int
	}{
		{SQLite, "-- a;\r\nCREATE TABLE t (event, begin);;\r\nCREATE TRIGGER g AFTER INSERT ON t BEGIN\nSELECT CASE 1 WHEN 1 THEN new.end END; SELECT 2;\nEND;\nSELECT ';'", []int{2, 3, 6}},
		{PostgreSQL, "BEGIN;\nCREATE FUNCTION f() RETURNS int AS $$ BEGIN RETURN 1; END $$ LANGUAGE plpgsql;\nCREATE FUNCTION g() RETURNS int BEGIN ATOMIC SELECT 1; END;\nCOMMIT;", []int{1, 2, 3, 4}},
		{MySQL, "DELIMITER $$\nCREATE PROCEDURE p() BEGIN SELECT 1; END$$\ndelimiter ;\n/*!40101 SET NAMES utf8mb4 */;", []int{2, 4}},
		{MySQL, "CREATE PROCEDURE p() BEGIN IF 1 THEN SELECT 1; END IF; CASE 1 WHEN 1 THEN SELECT 2; END CASE; END;\nSELECT 1", []int{1, 2}},
	} {
		statements, err := splitScript(c.script, c.product)
		must(t, err)
		var lines []int
		for _, st := range statements {
			lines = append(lines, st.line)
		}
		same(t, c.script, lines, c.lines)
	}
	_, err := splitScript("SELECT 1;\nBEGIN;\nSELECT 2;", PostgreSQL)
	wantError(t, err, "line 2", "never committed")
	_, err = splitScript("SELECT 'a\u00a0b' AS größe; -- it’s\nCREATE\u00a0TABLE t (a int);", PostgreSQL)
	wantError(t, err, "line 2", "U+00A0")
}

func TestAnyTextParsesOrIsRefused(t *testing.T) {
	pieces := []string{"SELECT ", "CREATE TRIGGER ", "BEGIN ", "END ", "DELIMITER ", "FROM ", "E", "'", `"`, "`", `\`, "$", "$$", ":", "a", "?", ";", "(", ")", "[", "]", "/*", "*/", "!", "--", "#", "\n", " ", "."}
	rapid.Check(t, func(t *rapid.T) {
		st, err := ParseStatement(strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), ""))
		if err != nil {
			return
		}
		for product, f := range st.forms {
			if f.err == nil && len(f.parts) != len(f.slots)+1 {
				t.Fatalf("%s: %d parts around %d placeholders", product, len(f.parts), len(f.slots))
			}
		}
	})
}
