package faultproxy

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestStartRefusesATargetWithNoPort(t *testing.T) {
	if _, err := Start("127.0.0.1"); err == nil || !strings.Contains(err.Error(), "missing port") {
		t.Errorf("got %v", err)
	}
}

func TestLastWordsArriveBeforeTheClose(t *testing.T) {
	for _, delay := range []time.Duration{0, 5 * time.Millisecond} {
		r := newRig(t)
		r.SetDelay(delay)
		client := r.dial()
		client.send("question")
		must(t, client.CloseWrite())
		server := r.accept()
		server.expect("question")
		server.expectClosed()
		server.send("answer")
		server.Close()
		client.expect("answer")
		client.expectClosed()
		r.expectOpen(0)
	}
}

func TestOrderHoldsWhileTheDelayChanges(t *testing.T) {
	r := newRig(t)
	client, server := r.connect()
	pieces := make([]string, 3000)
	for i := range pieces {
		pieces[i] = strings.Repeat(fmt.Sprint(i, ","), 200)
	}
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() {
		for i, piece := range pieces {
			r.SetDelay(time.Duration(i/100%3) * time.Millisecond)
			if _, err := io.WriteString(server, piece); err != nil {
				t.Error(err)
				return
			}
		}
	})
	client.expect(strings.Join(pieces, ""))
}

func TestDelayHoldsBackReplies(t *testing.T) {
	r := newRig(t)
	client, server := r.connect()
	r.SetDelay(time.Hour)
	client.send("question")
	server.expect("question")
	server.send("answer")
	client.expectNothing()
}

func TestClientWhoLeavesDuringASlowConnectNeverArrives(t *testing.T) {
	r := newRig(t)
	r.SetConnectDelay(time.Hour)
	client := r.dial()
	client.send("hello")
	client.Close()
	r.expectOpen(0)
	r.expectNoConnection()

	r.SetConnectDelay(time.Millisecond)
	r.connect()
}

func TestSetTargetMovesOnlyNewConnections(t *testing.T) {
	r := newRig(t)
	client, server := r.connect()
	r.target = listen(t)
	r.SetTarget(r.target.Addr().String())
	r.connect()
	exchange(client, server)
	r.expectOpen(2)
}

func TestTargetThatIsDownResetsTheClient(t *testing.T) {
	r := newRig(t)
	r.target.Close()
	r.expectReset()
	r.expectOpen(0)
}

func TestCutClosesBothSides(t *testing.T) {
	r := newRig(t)
	client, server := r.connect()
	r.Cut()
	if n := r.Open(); n != 0 {
		t.Errorf("%d open after a cut", n)
	}
	client.expectClosed()
	server.expectClosed()
	r.connect()
}

func TestRefuseLastsUntilRestore(t *testing.T) {
	r := newRig(t)
	client, _ := r.connect()
	r.Refuse()
	client.expectClosed()
	r.expectReset()
	r.expectNoConnection()
	r.Restore()
	r.connect()
	if n := r.Accepted(); n != 3 {
		t.Errorf("%d accepted, want 3", n)
	}
}

func TestSilencedConnectionStaysSilentUntilHealed(t *testing.T) {
	r := newRig(t)
	client, server := r.connect()
	r.Silence()
	r.Restore()
	server.send("anyone?")
	client.expectNothing()
	client.send("anyone?")
	client.Close()
	server.expectNothing()

	newClient, newServer := r.connect()
	r.Heal()
	server.expectClosed()
	r.expectOpen(1)
	exchange(newClient, newServer)
}

func TestSilencedClientNeverLearnsThatTheTargetClosed(t *testing.T) {
	r := newRig(t)
	client, server := r.connect()
	r.Silence()
	server.Close()
	r.Heal()
	client.expectNothing()
	client.Close()
	r.expectOpen(0)
}

func TestNewConnectionsHangDuringSilence(t *testing.T) {
	r := newRig(t)
	r.Silence()
	patient, hasty := r.dial(), r.dial()
	patient.send("patient")
	hasty.send("hasty")
	hasty.Close()
	r.expectOpen(1)
	r.Silence() // changes nothing
	r.expectNoConnection()

	r.Restore()
	r.accept().expect("patient")
	r.expectNoConnection()
}

func TestCloseEndsConnectionsInEveryState(t *testing.T) {
	r := newRig(t)
	silentClient, silentServer := r.connect()
	r.Silence()
	r.Restore()

	heldClient, heldServer := r.connect()
	reached, _ := r.HoldAt([]byte("hold"))
	heldClient.send("hold")
	await(t, reached)

	slowClient, slowServer := r.connect()
	r.SetDelay(time.Hour)
	slowServer.send("late")
	slowClient.expectNothing()

	r.SetConnectDelay(time.Hour)
	connecting := r.dial()

	r.Close()
	for _, p := range []peer{silentClient, silentServer, heldClient, heldServer, slowClient, slowServer, connecting} {
		p.expectClosed()
	}
}

// BenchmarkRoundTrip shows what the proxy costs, and how close a delay comes to its setting.
func BenchmarkRoundTrip(b *testing.B) {
	for _, delay := range []time.Duration{0, 500 * time.Microsecond, 10 * time.Millisecond} {
		b.Run(delay.String(), func(b *testing.B) {
			r := newRig(b)
			client, server := r.connect()
			r.SetDelay(delay)
			for b.Loop() {
				exchange(client, server)
			}
		})
	}
}
