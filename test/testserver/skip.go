package testserver

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/term"
)

// A missingError names a program that is not installed.
type missingError struct{ program, source string }

func (e missingError) Error() string {
	return fmt.Sprintf("%s is not installed (%s)", e.program, e.source)
}

// A privilegeError names what this account may not do. No installation can mend that, so it is no failure even in CI.
type privilegeError struct{ action string }

func (e privilegeError) Error() string { return e.action + " needs root on Linux" }

// require ends the test on an error: as skipped if a privilege is lacking, or a program is missing outside
// CI, and otherwise as failed.
func require(t testing.TB, err error) {
	t.Helper()
	if err == nil {
		return
	}
	_, missing := errors.AsType[missingError](err)
	_, forbidden := errors.AsType[privilegeError](err)
	if !missing && !forbidden {
		t.Fatalf("testserver: %v", err)
	}
	if missing && os.Getenv("CI") != "" {
		t.Fatalf("testserver: %v, and with CI set no test may be skipped", err)
	}
	binary.skips.add(err.Error())
	t.Skip(err)
}

// skips counts skipped tests by reason.
type skips struct {
	mu     sync.Mutex
	counts map[string]int
}

func (s *skips) add(reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counts == nil {
		s.counts = map[string]int{}
	}
	s.counts[reason]++
}

func (s *skips) summary(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var text strings.Builder
	for _, reason := range slices.Sorted(maps.Keys(s.counts)) {
		fmt.Fprintf(&text, "SKIPPED %d in %s: %s\n", s.counts[reason], name, reason)
	}
	return text.String()
}

func (s *skips) report() {
	summary := s.summary(filepath.Base(os.Args[0]))
	if summary == "" {
		return
	}
	fmt.Print(summary)
	if testing.Verbose() || term.IsTerminal(int(os.Stdout.Fd())) {
		return
	}
	// "go test ./..." hides what a passing package prints, so tell the terminal itself.
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		fmt.Fprint(terminal, summary)
		terminal.Close()
	}
}
