package filestore

import (
	"encoding/binary"
	"hash"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server/avl"
)

const (
	indexMagic   = 11
	indexVersion = 4
)

func indexFile() string { return filepath.Join(blocksDir, "index.db") }

// index is the messages that a stream held when the server last wrote its index.
type index struct {
	messages positions
	last     uint64
}

// parseIndex gives nil for an index that is damaged, and also for a whole one of another version.
func parseIndex(data []byte, h hash.Hash64) (_ *index, damaged bool) {
	end := len(data) - checksumSize
	if end < 2 {
		return nil, true
	}
	h.Reset()
	h.Write(data[:end])
	if h.Sum64() != binary.LittleEndian.Uint64(data[end:]) {
		return nil, true
	}
	if data[0] != indexMagic || data[1] != indexVersion {
		return nil, false
	}

	in := &varints{rest: data[2:end]}
	in.skip(4) // messages, bytes, and the first position and time
	parsed := &index{last: in.next()}
	in.skip(1) // the last time
	for subjects := in.next(); subjects > 0 && !in.failed; subjects-- {
		in.skipBytes(in.next())
		in.skip(3) // messages, and the first and last block
	}
	for blocks := in.next(); blocks > 0 && !in.failed; blocks-- {
		parsed.messages = append(parsed.messages, parseIndexedBlock(in)...)
	}
	if in.failed {
		return nil, true
	}
	parsed.messages = union(parsed.messages).without(between(0, 0))
	return parsed, false
}

func parseIndexedBlock(in *varints) positions {
	in.skip(2) // number and bytes
	first := in.next()
	in.skip(1) // its time
	last := in.next()
	in.skip(1) // its time
	removedCount := in.next()
	in.skip(2) // messages with a time to live, and with a schedule
	if removedCount == 0 {
		return between(first, last)
	}
	set, size, err := avl.Decode(in.rest)
	if err != nil {
		in.failed = true
		return nil
	}
	in.rest = in.rest[size:]
	var removed positions
	set.Range(func(position uint64) bool {
		removed.add(position)
		return true
	})
	return between(first, last).without(union(removed))
}

// varints reads numbers of variable length, and remembers whether that ever failed.
type varints struct {
	rest   []byte
	failed bool
}

func (v *varints) next() uint64 {
	value, size := binary.Uvarint(v.rest)
	if size <= 0 {
		v.failed = true
		return 0
	}
	v.rest = v.rest[size:]
	return value
}

func (v *varints) skip(count int) {
	for range count {
		v.next()
	}
}

func (v *varints) skipBytes(count uint64) {
	if count > uint64(len(v.rest)) {
		v.failed = true
		return
	}
	v.rest = v.rest[count:]
}
