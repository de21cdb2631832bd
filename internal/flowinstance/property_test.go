package flowinstance_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// Every shape writes two rows and one output for a message, unless it fails.
var shapes = []string{
	`- {name: first, type: insert, dataSource: DB, table: log, columns: {id: body.id, ok: 1}}
- {name: second, type: insert, dataSource: DB, table: copy, columns: {id: body.id, ok: body.ok}}`,
	`- {name: first, type: insert, dataSource: DB, table: log, columns: {id: body.id, ok: 1}}
- {name: second, type: sql, dataSource: DB, statement: "INSERT INTO copy (id, ok) VALUES (:id, :ok)", params: {id: body.id, ok: body.ok}}`,
	`- {name: first, type: insert, dataSource: DB, table: log, columns: {id: body.id, ok: 1}}
- {name: guard, type: tryCatch, wires: {try: second, catch: rethrow}}
- {name: rethrow, type: throw}
- {name: second, type: insert, dataSource: DB, table: copy, columns: {id: body.id, ok: body.ok}}`,
}

// beginning can have stages of its own, and fails some messages there.
const beginning = `- {name: note, type: transform, vars: {early: body.early}}
- {name: which, type: filter, when: vars.early, wires: {out: reject, else: once}}
- {name: reject, type: throw}
- {name: once, type: deduplicate, key: body.id}
`

var threadings = []flow.Threading{{Model: flow.Manual}, {Model: flow.Manual, Spread: true}, {Model: flow.Dedicated}, {Model: flow.Dedicated, Spread: true}}

const ending = `
- {name: confirm, type: queueOutput, queue: OUT}
- {name: trouble, type: trouble}
- {name: late, type: filter, when: body.throw}
- {name: stop, type: throw}`

// However messages fail, are grouped, staged, interrupted and redelivered, each
// is written once and in order, or backed out once, and always gives the same outputs.
func TestUnitOfWorkProperties(t *testing.T) {
	t.Parallel()
	testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
		serial := map[string]string{"postgres": "SERIAL", "mysql": "SERIAL", "sqlite": "INTEGER PRIMARY KEY"}[db.Product]
		db.Exec(t, "CREATE TABLE log (n "+serial+", id INTEGER, ok INTEGER); CREATE TABLE copy (id INTEGER, ok INTEGER CHECK (ok = 1))")
		rig := flowtest.NewRig(t)
		rig.AddSource("DB", db.URL, func(c *database.Config) { c.Pool.MaxSize = 1 })

		failAfter := -1
		trouble := flowtest.Func("trouble", nil, func(*flow.Context, *message.Message) error {
			if failAfter--; failAfter == -1 {
				return failure.Errorf(failure.Transient, "a passing fault")
			}
			return nil
		})

		trial := 0
		rapid.Check(t, func(r *rapid.T) {
			trial++
			db.Exec(t, "DELETE FROM log; DELETE FROM copy")
			// Each trial has keys of its own, since those of the last are remembered.
			beginning := strings.Replace(beginning, "key: body.id", fmt.Sprint("key: body.id + ", trial), 1)
			plan := rig.Plan(input+rapid.SampledFrom([]string{"", beginning}).Draw(r, "beginning")+rapid.SampledFrom(shapes).Draw(r, "shape")+ending, trouble)
			policy := flowinstance.Policy{ExactlyOnce: true, Ordered: rapid.Bool().Draw(r, "ordered"), BackoutThreshold: rapid.IntRange(1, 3).Draw(r, "threshold")}
			policy.Staging = flowinstance.Staging{Layout: plan.Graph.Layout(rapid.SampledFrom(threadings).Draw(r, "threading")), Width: 3, Threshold: 2}
			kinds := rapid.SliceOfN(rapid.SampledFrom([]string{"good", "good", "good", "malformed", "refused", "thrown", "early"}), 1, 12).Draw(r, "kinds")
			bodies, good := bodiesOf(kinds)
			deliver := func(index int) *flowinstance.Job {
				job := flowtest.Jobs(plan, strconv.Itoa(trial), bodies...)[index]
				job.Key = strconv.Itoa(index % 2)
				return job
			}

			var pending, finished []*flowinstance.Job
			for i := range bodies {
				pending = append(pending, deliver(i))
			}
			instance := flowinstance.New(plan)
			for disturbances := 4; len(pending) > 0; disturbances-- {
				size := rapid.IntRange(1, len(pending)).Draw(r, "size")
				unit := slices.Clone(pending[:size])
				failAfter = -2
				if disturbances > 0 {
					failAfter = rapid.IntRange(0, 12).Draw(r, "failAfter")
					if len(finished) > 0 {
						again := rapid.SampledFrom(finished).Draw(r, "redelivered")
						unit = slices.Insert(unit, 0, deliver(int(again.ID.Position)-1))
					}
				}
				units := slices.Collect(slices.Chunk(unit, rapid.IntRange(1, len(unit)).Draw(r, "unit size")))
				for _, result := range instance.RunAll(t.Context(), units, policy) {
					if result.Err != nil && failure.KindOf(result.Err) != failure.Transient {
						r.Fatal(result.Err)
					}
				}
				for _, job := range unit {
					if job.Outcome != flowinstance.Pending {
						finished = append(finished, job)
					}
				}
				pending = slices.DeleteFunc(pending, func(job *flowinstance.Job) bool { return job.Outcome != flowinstance.Pending })
			}
			checkJobs(r, finished, kinds, policy)
			checkRows(r, db, good, policy.Ordered)
		})
	})
}

