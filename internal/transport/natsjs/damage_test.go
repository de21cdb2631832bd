package natsjs

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// streamFiles is the folder of a stream.
type streamFiles struct {
	t   testing.TB
	dir string
}

func filesOf(t testing.TB, store, stream string) streamFiles {
	return streamFiles{t, filepath.Join(store, "jetstream", "$G", "streams", stream)}
}

func (f streamFiles) find(pattern string) string {
	f.t.Helper()
	paths, err := filepath.Glob(filepath.Join(f.dir, pattern))
	ok(f.t, err)
	same(f.t, len(paths), 1)
	return paths[0]
}

func (f streamFiles) edit(pattern string, change func([]byte) []byte) {
	f.t.Helper()
	data, err := os.ReadFile(f.find(pattern))
	ok(f.t, err)
	ok(f.t, os.WriteFile(f.find(pattern), change(data), 0o600))
}

func (f streamFiles) remove(pattern string) { ok(f.t, os.RemoveAll(f.find(pattern))) }

// flip changes the byte at an offset from the start of a text.
func flip(text string, offset int) func([]byte) []byte {
	return func(data []byte) []byte {
		data[bytes.Index(data, []byte(text))+offset] ^= 0x11
		return data
	}
}

func cutAt(text string, offset int) func([]byte) []byte {
	return func(data []byte) []byte { return data[:bytes.Index(data, []byte(text))+offset] }
}

// crashed returns what kill -9 would leave of a broker's store.
func crashed(t testing.TB, b *Broker) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "store")
	testserver.Eventually(t, "no file changes while the store is copied", func() bool {
		ok(t, os.RemoveAll(dir))
		return os.CopyFS(dir, os.DirFS(b.cfg.StoreDir)) == nil
	})
	return dir
}

func awaitManifest(t testing.TB, b *Broker, text string) {
	t.Helper()
	testserver.Eventually(t, "the manifest has "+text, func() bool { return manifestHas(b, text) })
}

func manifestHas(b *Broker, text string) bool {
	data, _ := os.ReadFile(filepath.Join(b.cfg.StoreDir, "manifest"))
	return bytes.Contains(data, []byte(text))
}

// recordStart is how far before its body the record of a message on Q begins, if it has no headers.
const recordStart = -23

// labelled is "<1>...", "<2>..." and so on. A hundred fill a block.
func labelled(first, last int) []string {
	var all []string
	for n := first; n <= last; n++ {
		all = append(all, fmt.Sprintf("%-41800s", fmt.Sprintf("<%d>", n)))
	}
	return all
}

func positionsOf(batch []transport.Delivery) (all []uint64) {
	for _, d := range batch {
		all = append(all, d.ID.Position)
	}
	return all
}

