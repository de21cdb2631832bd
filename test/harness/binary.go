// Package harness drives the real binary from tests.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/integrationserver/integrationserver/test/testserver"
)

// binaryVariable names a binary to test. Main builds one, and sets it, if it is not set.
const binaryVariable = "INTEGRATIONSERVER_BINARY"

// Main is a TestMain that builds the binary first, with the race detector if the tests have it.
func Main(m *testing.M) { os.Exit(run(m)) }

func run(m *testing.M) int {
	if os.Getenv(binaryVariable) == "" {
		dir, err := os.MkdirTemp("", "integrationserver-binary-")
		if err == nil {
			defer os.RemoveAll(dir) //nolint:errcheck // a temporary folder
			err = build(dir)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
	return testserver.Run(m)
}

func build(dir string) error {
	path := filepath.Join(dir, "integrationserver")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	args := []string{"build", "-o", path}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	cmd := exec.Command("go", append(args, "./cmd/integrationserver")...)
	cmd.Dir = Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building the binary: %w\n%s", err, output)
	}
	return os.Setenv(binaryVariable, path)
}

// Binary is the path of the binary under test.
func Binary() string { return os.Getenv(binaryVariable) }

// Root is the top folder of the source tree.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}
