package memory

import (
	"context"
	"errors"
	"io"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const mib = 1 << 20

func endless() time.Duration { return 0 }

// holding returns an account that has got so many MiB.
func holding(t *testing.T, s *Share, size int) *Account {
	t.Helper()
	a := s.Open(t.Context(), func() time.Duration { return time.Second })
	if err := a.Hold(size * mib); err != nil {
		t.Fatalf("%d MiB: %v", size, err)
	}
	return a
}

func TestOnlyAMessageThatCannotFitAloneIsTooLarge(t *testing.T) {
	a := holding(t, New(64*mib).NewShare(), 4)
	a.StartMessage()
	if err := a.Charge(64 * mib); err != nil {
		t.Fatalf("it was judged by its neighbours: %v", err)
	}
	err := a.Charge(1)
	if err == nil || failure.KindOf(err) != failure.Own || !strings.Contains(err.Error(), "maxMessageMemory of 64MiB") {
		t.Fatalf("got %v", err)
	}
}

func TestWorkThatGrowsAlwaysFinishes(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		const limit = 64 * mib
		b := New(limit)
		shares := []*Share{b.NewShare(), b.NewShare(), b.NewShare()}
		var all sync.WaitGroup
		for _, steps := range rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(1, limit/8), 1, 8), 1, 30).Draw(r, "work") {
			a := rapid.SampledFrom(shares).Draw(r, "flow").Open(t.Context(), endless)
			all.Go(func() {
				defer a.Close()
				for _, bytes := range steps {
					if err := a.Charge(bytes); err != nil {
						r.Error(err)
					}
					// Each account may have its allowance, and the lead a chunk to spare.
					if used := b.Status().Used; used > limit*3/2+mib {
						r.Errorf("%d MiB are in use", used/mib)
					}
					runtime.Gosched()
				}
			})
		}
		all.Wait()
		if status := b.Status(); status.Used != 0 || status.Waiting != 0 || b.lead != nil {
			r.Errorf("left over: %+v", status)
		}
	})
}

func TestLargeWorkGoesInTheOrderThatItWaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(64 * mib)
		first, order := holding(t, b.NewShare(), 60), make(chan int, 3)
		for i := range 3 {
			go func() {
				a := b.NewShare().Open(t.Context(), endless)
				defer a.Close()
				if a.Hold(60*mib) == nil {
					order <- i
				}
			}()
			synctest.Wait()
		}
		// Small work passes meanwhile, and does not keep the large from its turn.
		defer holding(t, b.NewShare(), 10).Close()
		if waiting := b.Status().Waiting; waiting != 3 {
			t.Fatalf("%d wait", waiting)
		}
		first.Close()
		for want := range 3 {
			if got := <-order; got != want {
				t.Fatalf("%d came before %d", got, want)
			}
		}
	})
}

func TestAFlowThatIsHeldUpLeavesRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(64 * mib)
		stuck := b.NewShare()
		for stuck.Open(t.Context(), func() time.Duration { return time.Second }).Hold(mib) == nil {
		}
		holding(t, b.NewShare(), 4)
		holding(t, b.NewShare(), 64)
	})
}

func TestWorkThatTheLeadCallsCanTakeItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(64 * mib)
		caller, done := holding(t, b.NewShare(), 50), make(chan error)
		go func() { done <- b.NewShare().Open(t.Context(), endless).Hold(50 * mib) }()
		synctest.Wait()
		if b.Status().Waiting != 1 {
			t.Fatal("it did not wait")
		}
		caller.Calling(true)
		if err := <-done; err != nil {
			t.Fatal(err)
		}
	})
}

func TestWaitsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(64 * mib)
		s := b.NewShare()
		holding(t, s, 60)
		impatient := s.Open(t.Context(), func() time.Duration { return time.Second })
		if err := impatient.Hold(60 * mib); !errors.Is(err, ErrNoRoom) || impatient.Waited() != time.Second {
			t.Errorf("got %v after %s", err, impatient.Waited())
		}
		if err := s.Open(t.Context(), nil).Hold(60 * mib); !errors.Is(err, ErrNoRoom) {
			t.Errorf("with no patience: %v", err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Hour, cancel)
		if err := s.Open(ctx, nil).Reserve(60 * mib); !errors.Is(err, context.Canceled) {
			t.Errorf("at a stop: %v", err)
		}
		if status := b.Status(); status.Waiting != 0 || status.Waits != 2 {
			t.Errorf("%+v", status)
		}
	})
}

