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
func Main(m *testing.M) { os.Exit(Run(m)) }

// Run is Main for a TestMain that has more to do. It returns the exit status.
func Run(m *testing.M) int {
	if os.Getenv(binaryVariable) == "" {
		var path string
		dir, err := os.MkdirTemp("", "integrationserver-binary-")
		if err == nil {
			defer os.RemoveAll(dir) //nolint:errcheck // a temporary folder
			path, err = Build(dir, "./cmd/integrationserver")
		}
		if err == nil {
			err = os.Setenv(binaryVariable, path)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
	return testserver.Run(m)
}

// Build builds a program of the source tree, with the race detector if the tests have it, and returns its path.
func Build(dir, program string) (string, error) {
	path := filepath.Join(dir, filepath.Base(program))
	// Unlike go build, go run keeps what it has linked in the build cache, so only the first package waits for the linker.
	args := []string{"go", "run", "-exec", "cp", program, path}
	if runtime.GOOS == "windows" {
		path += ".exe"
		args = []string{"go", "build", "-o", path, program}
	}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = slices.Insert(args, 2, "-race")
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", program, err, output)
	}
	return path, nil
}

// Binary is the path of the binary under test.
func Binary() string { return os.Getenv(binaryVariable) }

// Root is the top folder of the source tree.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}
