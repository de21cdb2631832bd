package esql_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/esql"
)

func bind(t testing.TB, declarations, main string) *esql.Code {
	source := "CREATE COMPUTE MODULE M " + declarations + " CREATE FUNCTION Main() RETURNS INTEGER BEGIN " + main + " END; END MODULE;"
	program := esql.Compile([]esql.Source{{Name: "m.esql", Data: []byte(source)}})
	if err := program.Problems().Err(); err != nil {
		t.Fatal(err)
	}
	return new(esql.Setting).Bind(program.Modules()[0])
}

func TestNoHandlerKeepsALoopGoing(t *testing.T) {
	code := bind(t, "", "LOOP DECLARE CONTINUE HANDLER FOR SQLSTATE LIKE '%' BEGIN END; LOOP SET Environment.a = 1; END LOOP; END LOOP;")
	pass := quietPass(t)
	pass.Limit = time.Millisecond
	if _, _, err := code.Run(pass); err == nil || !strings.Contains(err.Error(), "time-out of 1ms") {
		t.Errorf("at the limit: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	pass.Context, pass.Limit = ctx, 0
	if _, _, err := code.Run(pass); !errors.Is(err, context.Canceled) {
		t.Errorf("when cancelled: %v", err)
	}
}

// cancellingHost is cancelled while it sends, and then fails.
type cancellingHost struct {
	esql.Host
	cancel context.CancelFunc
	err    error
}

func (h cancellingHost) Propagate(string, string, esql.Trees, bool) error {
	h.cancel()
	return h.err
}

func TestAnInterruptedPropagateGivesItsPlace(t *testing.T) {
	for _, cause := range []error{context.Canceled, fmt.Errorf("node write: %w", context.Canceled)} {
		ctx, cancel := context.WithCancel(t.Context())
		pass := quietPass(t)
		pass.Context, pass.Host = ctx, cancellingHost{pass.Host, cancel, cause}
		_, _, err := bind(t, "", "\nPROPAGATE;").Run(pass)
		if !errors.Is(err, cause) || !strings.HasPrefix(err.Error(), "m.esql:2:1: ") {
			t.Errorf("%v gives %v", cause, err)
		}
	}
}

func TestALimitPassesThroughManyHandlers(t *testing.T) {
	const blocks = 30
	guarded := strings.Repeat("BEGIN DECLARE EXIT HANDLER FOR SQLSTATE LIKE '%' BEGIN END; ", blocks) + "CALL down();" + strings.Repeat(" END;", blocks)
	if _, _, err := bind(t, "CREATE PROCEDURE down() "+guarded, "CALL down();").Run(quietPass(t)); err == nil || !strings.Contains(err.Error(), "nested deeper") {
		t.Errorf("got %v", err)
	}
}

func TestInstancesShareVariables(t *testing.T) {
	const instances, turns = 4, 20
	code := bind(t, "DECLARE total SHARED INTEGER 0; DECLARE cache SHARED ROW;", `
		CREATE LASTCHILD OF cache.list NAME 'n' VALUE 1;
		SET cache.text = COALESCE(cache.text, SPACE(600)) || 'x';
		FOR n AS cache.list.n[] DO SET n = n + LENGTH(cache.text); END FOR;
		DECLARE head REFERENCE TO cache.list.n;
		DECLARE seen INTEGER;
		BEGIN ATOMIC
		  SET seen = total;
		  CALL SLEEP(1);
		  SET total = seen + 1;
		END;
		DETACH head;
		ATTACH head TO cache.list AS LASTCHILD;
		RETURN seen;`)
	var seen sync.Map
	var all sync.WaitGroup
	for range instances {
		all.Go(func() {
			for range turns {
				result, _, err := code.Run(quietPass(t))
				if _, twice := seen.LoadOrStore(result.Int(), true); err != nil || twice {
					t.Errorf("saw %s, again: %t, error: %v", result, twice, err)
				}
			}
		})
	}
	all.Wait()
}