func bodiesOf(kinds []string) (bodies []string, good []int) {
	for id, kind := range kinds {
		bodies = append(bodies, fmt.Sprintf(map[string]string{
			"good": `{"id":%d,"ok":1}`, "malformed": `{"id":%d`, "refused": `{"id":%d,"ok":0}`, "thrown": `{"id":%d,"ok":1,"throw":true}`,
			"early": `{"id":%d,"ok":1,"throw":true,"early":true}`,
		}[kind], id))
		if kind == "good" {
			good = append(good, id)
		}
	}
	return bodies, good
}

func checkJobs(r *rapid.T, finished []*flowinstance.Job, kinds []string, policy flowinstance.Policy) {
	first := map[uint64]flow.Output{}
	lastOfKey := map[string]uint64{}
	for _, job := range finished {
		if len(job.Outputs) != 1 {
			r.Fatalf("message %d has %d outputs", job.ID.Position, len(job.Outputs))
		}
		output := job.Outputs[0]
		if earlier, repeat := first[job.ID.Position]; repeat {
			if job.Outcome != flowinstance.Repeated || fmt.Sprint(output) != fmt.Sprint(earlier) {
				r.Fatalf("redelivered: outcome %v, output %v; the first time it was %v", job.Outcome, output, earlier)
			}
			continue
		}
		first[job.ID.Position] = output
		if policy.Ordered && job.ID.Position < lastOfKey[job.Key] {
			r.Fatalf("message %d finished after %d", job.ID.Position, lastOfKey[job.Key])
		}
		lastOfKey[job.Key] = job.ID.Position

		queue, attempts := "OUT", ""
		if kinds[job.ID.Position-1] != "good" {
			queue, attempts = "IN.BACKOUT", strconv.Itoa(policy.BackoutThreshold)
		}
		if output.Queue != queue || output.Notes.Get(transport.BackoutAttempts) != attempts || string(output.Data) != string(job.Data) {
			r.Fatalf("message %s gave %v", job.Data, output)
		}
	}
}

func checkRows(r *rapid.T, db *testserver.Database, good []int, ordered bool) {
	var logged, copied []int
	if err := db.Admin.Select(&logged, "SELECT id FROM log ORDER BY n"); err != nil {
		r.Fatal(err)
	}
	if err := db.Admin.Select(&copied, "SELECT id FROM copy ORDER BY id"); err != nil {
		r.Fatal(err)
	}
	if !slices.Equal(slices.Sorted(slices.Values(logged)), good) || !slices.Equal(copied, good) {
		r.Fatalf("the tables hold %v and %v, want %v", logged, copied, good)
	}
	for key := range 2 {
		ofKey := slices.DeleteFunc(slices.Clone(logged), func(id int) bool { return id%2 != key })
		if ordered && !slices.IsSorted(ofKey) {
			r.Fatalf("key %d was written in the order %v", key, ofKey)
		}
	}
}
