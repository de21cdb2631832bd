package faultproxy

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestLoseReplyDeliversTheRequestOnce(t *testing.T) {
	r := newRig(t)
	client, server := r.connect()
	lost := r.LoseReply([]byte("COMMIT"))
	exchange(client, server)

	client.send("com")
	server.expect("com")
	client.send("mit;")
	server.expect("mit;")
	server.send("done")
	await(t, lost)
	client.expectClosed()
	server.expectClosed()

	client, server = r.connect()
	client.send("commit")
	server.expect("commit")
	server.send("done")
	client.expect("done")
}

func TestLoseReplyEndsWithItsConnection(t *testing.T) {
	r := newRig(t)
	client, _ := r.connect()
	lost := r.LoseReply([]byte("commit"))
	reached, _ := r.HoldAt([]byte("commit"))
	client.send("commit")
	await(t, reached)
	r.Cut()
	await(t, lost)
}

func TestHoldAtOutlastsItsClient(t *testing.T) {
	r := newRig(t)
	client, server := r.connect()
	reached, release := r.HoldAt([]byte("commit"))
	client.send("COMMIT;")
	await(t, reached)
	client.send("more")
	client.Close()
	server.expectNothing()

	otherClient, otherServer := r.connect()
	otherClient.send("commit")
	otherServer.expect("commit")

	release()
	release()
	server.expect("COMMIT;more")
	server.expectClosed()
}

func TestReleasingEarlyWithdrawsTheHold(t *testing.T) {
	r := newRig(t)
	reached, release := r.HoldAt([]byte("ping"))
	release()
	r.connect()
	select {
	case <-reached:
		t.Error("a withdrawn hold was reached")
	default:
	}
}

func TestPatternIsFoundHoweverTheDataIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SliceOfN(rapid.SampledFrom([]byte("aAb\xfe\xff")), 1, 4)
		pattern := text.Draw(t, "pattern")
		w := watcher{traps: &traps{}}
		w.traps.add(pattern, nil)

		fold := func(c byte) byte { return map[byte]byte{'a': 1, 'A': 1, 'b': 2, 0xfe: 3, 0xff: 4}[c] }
		var sent []byte
		for _, read := range rapid.SliceOf(text).Draw(t, "reads") {
			sent = append(sent, read...)
			want := false
			for i := range len(sent) - len(pattern) + 1 {
				want = want || slices.EqualFunc(sent[i:i+len(pattern)], pattern, func(a, b byte) bool { return fold(a) == fold(b) })
			}
			if _, lose := w.scan(read); (lose != nil) != want {
				t.Fatalf("after %q: found is %t, want %t", sent, lose != nil, want)
			}
			if want {
				return
			}
		}
	})
}
