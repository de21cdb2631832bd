package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/auth"
	"github.com/integrationserver/integrationserver/internal/config"
)

func TestTheRoleThatIsLeftOutIsReader(t *testing.T) {
	l := parse(t, "RestAdminListener: {users: {a: {password: p}}, tokens: {b: {token: t}}}").RestAdminListener
	if l.Users[0].Value.Role != auth.Reader || l.Tokens[0].Value.Role != auth.Reader {
		t.Errorf("got %+v", l)
	}
}

func TestCredentialsOnTheNetworkWithoutTLSAreWarnedOf(t *testing.T) {
	for text, want := range map[string]string{
		`RestAdminListener: {host: 0.0.0.0, tokens: {a: {token: t}}}`:                  "RestAdminListener",
		`Brokers: {b: {listen: ":4222", token: t}}`:                                    "Brokers.b",
		`ResourceManagers: {HTTPConnector: {ListenerAddress: "::", users: {a: p}}}`:    "ResourceManagers.HTTPConnector",
		`RestAdminListener: {host: "::1", tokens: {a: {token: t}}}`:                    "",
		`RestAdminListener: {host: 0.0.0.0, port: -1}`:                                 "",
		`ResourceManagers: {HTTPConnector: {ListenerAddress: "::", ListenerPort: -1}}`: "",
	} {
		cfg := parse(t, text)
		if section, _, _ := strings.Cut(strings.Join(cfg.Exposures(), ""), " listens"); section != want {
			t.Errorf("%s: got %q, want %q", text, cfg.Exposures(), want)
		}
		if cfg.RestAdminListener.TLS = new(config.TLS); want == "RestAdminListener" && len(cfg.Exposures()) > 0 {
			t.Errorf("with TLS: got %q", cfg.Exposures())
		}
	}
}

// withFile parses a configuration beside a file called s.
func withFile(t *testing.T, text, content string) (*config.Config, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "s"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Parse(filepath.Join(dir, config.FileName), []byte(text), environment)
}

func TestAValueFromAFile(t *testing.T) {
	for content, want := range map[string]string{
		"pw":                             "pw",
		"pw\n":                           "pw",
		"\uFEFFpw\r\n\r\n":               "pw",
		"\xFF\xFEp\x00w\x00\r\x00\n\x00": "pw",
		"a:  ${PW} # \n":                 "a:  ${PW} # ",
	} {
		cfg, err := withFile(t, "Brokers:\n  default:\n    user: u\n    password: <${file:s}>$${file:s}${file:-x}", content)
		if err != nil || cfg.Brokers[0].Value.Password != "<"+want+">${file:s}x" {
			t.Errorf("%q: got %+v, %v", content, cfg, err)
		}
	}
}

func TestAFileThatHoldsNoValue(t *testing.T) {
	for content, want := range map[string]string{
		"\n":                              "must not be empty",
		"sesame\x00\x01":                  "a NUL byte",
		"sesame\nsesame":                  "line break",
		strings.Repeat("sesame", 200_000): "limit of 1MiB",
	} {
		_, err := withFile(t, `RestAdminListener: {tokens: {a: {token: "${file:s}"}}}`, content)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%.20q: got %v, want %q", content, err, want)
		}
	}
}

func TestWhatAFileHoldsIsNeverQuoted(t *testing.T) {
	for _, text := range []string{
		`RestAdminListener: {port: "${file:s}"}`,
		`RestAdminListener: {host: "${file:s}"}`,
		`RestAdminListener: {users: {a: {password: p, role: "x${file:s}"}}}`,
		`RestAdminListener: {tls: {certFile: "${file:s}", keyFile: k}}`,
		`RestAdminListener: {tls: {certFile: s, keyFile: "${file:s}"}}`,
		`DataSources: {A: {setupScript: "${file:s}"}}`,
		`Workload: {"*": {commitCount: "${file:s}"}}`,
	} {
		for _, content := range []string{"sesame", `"sesame\é`, "sesame//a/", strings.Repeat("sesame", 30), "-----BEGIN\nsesame\n"} {
			if _, err := withFile(t, text, content); err == nil || strings.Contains(err.Error(), "sesame") {
				t.Errorf("%s, with %q: got %v", text, content, err)
			}
		}
	}
}
