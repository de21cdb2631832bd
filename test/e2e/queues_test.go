package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestPutReadsFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const want = `{"sku":"É1","qty":"2"}` + "\n" + `{"sku":"B","qty":null}` + "\n"
	utf16 := []byte{0xFF, 0xFE}
	for _, r := range "sku\tqty\r\nÉ1\t2\r\nB\t\r\n" {
		utf16 = append(utf16, byte(r), byte(r>>8))
	}
	s := start(t, embedded)
	for name, content := range map[string]string{
		"clean.jsonl":   want,
		"windows.jsonl": "\uFEFF" + strings.ReplaceAll(want, "\n", "\r\n\r\n"),
		"array.json":    `[{"sku":"É1","qty":"2"},` + "\n" + `{"sku":"B","qty":null}]`,
		"clean.csv":     "sku,qty\nÉ1,2\nB,\n",
		"excel.csv":     "\uFEFFsku;qty\r\nÉ1;2\r\n\r\nB;",
		"unicode.txt":   string(utf16),
	} {
		s.Run("", "put", "Q", s.Write(name, content))
		s.Run(content, "put", "Q")
		same(t, name+", from the file and from a pipe", s.Run("", "get", "Q"), want+want)
	}
}

func TestPutRefusesBadInputAndSendsNothingOfIt(t *testing.T) {
	t.Parallel()
	s := start(t, embedded+"maxMessageSize: 1KiB")
	s.Run("one\n", "put", "ORDERS")
	fails(t, s.Try("", "put", "ORDERS", s.Write("short.csv", "a,b\n1,2\n3\n")), 1, "short.csv:3:", "nothing was sent")
	fails(t, s.Try("", "put", "ORDERS", s.Write("long.jsonl", "{}\n"+strings.Repeat("x", 1025))), 1, "long.jsonl:2:", "1KiB")
	fails(t, s.Try("", "put", "ORDERS", "missing.csv"), 1, "missing.csv")
	fails(t, s.Try("x\n", "put", "ORDERS", "-H", "two words=1"), 1, "two words")
	fails(t, s.Try("", "put", "ORDERS", "--broker", "defaults"), 1, `did you mean "default"`)
	fails(t, s.Try("x\n", "put", "ORDRES"), 0, `warning: there is no queue ORDRES yet (did you mean "ORDERS"?)`)
	same(t, "the queue", s.Run("", "get", "ORDERS"), "one\n")
	fails(t, s.Try("x\n", "put", "ORDERS", "--wait", "--timeout", "200ms"), 1, "sent 1 message", "not all processed within 200ms")
}

func TestGetAndBrowse(t *testing.T) {
	t.Parallel()
	const count = 2500 // more than one page, and more than one batch
	s := start(t, embedded)
	// The headers of a batch outweigh what one request may hold.
	s.Run(numbers(0, count), "put", "Q", "-H", "Padding="+strings.Repeat("x", 10_000))
	same(t, "browse", s.Run("", "browse", "Q"), numbers(0, count))
	same(t, "browse a part", s.Run("", "browse", "Q", "--after", "10", "--max", "2"), numbers(10, 2))
	same(t, "get a part", s.Run("", "get", "Q", "--max", "3"), numbers(0, 3))
	same(t, "get most", s.Run("", "get", "Q", "--max", fmt.Sprint(count-5)), numbers(3, count-5))
	// Each get reads ahead of what it takes, and hands that back.
	same(t, "get the last but one", s.Run("", "get", "Q", "--max", "1"), numbers(count-2, 1))
	same(t, "get the rest", s.Run("", "get", "Q"), numbers(count-1, 1))
	same(t, "get from an empty queue", s.Run("", "get", "Q"), "")
	fails(t, s.Try("", "get", "QQ"), 1, "no such queue")
}

