package admin

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/test/testserver"
)

type dialFunc func(network, address string) (net.Conn, error)

// listening opens a real admin port, and returns a way to call it.
func listening(t *testing.T, settings string) func(dial dialFunc, request, authorization string) (int, string) {
	t.Helper()
	cfg, err := config.Parse(config.FileName, []byte("RestAdminListener: {port: 0, "+settings+"}"), nil)
	ok(t, err)
	l, err := Listen(cfg, newRig(t, "").server, zerolog.Nop())
	ok(t, err)
	t.Cleanup(func() { l.Close() })
	l.SetReady(true)
	return func(dial dialFunc, request, authorization string) (int, string) {
		method, path, _ := strings.Cut(request, " ")
		r, err := http.NewRequestWithContext(t.Context(), method, l.URL()+path, nil)
		ok(t, err)
		r.Header.Set("Authorization", authorization)
		connect := func(_ context.Context, network, address string) (net.Conn, error) { return dial(network, address) }
		client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: connect}}
		answer, err := client.Do(r)
		ok(t, err)
		defer answer.Body.Close()
		body, err := io.ReadAll(answer.Body)
		ok(t, err)
		return answer.StatusCode, string(body)
	}
}

func TestWithNoCredentialsOtherAccountsGetOnlyTheProbes(t *testing.T) {
	other := testserver.OtherAccount(t)
	call := listening(t, "")
	for _, request := range []string{"POST /apiv2/applications/app/stop", "GET /apiv2/status", "GET /metrics"} {
		status, body := call(other.Dial, request, "")
		if status != http.StatusForbidden || !strings.Contains(body, "54321") || !strings.Contains(body, "sudo") {
			t.Errorf("%s by another account: %d %s", request, status, body)
		}
		if status, body := call(net.Dial, request, ""); status != http.StatusOK {
			t.Errorf("%s by our own account: %d %s", request, status, body)
		}
	}
	for _, request := range []string{"GET /healthz", "GET /readyz"} {
		if status, body := call(other.Dial, request, ""); status != http.StatusOK {
			t.Errorf("%s: %d %s", request, status, body)
		}
	}
}

func TestATokenAdmitsAnotherAccount(t *testing.T) {
	other := testserver.OtherAccount(t)
	call := listening(t, "tokens: {scraper: {token: sesame-4}}")
	if status, body := call(other.Dial, "GET /metrics", readerToken); status != http.StatusOK {
		t.Errorf("%d %s", status, body)
	}
}
