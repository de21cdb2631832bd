package nodes_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

const (
	saveAndReply = httpIn + saveRow + "\n- {name: reply, type: httpReply, status: 201}"
	keyReused    = `422 {"detail":"the Idempotency-Key has been used*`
)

// keyedCaller returns a function that posts with one Idempotency-Key.
func keyedCaller(t *testing.T, rig *flowtest.Rig) func(body string, headers ...string) string {
	call := caller(t, rig)
	return func(body string, headers ...string) string {
		answer, _ := call("POST /in", body, append(headers, "Idempotency-Key", "k")...)
		return answer
	}
}

func TestAKeyBelongsToOneCallerAndOneBody(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(testing.TB) *testserver.Database{
		"sqlite": testserver.SQLite, "postgres": testserver.Postgres, "mariadb": testserver.MariaDB,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig, db := flowtest.NewRig(t), open(t)
			db.Exec(t, "CREATE TABLE t (n INTEGER)")
			rig.AddSource("DB", db.URL)
			post, f := keyedCaller(t, rig), run(t, rig, "{}", saveAndReply)
			expect(t, []string{
				post("1"), post("2"), post("1"),
				post("10", "Authorization", "Bearer ann", "Cookie", "a=1"), post("10", "Authorization", "Bearer ann", "Cookie", "a=2"),
				post("100", "Authorization", "Bearer bob"), post("1000", "X-Api-Key", "c"), post("10000", "Cookie", "id=d"),
			}, "201 1", keyReused, "201 1", "201 10", "201 10", "201 100", "201 1000", "201 10000")

			f.Stop(t.Context()) // from here on only the ledger knows
			run(t, rig, "{}", saveAndReply)
			expect(t, []string{post("2"), post("1"), post("20", "Authorization", "Bearer ann")}, keyReused, "201 1", keyReused)
			if sum := db.Int(t, "SELECT sum(n) FROM t"); sum != 11111 {
				t.Errorf("the rows add up to %d", sum)
			}
		})
	}
}

func TestAKeyIsNotTakenForAnotherBodyWithoutALedger(t *testing.T) {
	t.Parallel()
	const nodes = httpIn + "\n- {name: hold, type: hold}\n- {name: put, type: queueOutput, queue: OUT}"
	rig, entered, open := flowtest.NewRig(t), make(chan struct{}, 9), make(chan struct{})
	hold := flowtest.Func("hold", nil, func(*flow.Context, *message.Message) error {
		entered <- struct{}{}
		<-open
		return nil
	})
	post, f := keyedCaller(t, rig), run(t, rig, "{}", nodes, hold)
	first := make(chan string)
	go func() { first <- post("1") }()
	<-entered
	meanwhile := post("2")
	close(open)
	expect(t, []string{meanwhile, <-first, post("2"), post("1")}, keyReused, "204 ", keyReused, "204 ")

	// Once the key is forgotten, the other body is a message of its own, which the broker must not drop.
	f.Stop(t.Context())
	run(t, rig, "{}", nodes, hold)
	expect(t, []string{post("2")}, "204 ")
	expect(t, bodiesOf(awaitMessages(t, rig, "OUT", 2)), "1", "2")
}

func TestKeysWithNoFingerprintStillStopRepeats(t *testing.T) {
	t.Parallel()
	rig, db := rigWithAudit(t)
	plan := rig.Plan(saveAndReply)
	sum := sha256.Sum256([]byte(`"" "POST" "/in" "k"`))
	id := transport.Identity{Source: "http POST /in", Key: fmt.Sprintf("%x", sum[:16])}
	job := flowinstance.NewJob(plan.Graph.Inputs[0], transport.Delivery{ID: id, Data: []byte("7")})
	policy := flowinstance.Policy{BackoutThreshold: 1, ExactlyOnce: true}
	must(t, flowinstance.New(plan).Run(t.Context(), []*flowinstance.Job{job}, policy).Err)

	post := keyedCaller(t, rig)
	run(t, rig, "{}", saveAndReply)
	other, _ := caller(t, rig)("POST /in", "1", "Idempotency-Key", "other")
	expect(t, []string{other, post("7"), post("7", "Authorization", "Bearer ann")}, "201 1", "201 7", "201 7")
	if sum := db.Int(t, "SELECT sum(n) FROM t"); sum != 8 {
		t.Errorf("the rows add up to %d", sum)
	}
}