func TestBytesAndHeadersComeBackExactly(t *testing.T) {
	t.Parallel()
	const binary = "\x00\xFF\r\n\n"
	s := start(t, embedded)
	sent := decode[map[string]any](t, s.Run(binary, "put", "a/é%", "--whole", "-H", "Tag=1", "-H", "Tag: 2", "--json"))
	same(t, "the result", sent, map[string]any{"queue": "a/é%", "sent": 1.0})
	contains(t, s.Run("", "browse", "a/é%", "--headers"), "# position 1", "# Tag: 1\n# Tag: 2\n")
	type printed struct {
		Headers    map[string][]string
		BodyBase64 []byte
	}
	same(t, "the message", decode[printed](t, s.Run("", "get", "a/é%", "--json")), printed{map[string][]string{"Tag": {"1", "2"}}, []byte(binary)})
}

func TestGetKeepsWhatItCouldNotPrint(t *testing.T) {
	t.Parallel()
	s := start(t, embedded)
	s.Run(numbers(0, 3), "put", "Q")
	reader, writer, err := os.Pipe()
	ok(t, err)
	reader.Close()
	defer writer.Close()
	cmd := exec.Command(harness.Binary(), "get", "Q", "--server", s.URL)
	cmd.Stdout = writer
	exited, err := harness.Spawn(cmd)
	ok(t, err)
	<-exited
	same(t, "exit status", cmd.ProcessState.ExitCode(), 1)
	same(t, "the queue", s.Run("", "get", "Q"), numbers(0, 3))
}

func TestReplay(t *testing.T) {
	t.Parallel()
	const refusing = `
workload: {order: queue}
nodes:
  - {name: read, type: queueInput, queue: IN}
  - {name: refuse, type: throw, detail: body.n}`
	s := start(t, embedded+"Deploy: [app]", "app/f.flow.yaml", refusing)
	contains(t, s.Run(numbers(0, 6), "put", "IN", "--wait", "-H", "Tag=kept"), "6 backed out")
	contains(t, s.Run("", "replay", "IN"), "moved 6 messages from IN.BACKOUT to IN") // and ends, though they fail again
	testserver.Eventually(t, "they are back", func() bool { return s.Run("", "browse", "IN.BACKOUT") == numbers(0, 6) })
	s.Run("", "stop", "app")

	contains(t, s.Run("", "replay", "IN.BACKOUT", "--flow", "app/other"), "moved 0 messages")
	fails(t, s.Try("", "replay", "IN.BACKOUT", "--position", "8,99"), 1, "no message at positions [99]")
	s.Run("", "replay", "IN.BACKOUT", "--error", "rejected: 4")
	s.Run("", "replay", "IN.BACKOUT", "--max", "2", "--to", "ASIDE")
	fails(t, s.Try("", "replay", "IN", "--to", "IN.BACKOUT"), 1, "on IN.BACKOUT already")
	fails(t, s.Try("", "replay", "ASIDE"), 1, "left 2 messages", "--to")

	same(t, "IN", s.Run("", "browse", "IN"), numbers(1, 1)+numbers(4, 1))
	same(t, "ASIDE", s.Run("", "browse", "ASIDE"), numbers(0, 1)+numbers(2, 1))
	same(t, "IN.BACKOUT", s.Run("", "browse", "IN.BACKOUT"), numbers(3, 1)+numbers(5, 1))
	if headers := s.Run("", "browse", "IN", "--headers"); !strings.Contains(headers, "Tag: kept") || strings.Contains(headers, "Backout-") {
		t.Errorf("a replayed message has the wrong headers:\n%s", headers)
	}
}

func TestReplayDoesNotGuessBetweenBackoutQueues(t *testing.T) {
	t.Parallel()
	s := start(t, embedded+"Deploy: [app]", "app/a.flow.yaml", relayFlow,
		"app/b.flow.yaml", strings.Replace(relayFlow, "queue: IN", "queue: IN, backoutQueue: FAILED", 1))
	fails(t, s.Try("", "replay", "IN"), 1, "FAILED and IN.BACKOUT")
}

func TestTheShellCompletesNamesFromTheServer(t *testing.T) {
	t.Parallel()
	s := start(t, embedded+"Deploy: [app]", "app/relay.flow.yaml", relayFlow)
	contains(t, s.Run("", "__complete", "stop", ""), "app\napp/relay\n")
	contains(t, s.Run("", "__complete", "get", ""), "IN\nIN.BACKOUT\nOUT\n")
}
