package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestSecretsAreMaskedWhereverAnErrorGoes(t *testing.T) {
	t.Parallel()
	const hidden = "made-up-secret"
	port := testserver.FreePort(t)
	s := harness.NewServer(t, fmt.Sprintf(`Brokers: {default: {listen: none}}
ResourceManagers: {HTTPConnector: {ListenerPort: %d}}
EnvironmentVariables: {KEY: another-%s}
Overrides:
  "app/web#n.body": "int('${file:token}')"
  "app/queue#n.body": "int('${KEY}')"
  "app/caught#n.body": "int('${file:token}')"
  "app/esql#KEY": ${KEY}
  "broken/f#n.body": "body ${KEY}"
`, port, hidden))
	s.Write("token", hidden+strings.Repeat("-and-more", 30)+"\n")
	const failing = "{name: n, type: transform, body: body"
	s.Write("app/web.flow.yaml", "nodes: [{name: in, type: httpInput, path: /in}, "+failing+"}]")
	s.Write("app/queue.flow.yaml", "nodes: [{name: in, type: queueInput, queue: IN}, "+failing+"}]")
	s.Write("app/caught.flow.yaml", "nodes: [{name: in, type: queueInput, queue: CAUGHT}, "+failing+", wires: {failure: tell}},"+
		"{name: tell, type: transform, body: vars.error}, {name: out, type: queueOutput, queue: TOLD}]")
	s.Write("app/esql.flow.yaml", "nodes: [{name: in, type: queueInput, queue: ESQL},"+
		"{name: n, type: compute, module: Fail, wires: {failure: tell}}, {name: tell, type: compute, module: Tell},"+
		"{name: out, type: queueOutput, queue: LISTED}]")
	app := filepath.Dir(s.Write("app/m.esql", `DECLARE KEY EXTERNAL CHARACTER '';
		CREATE COMPUTE MODULE Fail CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN
			RETURN CAST(KEY AS INTEGER) = 1;
		END; END MODULE;
		CREATE COMPUTE MODULE Tell CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN
			SET OutputRoot.XMLNSC.list = InputExceptionList; RETURN TRUE;
		END; END MODULE;`))
	broken := filepath.Dir(s.Write("broken/f.flow.yaml", "nodes: [{name: in, type: queueInput, queue: B}, "+failing+"}]"))
	s.Start()
	s.Run("", "deploy", app)
	for _, queue := range []string{"IN", "CAUGHT", "ESQL"} {
		s.Try("{}", "put", queue, "--wait")
	}

	response, err := http.Post(fmt.Sprintf("http://127.0.0.1:%d/in", port), "application/json", strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	var problem struct{ Reference string }
	if err := json.Unmarshal(body, &problem); err != nil || problem.Reference == "" || strings.Contains(string(body), "int(") {
		t.Fatalf("the answer is %s", body)
	}
	var logged string
	testserver.Eventually(t, "the log has the reference", func() bool {
		for line := range strings.Lines(s.Log()) {
			if strings.Contains(line, problem.Reference) {
				logged = line
			}
		}
		return logged != ""
	})
	for place, text := range map[string]string{
		"the reference's line": logged,
		"the log":              s.Log(),
		"the backout copy":     s.Run("", "browse", "IN.BACKOUT", "--json"),
		"vars.error":           s.Run("", "browse", "TOLD"),
		"the exception list":   s.Run("", "get", "LISTED"),
		"a deployment's error": fmt.Sprint(s.Try("", "deploy", broken)),
	} {
		if strings.Contains(text, hidden) || strings.Contains(text, "and-more") || !strings.Contains(text, "${") {
			t.Errorf("%s: %s", place, text)
		}
	}
	if status := s.Run("", "status", "--json"); strings.Contains(status, hidden) {
		t.Errorf("the status: %s", status)
	}
}

func TestOtherAccountsCannotReadAWorkingFolder(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("files have no modes")
	}
	s := harness.NewServer(t, "Brokers: {default: {listen: none}}")
	state := filepath.Dir(s.Write("state/restored", ""))
	dir, fresh := filepath.Dir(state), filepath.Join(t.TempDir(), "new")
	private := []string{state, filepath.Join(dir, "server.conf.yaml"), s.Write("overrides/server.conf.yaml", "{}")}
	for _, path := range private {
		if err := os.Chmod(path, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	s.Start()
	s.Run("", "init", fresh)
	for _, path := range append(private, filepath.Join(state, "sealing.key"), filepath.Join(fresh, "server.conf.yaml")) {
		if info, err := os.Stat(path); err != nil || info.Mode()&0o007 != 0 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}
