package testserver

import (
	"database/sql"
	"fmt"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jmoiron/sqlx"
)

// MariaDB returns a new database on the MariaDB server that the test binary shares.
func MariaDB(t testing.TB) *Database {
	t.Helper()
	return sharedDatabase(t, &binary.mariaDB, mariaDBEngine())
}

// OwnMariaDB returns a new database on a MariaDB server that the test may stop.
func OwnMariaDB(t testing.TB, options ...Option) *Database {
	t.Helper()
	return ownDatabase(t, mariaDBEngine(), options)
}

type mariaDB struct{}

func (m mariaDB) install(s *Server) (string, error) {
	program, err := findProgram("mariadbd", "mariadb-server")
	if err != nil {
		return "", err
	}
	installer, err := findProgram("mariadb-install-db", "mariadb-server")
	if err != nil {
		return "", err
	}
	err = s.dir.write("init.sql", fmt.Sprintf(
		"GRANT ALL ON *.* TO %s@'%%' IDENTIFIED BY '%s' WITH GRANT OPTION;\n", superuser, s.password))
	if err != nil {
		return "", err
	}
	return program, command{
		path: installer,
		args: append(m.arguments(s.dir, false), "--skip-test-db"),
		kill: syscall.SIGKILL,
	}.run(s.dir)
}

func (m mariaDB) command(s *Server, p port) command {
	args := m.arguments(s.dir, s.durable)
	if s.offersTLS {
		args = append(args, "--ssl-cert="+s.Authority(), "--ssl-key="+s.dir.path("key.pem"))
	}
	return command{
		path: s.program,
		args: append(args,
			"--bind-address="+loopback, "--port="+p.String(), "--max-connections=300",
			"--socket="+s.dir.path("socket"), "--pid-file="+s.dir.path("pid"),
			"--init-file="+s.dir.path("init.sql"), "--character-set-server=utf8mb4"),
		ready: "ready for connections",
		stop:  syscall.SIGTERM,
		kill:  syscall.SIGKILL,
	}
}

// arguments returns what the installer and the server have in common.
func (mariaDB) arguments(dir folder, durable bool) []string {
	args := []string{"--no-defaults", "--datadir=" + dir.path("data"), "--skip-name-resolve"}
	if durable {
		return args
	}
	return append(args,
		"--innodb-buffer-pool-size=32M", "--loose-innodb-log-file-size=16M", "--key-buffer-size=1M",
		"--innodb-flush-log-at-trx-commit=2", "--innodb-doublewrite=0", "--innodb-use-native-aio=0",
		"--loose-innodb-flush-method=nosync", "--loose-debug-no-sync")
}

func (mariaDB) open(s *Server, database string) (*sqlx.DB, error) {
	if database == "" {
		database = "mysql"
	}
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", s.port.addr(), database
	config.User, config.Passwd = superuser, s.password
	config.MultiStatements, config.ParseTime = true, true
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sqlx.NewDb(sql.OpenDB(connector), "mysql"), nil
}

func (mariaDB) dialect() dialect {
	return dialect{
		product: "mysql",
		create: []string{
			"CREATE DATABASE {name}",
			"CREATE USER {user}@'%' IDENTIFIED BY '{password}'",
			"GRANT ALL ON {name}.* TO {user}@'%'",
		},
		drop: []string{
			"DROP USER IF EXISTS {user}@'%'",
			// A session left in a transaction would block the drop. Error
			// 1094 is for one that has ended by itself meanwhile.
			`BEGIN NOT ATOMIC
				DECLARE CONTINUE HANDLER FOR 1094 BEGIN END;
				FOR s IN (SELECT id FROM information_schema.processlist WHERE db = '{name}' OR user = '{user}') DO
					KILL s.id;
				END FOR;
			END`,
			"DROP DATABASE IF EXISTS {name}",
		},
		sessions: "SELECT count(*) FROM information_schema.processlist WHERE user = ?",
	}
}