func TestDamageIsReportedAndTheRestIsRead(t *testing.T) {
	t.Parallel()
	// Q has messages 11 to 250 in three blocks. The last block ends in the tombstones of the first ten.
	b := start(t, Config{StoreDir: t.TempDir(), CreateQueues: true})
	put(t, b, "Q", labelled(1, 250)...)
	put(t, b, "OTHER", "a")
	r := read(t, b, transport.Input{Queue: "Q"})
	ack(t, r, take(t, r, 10, transport.Window{Count: 10})...)
	ok(t, r.Close(patient(t)))
	before := browse(t, b, "Q")
	awaitManifest(t, b, `"first":11`)
	testserver.Eventually(t, "the consumer's state is written", func() bool {
		states, _ := filepath.Glob(filepath.Join(filesOf(t, b.cfg.StoreDir, streamName("Q")).dir, "obs/*/o.dat"))
		return len(states) == 1
	})
	stores := map[string]string{"crash": crashed(t, b), "stop": b.cfg.StoreDir}
	ok(t, b.Close())

	zeroes := func(data []byte) []byte {
		clear(data[bytes.Index(data, []byte("<120>")):bytes.Index(data, []byte("<123>"))])
		return data
	}
	empty := func([]byte) []byte { return nil }
	for name, c := range map[string]struct {
		file        string
		change      func([]byte) []byte // nil removes the file
		first, last uint64
		only        string
	}{
		"a byte of a body":           {file: "msgs/2.blk", change: flip("<150>", 9), first: 150, last: 150},
		"a byte of a length":         {file: "msgs/2.blk", change: flip("<150>", recordStart+1), first: 150, last: 150},
		"a byte of a position":       {file: "msgs/2.blk", change: flip("<150>", recordStart+4), first: 150, last: 150},
		"the oldest message":         {file: "msgs/1.blk", change: flip("<11>", 9), first: 11, last: 11},
		"the newest message":         {file: "msgs/3.blk", change: flip("<250>", 9), first: 250, last: 250},
		"an acknowledged message":    {file: "msgs/1.blk", change: flip("<5>", 9)},
		"a tombstone":                {file: "msgs/3.blk", change: flip("<250>", 41800+8+15)},
		"zeroes over several":        {file: "msgs/2.blk", change: zeroes, first: 120, last: 123},
		"a block cut short":          {file: "msgs/2.blk", change: cutAt("<150>", 9), first: 150, last: 200},
		"a block cut between two":    {file: "msgs/2.blk", change: cutAt("<150>", recordStart), first: 150, last: 200},
		"the last block cut short":   {file: "msgs/3.blk", change: cutAt("<240>", 9), first: 240, last: 250},
		"an emptied block":           {file: "msgs/2.blk", change: empty, first: 101, last: 200},
		"the first block missing":    {file: "msgs/1.blk", first: 11, last: 100},
		"a middle block missing":     {file: "msgs/2.blk", first: 101, last: 200},
		"the last block missing":     {file: "msgs/3.blk", first: 201, last: 250},
		"all blocks missing":         {file: "msgs", first: 11, last: 250},
		"the folder missing":         {file: ".", first: 11, last: 250},
		"the index":                  {file: "msgs/index.db", change: flip("", 5), only: "stop"},
		"the stream's settings":      {file: "meta.inf", change: flip("Created", 13)},
		"their checksum missing":     {file: "meta.sum"},
		"the stream's settings gone": {file: "meta.inf"},
		"a consumer's settings":      {file: "obs/*/meta.inf", change: flip("", 0)},
		"a consumer's state":         {file: "obs/*/o.dat", change: flip("", 0)},
		"a consumer's floor":         {file: "obs/*/o.dat", change: flip("", 3), only: "stop"},
	} {
		for after, store := range stores {
			if c.only != "" && c.only != after {
				continue
			}
			t.Run(name+" after a "+after, func(t *testing.T) {
				var log logBuffer
				cfg := Config{StoreDir: t.TempDir(), CreateQueues: true, AckWait: never, Logger: zerolog.New(&log)}
				ok(t, os.CopyFS(cfg.StoreDir, os.DirFS(store)))
				files := filesOf(t, cfg.StoreDir, streamName("Q"))
				if c.change == nil {
					files.remove(c.file)
				} else {
					files.edit(c.file, c.change)
				}
				want := slices.DeleteFunc(slices.Clone(before), func(d transport.Delivery) bool {
					return c.first <= d.ID.Position && d.ID.Position <= c.last
				})
				var lost []transport.PositionRange
				if c.first > 0 {
					lost = append(lost, transport.PositionRange{First: c.first, Last: c.last})
				}

				b := start(t, cfg)
				reports := b.Damage()
				same(t, len(reports), 1)
				same(t, reports[0].Queue, "Q")
				same(t, reports[0].Positions, lost)
				same(t, reports[0].Lost, uint64(len(before)-len(want)))
				same(t, strings.Count(log.String(), reports[0].String()), 1)

				// A second start, even after a crash, finds nothing more.
				cfg.StoreDir = crashed(t, b)
				ok(t, b.Close())
				b = start(t, cfg)
				same(t, strings.Count(log.String(), "queue Q was damaged"), 1)
				same(t, len(b.Damage()), 1)

				r := read(t, b, transport.Input{Queue: "Q"})
				got := take(t, r, len(want), wide())
				same(t, positionsOf(got), positionsOf(want))
				same(t, slices.Equal(ids(got), ids(want)) && slices.Equal(texts(got), texts(want)), true)
				ack(t, r, got...)
				same(t, inspect(t, b, "Q").Depth, 0)
				same(t, texts(browse(t, b, "OTHER")), []string{"a"})
				if c.file != "." {
					put(t, b, "Q", "new")
					ack(t, r, take(t, r, 1, wide())...)
					same(t, floor(t, r).Position, 251)
				}

				ok(t, os.RemoveAll(b.Damage()[0].Folder))
				same(t, b.Damage(), nil)
			})
		}
	}
}

