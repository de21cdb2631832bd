// Package harness drives the real binary from tests.
package harness

import (
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/integrationserver/integrationserver/test/testserver"
)

// binaryVariable names a binary to test. Main builds one, and sets it, if it is not set.
const binaryVariable = "INTEGRATIONSERVER_BINARY"

// Main is a TestMain that builds the binary first, with the race detector if the tests have it.
func Main(m *testing.M) {
	info, ok := debug.ReadBuildInfo()
	run(m, ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
}

// MainAtFullSpeed is Main with a binary that never has the race detector. It is for
// tests that run dozens of servers against short leases, which the detector would starve.
func MainAtFullSpeed(m *testing.M) { run(m, false) }

func run(m *testing.M, race bool) {
	if Binary() == "" {
		path, err := testserver.Build("./cmd/integrationserver", race)
		if err == nil {
			err = os.Setenv(binaryVariable, path)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	testserver.Main(m)
}

// Binary is the path of the binary under test.
func Binary() string { return os.Getenv(binaryVariable) }
