//go:build linux

package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// through is the real binary, moving messages from queue to queue through some nodes.
func through(name, workload string, nodes ...string) contender {
	return contender{name: name, command: func(a *arena) *exec.Cmd {
		text := fmt.Sprintf("workload: {order: queue, %s}\nnodes:\n- {name: read, type: queueInput, queue: %s}\n", workload, inputQueue)
		for i, node := range nodes {
			text += fmt.Sprintf("- {name: n%d, %s}\n", i, node)
		}
		text += "- {name: send, type: queueOutput, queue: " + outputQueue + "}"
		return a.server(fmt.Sprintf("{url: %q}", a.broker.URL), map[string]string{"move": text})
	}}
}

func compareModels(t *testing.T, count int, nodes ...string) {
	a := newArena(t, "queue")
	var models []contender
	for _, model := range sized([]string{"manual", "dedicated", "dynamic", "automatic"}, []string{"manual", "dedicated"}) {
		models = append(models, through(model, "threadingModel: "+model, nodes...))
	}
	r := a.compare(a.drain(load{count: sized(count, 20)}), models...)
	for _, model := range models[1:] {
		r.ratio(perSecond, model.name, models[0])
	}
}

func TestStagesOfWaitingNodes(t *testing.T) {
	const node = "type: work, wait: 5ms"
	compareModels(t, 500, node, node, node, node)
}

func TestStagesOfComputingNodes(t *testing.T) {
	const node = "type: work, cpu: 1ms, cpus: 2"
	compareModels(t, 3000, node, node)
}

func TestStagesOfOrdinaryNodes(t *testing.T) {
	compareModels(t, 100_000, "type: filter, when: body.qty > 0", "type: transform, vars: {total: decimal(body.price) * body.qty}")
}

// Every unit is spread, however small, so the ratios show from which size on that pays.
func TestParallelism(t *testing.T) {
	for _, c := range []struct {
		name         string
		terms, count int
	}{{"cheap records", 1, 60_000}, {"costly records", 100, 30_000}} {
		node := "type: filter, when: " + strings.Repeat("decimal(body.price) * body.qty + ", c.terms) + "0 > 0"
		for _, size := range sized([]int{2, 10, 100, 500}, []int{10}) {
			t.Run(fmt.Sprint(c.name, " in units of ", size), func(t *testing.T) {
				a, units := newArena(t, "queue"), fmt.Sprint("commitCount: ", size)
				one := through("one thread", units, node)
				a.compare(a.drain(load{count: sized(c.count, 20)}), one, through("two", units+", parallelism: 2, parallelThreshold: 1", node)).ratio(perSecond, "two", one)
			})
		}
	}
}
