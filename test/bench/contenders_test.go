//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// contender is a program that drains the input queue.
type contender struct {
	name    string
	command func(a *arena) *exec.Cmd
	// load, if set, replaces that of the comparison.
	load load
}

const storeNodes = `
  - name: save
    type: insert
    dataSource: DB
    table: orders
    columns:
      id: body.id
      customer: body.customer
      sku: body.sku
      qty: body.qty
      price: body.price
      total: decimal(body.price) * body.qty
      note: body.note`

// ours is the real binary, running an archive with these workload settings.
func ours(name, workload string) contender {
	return contender{name: name, command: func(a *arena) *exec.Cmd {
		return a.server(fmt.Sprintf("{url: %q}", a.broker.URL), map[string]string{"move": a.flow(inputQueue, workload)})
	}}
}

func (a *arena) flow(queue, workload string) string {
	nodes := storeNodes
	if a.db == nil {
		nodes = "\n  - {name: send, type: queueOutput, queue: " + outputQueue + "}"
	}
	return fmt.Sprintf("workload: {%s}\nnodes:\n  - {name: read, type: queueInput, queue: %s}%s\n", workload, queue, nodes)
}

// server packages the flows, and returns the command that runs them.
func (a *arena) server(broker string, flows map[string]string) *exec.Cmd {
	config := "Deploy: [bench.bar]\nBrokers: {default: " + broker + "}\n"
	if a.db != nil {
		pool := ""
		if strings.Contains(flows["move"], "additionalInstances: 15") {
			pool = ", maxSize: 16"
		}
		config += fmt.Sprintf("DataSources: {DB: {url: %q%s}}", a.db.URL, pool)
	}
	s := harness.NewServer(a.t, config)
	for name, text := range flows {
		s.Write("bench/"+name+".flow.yaml", text)
	}
	s.Run("", "package", "bench", "-o", "bench.bar")
	return exec.Command(harness.Binary(), "run", "-w", s.Dir)
}

// loop is the program in the folder of that name.
func loop(name string, args ...string) contender {
	return contender{name: name, command: func(a *arena) *exec.Cmd {
		return exec.Command(must(testserver.Build("./test/bench/loop", false))(a.t), args...)
	}}
}

func outsider(name, command string) contender {
	return contender{name: name, command: func(*arena) *exec.Cmd { return exec.Command("sh", "-c", "exec "+command) }}
}

// process is a running contender.
type process struct {
	t       *testing.T
	cmd     *exec.Cmd
	exited  chan struct{}
	log     string
	started time.Time
}

func (a *arena) start(cmd *exec.Cmd) *process {
	p := &process{t: a.t, cmd: cmd, log: filepath.Join(a.t.TempDir(), "log")}
	log := must(os.Create(p.log))(a.t)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = append(os.Environ(), "GORACE=halt_on_error=1 atexit_sleep_ms=0", "BENCH_BROKER="+a.broker.URL, "BENCH_STREAM="+inputStream, "BENCH_INPUT="+inputQueue, "BENCH_OUTPUT="+outputQueue)
	if a.db != nil {
		cmd.Env = append(cmd.Env, "BENCH_DATABASE="+a.db.URL)
	}
	p.started = time.Now()
	p.exited = must(harness.Spawn(cmd))(a.t)
	a.t.Cleanup(p.stop)
	return p
}

func (p *process) stop() {
	_ = p.cmd.Process.Signal(os.Interrupt) // it may have ended already
	defer time.AfterFunc(10*time.Second, func() { _ = p.cmd.Process.Kill() }).Stop()
	<-p.exited
}

// until polls a condition, and fails if the contender ends or hangs first.
func (p *process) until(condition func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(10 * time.Minute); !condition(); {
		select {
		case <-p.exited:
			deadline = time.Time{}
		case <-time.After(10 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			p.t.Fatalf("%s ended or hangs:\n%s", p.cmd, p.output())
		}
	}
}

func (p *process) output() string { return string(must(os.ReadFile(p.log))(p.t)) }

// mebibytes reads VmRSS or VmHWM, the resident memory now or at its peak.
func (p *process) mebibytes(field string) float64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)))(p.t)
	return must(strconv.ParseFloat(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1]), 64))(p.t) / 1024
}

// cpu is the time that the process has used so far, to a hundredth of a second.
func (p *process) cpu() time.Duration {
	stat := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid)))(p.t))
	fields := strings.Fields(stat[strings.LastIndex(stat, ")"):])
	return time.Duration(must(strconv.Atoi(fields[12]))(p.t)+must(strconv.Atoi(fields[13]))(p.t)) * 10 * time.Millisecond
}