func TestAnyChangedByteCostsOneMessageAtMost(t *testing.T) {
	t.Parallel()
	b := start(t, Config{StoreDir: t.TempDir(), CreateQueues: true})
	send(t, b, withIDs(0, numbers(1, 6))...)
	ok(t, b.Remove(patient(t), "Q", []uint64{1, 3}))
	before := browse(t, b, "Q")
	ok(t, b.Close())

	rapid.Check(t, func(rt *rapid.T) {
		dir := t.TempDir()
		ok(t, os.CopyFS(dir, os.DirFS(b.cfg.StoreDir)))
		file := rapid.SampledFrom([]string{"msgs/1.blk", "msgs/1.blk", "msgs/index.db", "meta.inf"}).Draw(rt, "file")
		filesOf(t, dir, streamName("Q")).edit(file, func(data []byte) []byte {
			data[rapid.IntRange(0, len(data)-1).Draw(rt, "offset")] ^= rapid.ByteRange(1, 255).Draw(rt, "bits")
			return data
		})
		damaged := start(t, Config{StoreDir: dir})
		defer damaged.Close()
		reports := damaged.Damage()
		if len(reports) != 1 || reports[0].Lost > 1 {
			rt.Fatalf("the reports are %v", reports)
		}
		want := slices.DeleteFunc(slices.Clone(before), func(d transport.Delivery) bool {
			return reports[0].Lost == 1 && d.ID.Position == reports[0].Positions[0].First
		})
		if got := browse(t, damaged, "Q"); fmt.Sprint(got) != fmt.Sprint(want) {
			rt.Fatalf("after %v the queue has %v", reports, got)
		}
	})
}

// Acknowledgements in any order delete blocks and leave gaps, which must not be taken for losses.
func TestASoundStoreIsNeverReported(t *testing.T) {
	t.Parallel()
	for _, size := range []int{400 << 10, 3 << 20} {
		for seed := range 3 {
			cfg := Config{StoreDir: t.TempDir(), CreateQueues: true, AckWait: never}
			for _, crash := range []bool{true, false, true, true, false} {
				b := start(t, cfg)
				same(t, b.Damage(), nil)
				count := 10 << 20 / size
				put(t, b, "Q", slices.Repeat([]string{strings.Repeat("x", size)}, count)...)
				r := read(t, b, transport.Input{Queue: "Q"})
				held := take(t, r, count, wide())
				shuffled := rapid.Permutation(held).Example(seed)
				ack(t, r, shuffled[:len(held)-seed]...)
				if crash {
					cfg.StoreDir = crashed(t, b)
				}
				ok(t, b.Close())
			}
			same(t, start(t, cfg).Damage(), nil)
		}
	}
}

// After a crash, the server itself takes messages for lost that its last index lists and that were read since.
func TestAnOutdatedIndexIsNoLoss(t *testing.T) {
	t.Parallel()
	cfg := Config{StoreDir: t.TempDir(), CreateQueues: true, AckWait: never}
	b := start(t, cfg)
	put(t, b, "Q", numbers(1, 10)...)
	ok(t, b.Close())
	b = start(t, cfg)
	r := read(t, b, transport.Input{Queue: "Q"})
	ack(t, r, take(t, r, 10, wide())...)

	cfg.StoreDir = crashed(t, b)
	b = start(t, cfg)
	b.embedded.log.complained.Store(true)
	put(t, b, "Q", "a")
	awaitManifest(t, b, `"last":11`)
	same(t, b.Damage(), nil)
}