func TestBuffersLeaveRoomForEachOtherAndForUnits(t *testing.T) {
	b := New(64 * mib)
	for range 100 {
		buffer := b.NewInput()
		if buffer.Room() == 0 {
			t.Fatal("an empty buffer has no room")
		}
		for buffer.TryAdd(64 << 10) {
		}
	}
	if held := b.Status().Inputs; held > 16*mib || held < 15*mib {
		t.Errorf("they hold %d", held)
	}
	b.NewInput().Add(100 * mib)
	if err := b.NewShare().Open(t.Context(), nil).Hold(8 * mib); err != nil {
		t.Error(err)
	}
}

func TestReadAllChargesForWhatHasArrived(t *testing.T) {
	for _, length := range []int{0, 1, firstRead - 1, firstRead, 100_000} {
		for _, expected := range []int64{-1, 0, int64(length), 1 << 40} {
			text, charged := strings.Repeat("x", length), 0
			data, err := ReadAll(iotest.HalfReader(strings.NewReader(text)), expected, func(bytes int) error {
				charged += bytes
				return nil
			})
			if err != nil || string(data) != text || charged != cap(data) || charged > max(firstRead, 2*length) {
				t.Errorf("%d bytes of %d: read %d, charged %d, %v", length, expected, len(data), charged, err)
			}
		}
	}
	if _, err := ReadAll(strings.NewReader("x"), 1, func(int) error { return io.ErrShortBuffer }); !errors.Is(err, io.ErrShortBuffer) {
		t.Errorf("got %v", err)
	}
}

func heap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestParsedSizesAreNearTheTruth(t *testing.T) {
	for format, items := range map[message.Format][]string{
		message.JSON: {`0,`, `1234,`, `{},`, `[],`, `[[0]],`, `{"a":"b"},`, `"a, {b}, [c], \", d",`, `{"id":12345,"name":"green tea","tags":["a","b"]},`},
		message.XML:  {`<a/>`, `<a b="c"/>`, `<a><b>c</b></a>`, `<a>green tea</a>`, `<p:a xmlns:p="u"><p:b/></p:a>`},
	} {
		for _, item := range items {
			text := "[" + strings.Repeat(item, 50_000) + "0]"
			if format == message.XML {
				text = "<r>" + strings.Repeat(item, 50_000) + "</r>"
			}
			data := []byte(text)
			m, before := message.New(data, nil, format), heap()
			if _, err := m.Body(); err != nil {
				t.Fatal(err)
			}
			taken, counted := heap()-before, OfParsed(data, format)
			if counted < taken*2/3 || counted > taken*6 {
				t.Errorf("%s: counted %d, but it takes %d", item, counted, taken)
			}
			runtime.KeepAlive(m)
		}
	}
}

func TestAPartThatIsNamedManyTimesIsNotWritten(t *testing.T) {
	var body any = strings.Repeat("x", 1000)
	for range 60 {
		body = []any{body, body}
	}
	a := New(16*mib).NewShare().Open(t.Context(), endless)
	if _, err := a.Bytes(message.New(nil, nil, message.JSON).WithBody(body, message.JSON)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestTheSoftLimitGivesWayToAHeapThatStays(t *testing.T) {
	before := debug.SetMemoryLimit(-1)
	synctest.Test(t, func(t *testing.T) {
		kept := make([]byte, 50*mib)
		defer runtime.KeepAlive(kept)
		runtime.GC()
		defer LimitHeap(32*mib, 55*mib)()
		if limit := debug.SetMemoryLimit(-1); limit != 32*mib {
			t.Errorf("it starts at %d", limit)
		}
		time.Sleep(3 * heapCheck)
		if limit := debug.SetMemoryLimit(-1); limit != 55*mib {
			t.Errorf("it ends at %d", limit)
		}
	})
	if debug.SetMemoryLimit(-1) != before {
		t.Error("it was not put back")
	}
}
