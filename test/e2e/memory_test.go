package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

const tightBudget = "maxMessageMemory: 32MiB\n"

func listOfZeros(n int) string { return "[" + strings.Repeat("0,", n-1) + "0]\n" }

// metric reads one that has no labels.
func metric(t *testing.T, s *harness.Server, name string) float64 {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+"/metrics", nil)
	response, err := http.DefaultClient.Do(request)
	ok(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	ok(t, err)
	match := regexp.MustCompile(`(?m)^` + name + ` (.*)$`).FindSubmatch(text)
	if match == nil {
		t.Fatalf("there is no metric %s", name)
	}
	value, err := strconv.ParseFloat(string(match[1]), 64)
	ok(t, err)
	return value
}

func TestMessagesThatWouldTakeGigabytesAreBackedOutWithinTheBudget(t *testing.T) {
	t.Parallel()
	const code = `
CREATE COMPUTE MODULE Count
  CREATE PROCEDURE Main() SET Environment.n = CARDINALITY(InputRoot.JSON.Data.Item[]);
END MODULE;
CREATE COMPUTE MODULE Hoard
  CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN
    CREATE LASTCHILD OF Environment NAME 'n' VALUE SPACE(10000);
    RETURN FALSE;
  END;
END MODULE;
CREATE COMPUTE MODULE Read
  CREATE PROCEDURE Main() SET Environment.r[] = PASSTHRU('SELECT repeat(''x'', 100000) FROM generate_series(1, ?)' VALUES (InputRoot.JSON.Data.n));
END MODULE;`
	db := testserver.Postgres(t)
	db.Exec(t, numbersTable)
	for name, c := range map[string]struct{ nodes, fits, tooLarge string }{
		"outputs with headers": {`
  - {name: header, type: transform, headers: {X-Context: "repeat('x', 20000)"}}
  - {name: split, type: split}
  - {name: save, type: insert, dataSource: DB, table: numbers, columns: {n: body, version: 1}}
  - {name: write, type: queueOutput, queue: OUT}`, listOfZeros(100), listOfZeros(100_000)},
		"a result": {`
  - {name: query, type: sql, dataSource: DB, into: r, params: {n: body.n}, statement: "SELECT repeat('x', 100000) FROM generate_series(1, :n)"}`,
			`{"n":100}` + "\n", `{"n":3000}` + "\n"},
		"a result in ESQL": {`
  - {name: query, type: compute, module: Read, dataSource: DB}`, `{"n":100}` + "\n", `{"n":3000}` + "\n"},
		"a tree": {`
  - {name: count, type: compute, module: Count}`, listOfZeros(150_000), listOfZeros(2_000_000)},
		"an Environment that many passes add to": {`
  - {name: split, type: split}
  - {name: hoard, type: compute, module: Hoard}`, listOfZeros(2500), listOfZeros(100_000)},
	} {
		t.Run(name, func(t *testing.T) {
			flow := "workload: {backoutThreshold: 1}\nnodes:\n  - {name: read, type: queueInput, queue: IN}" + c.nodes
			s := start(t, embedded+tightBudget+dataSource(db.URL, "")+"Deploy: [app]", "app/f.flow.yaml", flow, "app/code.esql", code)
			s.Run(c.fits+c.tooLarge+c.fits, "put", "IN", "--format", "jsonl")
			testserver.Eventually(t, "all are done", func() bool {
				f := s.Flow("app/f")
				return f.Processed+f.BackedOut == 3 && status(t, s).Memory.Used == 0
			})
			same(t, "backed out", s.Flow("app/f").BackedOut, int64(1))
			contains(t, s.Log(), "maxMessageMemory of 32MiB")
			contains(t, s.Run("", "status"), "MEMORY", "32MiB")
			same(t, "the soft limit", metric(t, s, "go_gc_gomemlimit_bytes"), float64(120<<20))
			// This is the most that the heap has ever been. The race detector's own memory is not in it.
			if heap := metric(t, s, "go_memstats_heap_sys_bytes"); heap > 160<<20 {
				t.Errorf("the heap reached %.0f MiB", heap/(1<<20))
			}
		})
	}
}

func TestGOMEMLIMITIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := harness.NewServer(t, embedded+tightBudget)
	s.Env = []string{"GOMEMLIMIT=777MiB"}
	s.Start()
	same(t, "the soft limit", metric(t, s, "go_gc_gomemlimit_bytes"), float64(777<<20))
}

func TestStalledUploadsCostOnlyWhatTheyHaveSent(t *testing.T) {
	t.Parallel()
	port := testserver.FreePort(t)
	address := fmt.Sprintf("127.0.0.1:%d", port)
	s := start(t, embedded+tightBudget+httpConnector(port, "")+"Deploy: [app]", "app/f.flow.yaml", `nodes:
  - {name: take, type: httpInput, path: /in, format: blob, maxWaiting: 10}
  - {name: reply, type: httpReply}`)
	upload := func(rest string) net.Conn {
		conn, err := (&net.Dialer{}).DialContext(t.Context(), "tcp", address)
		ok(t, err)
		t.Cleanup(func() { conn.Close() })
		_, _ = io.WriteString(conn, "POST /in HTTP/1.1\r\nHost: 127.0.0.1\r\n"+rest) // a refusal may cut it short
		return conn
	}
	inputs := func() int { return status(t, s).Memory.Inputs }

	const stalled, each = 100, 20 << 10
	var open []net.Conn
	for range stalled / 2 {
		open = append(open, upload("Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n"), upload("Content-Length: 4000000\r\n\r\n{"))
	}
	testserver.Eventually(t, "all have begun", func() bool { return inputs() >= stalled*each })
	if held := inputs(); held > 2*stalled*each {
		t.Errorf("they hold %d bytes", held)
	}
	large := strings.Repeat("x", 3_000_000)
	same(t, "a whole request", post(t, http.DefaultClient, "http://"+address+"/in", large), http.StatusOK)

	// Those that have sent much do count. Then a large request is turned away for now, and a small one is not.
	testserver.Eventually(t, "its memory is free", func() bool { return inputs() < 2*stalled*each })
	open = append(open, upload("Content-Length: 4000000\r\n\r\n"+large))
	testserver.Eventually(t, "it has been read", func() bool { return inputs() > stalled*each+4_000_000 })
	response, err := http.ReadResponse(bufio.NewReader(upload("Content-Length: 4000000\r\n\r\n"+large[:1<<20])), nil)
	ok(t, err)
	defer response.Body.Close()
	same(t, "a further large one", response.Status+response.Header.Get("Retry-After"), "503 Service Unavailable1")
	same(t, "a small one", post(t, http.DefaultClient, "http://"+address+"/in", "x"), http.StatusOK)

	for _, conn := range open {
		conn.Close()
	}
	testserver.Eventually(t, "the memory is given back", func() bool { return inputs() == 0 })
}
