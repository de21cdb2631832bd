package admin

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/nodes"
	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
)

const accounts = `
RestAdminListener:
  users: {ann: {password: sesame-1, role: administrator}, rob: {password: sesame-2}}
  tokens: {ci: {token: sesame-3, role: administrator}, scraper: {token: sesame-4, role: reader}}
`

// Values of the Authorization header.
const (
	annsPassword = "Basic YW5uOnNlc2FtZS0x"
	robsPassword = "Basic cm9iOnNlc2FtZS0y"
	adminToken   = "Bearer sesame-3"
	readerToken  = "Bearer sesame-4"
)

func basic(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }

// private stands in every message, so that tests can look for it where it must not be.
const private = "4111-private"

var privateData = base64.StdEncoding.EncodeToString([]byte(`{"card":"` + private + `"}`))

const relayPath = "/apiv2/applications/app/messageflows/relay"

func application() []bar.Application {
	return []bar.Application{{Name: "app", Files: map[string][]byte{
		"relay.flow.yaml": []byte(`
workload: {gate: {name: g, limit: 2}}
nodes:
  - {name: read, type: queueInput, queue: IN}
  - {name: write, type: queueOutput, queue: OUT}`),
		"echo.flow.yaml": []byte(`
nodes:
  - {name: take, type: httpInput, path: /echo}
  - {name: answer, type: httpReply}`),
	}}}
}

// rig is a real server with the application deployed, and its handler.
type rig struct {
	*Handler
	t *testing.T

	mu  sync.Mutex
	log bytes.Buffer
}

func newRig(t *testing.T, settings string) *rig {
	t.Helper()
	if !strings.Contains(settings, "Brokers:") {
		settings = "Brokers: {default: {listen: none, sync: 2m}}\n" + settings
	}
	cfg, err := config.Parse(filepath.Join(t.TempDir(), config.FileName), []byte(`
DataSources: {DB: {}}
ResourceManagers: {HTTPConnector: {ListenerPort: 0}}
`+settings), nil)
	ok(t, err)
	types := append(nodes.Builtin(), flowtest.OwnInput("separateInput", &flow.OwnInstances{Separate: true, Additional: 1}, nil),
		flowtest.OwnInput("orderedInput", &flow.OwnInstances{}, func(*message.Message) (string, error) { return "", nil }))
	s, err := server.Open(cfg, types, zerolog.Nop())
	ok(t, err)
	t.Cleanup(func() { s.Close(context.Background()) })
	ok(t, s.Resume(t.Context()))
	g := &rig{t: t}
	g.Handler = NewHandler(cfg, s, zerolog.New(g).Level(zerolog.ErrorLevel))
	g.guard.checkAccount = func(*http.Request) error { return nil } // its requests come over no socket
	g.SetReady(true)
	g.deploy(application()...)
	return g
}

func (g *rig) send(queue string) server.Queue {
	q, err := g.server.Queue("", queue)
	ok(g.t, err)
	ok(g.t, q.Put(g.t.Context(), []server.Message{{Data: []byte(`{"card":"` + private + `"}`), Headers: map[string][]string{"Card": {private}}}}))
	return q
}

func (g *rig) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.log.Write(p)
}

type auditLine struct {
	Message, User, Role, Remote, Action, Target, Outcome, Reason string
	Status, Unlogged                                             int
	Change                                                       map[string]any
}

// audited returns the lines since it was last called.
func (g *rig) audited() (lines []auditLine) {
	g.t.Helper()
	g.mu.Lock()
	defer g.mu.Unlock()
	for text := range strings.Lines(g.log.String()) {
		if strings.Contains(text, "sesame") || strings.Contains(text, private) || strings.Contains(text, privateData) {
			g.t.Errorf("a secret or a message is in the log: %s", text)
		}
		var line auditLine
		ok(g.t, json.Unmarshal([]byte(text), &line))
		lines = append(lines, line)
	}
	g.log.Reset()
	return lines
}

// request makes one from "METHOD PATH". Headers are names and values in turn.
func request(line, body string, headers ...string) *http.Request {
	method, path, _ := strings.Cut(line, " ")
	r := httptest.NewRequest(method, path, strings.NewReader(body))
	r.Host = "127.0.0.1:7600"
	if body != "" {
		r.Header.Set("Content-Type", "application/json")
	}
	for i := 0; i < len(headers); i += 2 {
		if headers[i] == "Host" {
			r.Host = headers[i+1]
		} else if headers[i+1] != "" {
			r.Header.Set(headers[i], headers[i+1])
		}
	}
	return r
}

func (g *rig) do(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	g.ServeHTTP(w, r)
	return w
}

// expect checks the status of an answer, and returns its body.
func (g *rig) expect(status int, r *http.Request) string {
	g.t.Helper()
	w := g.do(r)
	if w.Code != status {
		g.t.Errorf("%s %s%s %v: got %d, want %d: %.300s", r.Method, r.Host, r.URL, r.Header, w.Code, status, w.Body)
	}
	return w.Body.String()
}

// unread is a body that fails the test if it is read.
type unread struct{ t *testing.T }

func (u unread) Read([]byte) (int, error) {
	u.t.Error("the body of a refused request was read")
	return 0, io.EOF
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
