package testserver

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// childRole tells a copy of this test binary which part to play.
const childRole = "TESTSERVER_CHILD"

func TestMain(m *testing.M) { Main(m) }

// runAsChild runs the calling test again in a new process, where it plays role.
func runAsChild(t *testing.T, role string, env ...string) (output string, passed bool) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self, "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(append(os.Environ(), childRole+"="+role), env...)
	text, err := cmd.CombinedOutput()
	return string(text), err == nil
}

func TestMainReportsSkipsAndLeaks(t *testing.T) {
	switch os.Getenv(childRole) {
	case "skip":
		_, err := findProgram("no-such-server", "no-such-package")
		require(t, err)
		return
	case "forbidden":
		require(t, cannotMount())
		return
	case "leak":
		go func() { select {} }()
		return
	}
	for _, c := range []struct {
		role, env, says string
		passes          bool
	}{
		{"skip", "CI=", "no-such-server is not installed (Debian package no-such-package)", true},
		{"skip", "CI=true", "with CI set no test may be skipped", false},
		{"forbidden", "CI=true", "mounting a small file system needs root on Linux", true},
		{"leak", "CI=", "leaked goroutines", false},
	} {
		output, passed := runAsChild(t, c.role, c.env)
		if passed != c.passes || !strings.Contains(output, c.says) {
			t.Errorf("%s with %s: passed is %t, and the output is:\n%s", c.role, c.env, passed, output)
		}
	}
}