func TestDamageWhileRunning(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(streamFiles)
		lost   transport.PositionRange
	}{
		"a byte": {
			func(f streamFiles) { f.edit("msgs/2.blk", flip("<150>", 9)) }, transport.PositionRange{First: 150, Last: 150},
		},
		"a block cut short": {
			func(f streamFiles) { f.edit("msgs/2.blk", cutAt("<150>", 9)) }, transport.PositionRange{First: 150, Last: 200},
		},
		"a block missing": {
			func(f streamFiles) { f.remove("msgs/2.blk") }, transport.PositionRange{First: 101, Last: 200},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := Config{StoreDir: t.TempDir(), CreateQueues: true, AckWait: never}
			b := start(t, cfg)
			put(t, b, "Q", labelled(1, 250)...)
			ok(t, b.Close()) // so that no block is in memory
			b = start(t, cfg)
			c.change(filesOf(t, cfg.StoreDir, streamName("Q")))

			r := read(t, b, transport.Input{Queue: "Q"})
			got := take(t, r, 250-int(c.lost.Last-c.lost.First+1), wide())
			keepTrying(t, func() error { return r.Ack(patient(t), ids(got)) })
			testserver.Eventually(t, "the loss is reported, and the queue is empty", func() bool {
				state, err := b.Inspect(patient(t), "Q")
				return err == nil && state.Depth == 0 && len(b.Damage()) > 0
			})
			same(t, len(b.Damage()), 1)
			same(t, b.Damage()[0].Positions, []transport.PositionRange{c.lost})
		})
	}
}

func TestStreamsOfOtherProgramsAreLeftAsTheyAre(t *testing.T) {
	t.Parallel()
	cfg := Config{StoreDir: t.TempDir(), Listen: "127.0.0.1:0"}
	b := start(t, cfg)
	_, js := client(t, b.URL())
	streams := []jetstream.StreamConfig{
		{Name: "limited", MaxMsgs: 20},
		{Name: "aging", MaxAge: time.Hour, MaxBytes: 1 << 20},
		{Name: "compressed", Compression: jetstream.S2Compression, MaxBytes: 100 << 10},
		{Name: "erased"},
		{Name: "purged", Retention: jetstream.WorkQueuePolicy},
		{Name: "memory", Storage: jetstream.MemoryStorage},
		{Name: "deleted"},
	}
	for _, config := range streams {
		stream, err := js.CreateStream(patient(t), config)
		ok(t, err)
		for _, text := range labelled(1, 110) {
			_, err := js.Publish(patient(t), config.Name, []byte(text))
			ok(t, err)
		}
		_, err = stream.CreateConsumer(patient(t), jetstream.ConsumerConfig{Durable: "reader"})
		ok(t, err)
		switch config.Name {
		case "erased":
			ok(t, stream.SecureDeleteMsg(patient(t), 5))
		case "purged":
			ok(t, stream.Purge(patient(t), jetstream.WithPurgeKeep(3)))
		case "deleted":
			awaitManifest(t, b, `"deleted"`)
			ok(t, js.DeleteStream(patient(t), config.Name))
			testserver.Eventually(t, "the deletion is noted", func() bool { return !manifestHas(b, `"deleted"`) })
		}
	}
	depths := func(b *Broker) (all []string) {
		for _, config := range streams[:5] {
			all = append(all, config.Name+strconv.Itoa(len(browse(t, b, config.Name))))
		}
		return all
	}
	want, afterCrash := depths(b), crashed(t, b)
	ok(t, b.Close())
	for _, cfg.StoreDir = range []string{cfg.StoreDir, afterCrash} {
		b = start(t, cfg)
		same(t, b.Damage(), nil)
		same(t, depths(b), want)
	}
}

// BenchmarkStart shows what checking the store adds to a start.
func BenchmarkStart(b *testing.B) {
	cfg := Config{StoreDir: b.TempDir(), CreateQueues: true}
	broker := start(b, cfg)
	const count, size = 200_000, 1000
	put(b, broker, "Q", slices.Repeat([]string{strings.Repeat("x", size)}, count)...)
	ok(b, broker.Close())
	b.SetBytes(count * size)
	for b.Loop() {
		ok(b, start(b, cfg).Close())
	}
}
