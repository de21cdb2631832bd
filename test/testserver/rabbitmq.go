package testserver

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
)

const rabbitConfig = `listeners.tcp.1 = %[1]s
distribution.listener.interface = %[2]s
log.console = true
log.file = false
deprecated_features.permit.amqp_address_v1 = true
definitions.import_backend = local_filesystem
definitions.local.path = %[3]s
`

// rabbitDefinitions take the place of the default user and virtual host.
const rabbitDefinitions = `{
"users": [{"name": %[1]q, "password": %[2]q, "tags": []}],
"vhosts": [{"name": "/"}, {"name": "quorum", "metadata": {"default_queue_type": "quorum"}}],
"permissions": [
	{"user": %[1]q, "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"},
	{"user": %[1]q, "vhost": "quorum", "configure": ".*", "write": ".*", "read": ".*"}]
}`

// Rabbit is a RabbitMQ server that tests share, so each must use queue names of its own.
// On its virtual host "quorum", that is the default type of queue.
type Rabbit struct{ Addr, User, Password string }

// RabbitMQ returns the server, which it starts at the first call.
func RabbitMQ(t testing.TB) Rabbit {
	t.Helper()
	s := &binary.rabbit
	s.once.Do(func() { s.err = s.start() })
	require(t, s.err)
	return s.Rabbit
}

type sharedRabbit struct {
	Rabbit
	once     sync.Once
	err      error
	cleanUps []func()
}

func (s *sharedRabbit) start() error {
	program, err := exec.LookPath("rabbitmq-server")
	if err != nil {
		return missingError{"RabbitMQ 4", "conda-forge's rabbitmq-server, with its bin folder on PATH"}
	}
	bin := filepath.Dir(program)
	// conda-forge's is a wrapper that enters a folder of the installation.
	if direct := filepath.Join(bin, "..", "lib", "rabbitmq", "sbin", "rabbitmq-server"); exists(direct) {
		program = direct
	}
	dir, err := newFolder()
	if err != nil {
		return err
	}
	s.cleanUps = append(s.cleanUps, dir.remove)
	var clients, peers, names port
	for _, p := range []*port{&clients, &peers, &names} {
		if *p, err = reservePort(); err != nil {
			return err
		}
		s.cleanUps = append(s.cleanUps, p.release)
	}
	s.Rabbit = Rabbit{Addr: clients.addr(), User: "tester", Password: rand.Text()}
	if err := dir.write("definitions.json", fmt.Sprintf(rabbitDefinitions, s.User, s.Password)); err != nil {
		return err
	}
	if err := dir.write("rabbitmq.conf", fmt.Sprintf(rabbitConfig, s.Addr, loopback, dir.path("definitions.json"))); err != nil {
		return err
	}

	// Erlang would otherwise start a name server that listens everywhere, and outlives it.
	nameServer := command{path: filepath.Join(bin, "epmd"), args: []string{"-d", "-address", loopback, "-port", names.String()}, ready: "epmd running"}
	server := command{path: program, ready: "Server startup complete", env: []string{
		"PATH=" + bin + string(filepath.ListSeparator) + os.Getenv("PATH"), "LC_ALL=C.UTF-8",
		"RUNNING_UNDER_SYSTEMD=true", // the script then gives its process to the server
		"ERL_EPMD_PORT=" + names.String(), "ERL_EPMD_ADDRESS=" + loopback,
		"RABBITMQ_NODENAME=rabbit@localhost", "RABBITMQ_DIST_PORT=" + peers.String(),
		"RABBITMQ_CONFIG_FILE=" + dir.path("rabbitmq.conf"), "RABBITMQ_CONF_ENV_FILE=" + dir.path("none"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + dir.path("plugins"), "RABBITMQ_MNESIA_BASE=" + dir.path("data"), "RABBITMQ_LOG_BASE=" + dir.path("log"),
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+sbwt none +sbwtdcpu none +sbwtdio none",
	}}
	for _, c := range []command{nameServer, server} {
		c.kill, c.asCaller = syscall.SIGKILL, true
		running, err := c.serve(dir)
		if err != nil {
			return err
		}
		s.cleanUps = append(s.cleanUps, running.kill)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (s *sharedRabbit) close() {
	for i := range s.cleanUps {
		s.cleanUps[len(s.cleanUps)-1-i]()
	}
}
