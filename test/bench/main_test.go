//go:build linux

package bench

import (
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/test/harness"
)

var (
	measure  = flag.Bool("measure", false, "measure in earnest; without this the benchmark only checks itself, at a small size")
	rounds   = flag.Int("rounds", 3, "how often each contender runs")
	messages = flag.Int("messages", 300_000, "the backlog that a throughput run drains")
	soak     = flag.Duration("soak", 10*time.Minute, "how long TestSoak lasts")
	outside  = map[string][]contender{}
)

func TestMain(m *testing.M) {
	flag.Func("outside", "a further contender, as `WORK:NAME=COMMAND`, where WORK is postgres, mariadb, sqlite or queue; may be repeated", func(text string) error {
		work, rest, _ := strings.Cut(text, ":")
		name, command, _ := strings.Cut(rest, "=")
		if name == "" || command == "" || !slices.Contains([]string{"postgres", "mariadb", "sqlite", "queue"}, work) {
			return errors.New("expected WORK:NAME=COMMAND")
		}
		outside[work] = append(outside[work], outsider(name, command))
		return nil
	})
	flag.Parse()
	if !*measure {
		*rounds, *messages = 1, 1000
	}
	harness.MainAtFullSpeed(m)
}

// sized picks between the size for measuring and the size for the self-check.
func sized[T any](earnest, small T) T {
	if *measure {
		return earnest
	}
	return small
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
