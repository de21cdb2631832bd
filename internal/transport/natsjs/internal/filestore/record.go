package filestore

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"iter"
	"time"

	"github.com/minio/highwayhash"
)

// A record is laid out as follows, with numbers in little-endian order.
//
//	length(4) position(8) time(8) subjectLength(2) subject [headersLength(4) headers] body checksum(8)
//
// The checksum covers everything but the lengths and itself.
const (
	recordHead   = 22
	checksumSize = 8
	emptyRecord  = recordHead + checksumSize

	hasHeadersBit = 1 << 31 // of the length
	erasedBit     = 1 << 63 // of the position
	tombstoneBit  = 1 << 62

	// highestPosition is never reached, and spares a checksum for most bytes that only look like a record.
	highestPosition = 1 << 48
)

// newChecksum returns the server's hash for the stream, consumer or block with the given name.
func newChecksum(name string) hash.Hash64 {
	key := sha256.Sum256([]byte(name))
	h, _ := highwayhash.New64(key[:]) // fails only for a key of another length
	return h
}

// record is the bytes of a record, which has at least a head.
type record []byte

func (r record) length() int      { return int(binary.LittleEndian.Uint32(r) &^ hasHeadersBit) }
func (r record) hasHeaders() bool { return binary.LittleEndian.Uint32(r)&hasHeadersBit != 0 }
func (r record) position() uint64 {
	return binary.LittleEndian.Uint64(r[4:]) &^ (erasedBit | tombstoneBit)
}
func (r record) isErased() bool    { return binary.LittleEndian.Uint64(r[4:])&erasedBit != 0 }
func (r record) isTombstone() bool { return binary.LittleEndian.Uint64(r[4:])&tombstoneBit != 0 }

// wholeRecord returns the record at the start of data, or nil if no undamaged one is there.
func wholeRecord(data []byte, h hash.Hash64) record {
	if len(data) < emptyRecord {
		return nil
	}
	r := record(data)
	if r.length() < emptyRecord || r.length() > len(data) || r.position() > highestPosition {
		return nil
	}
	end := r.length() - checksumSize
	subjectEnd := recordHead + int(binary.LittleEndian.Uint16(r[20:]))
	content := subjectEnd
	if r.hasHeaders() {
		content += 4
	}
	if content > end || r.hasHeaders() && !headersFit(r[content:end], binary.LittleEndian.Uint32(r[subjectEnd:])) {
		return nil
	}
	h.Reset()
	h.Write(r[4:20])
	h.Write(r[recordHead:subjectEnd])
	h.Write(r[content:end])
	if h.Sum64() != binary.LittleEndian.Uint64(r[end:]) {
		return nil
	}
	return r[:r.length()]
}

// headersFit checks the length of the headers, where a changed byte would move the start of the body.
// The server also stores headers that lack their closing empty line.
func headersFit(content []byte, length uint32) bool {
	closing := []byte("\r\n\r\n")
	if uint64(length) > uint64(len(content)) {
		return false
	}
	return bytes.HasSuffix(content[:length], closing) || !bytes.Contains(content, closing)
}

// pieces cuts a block into whole records, and the runs of damaged bytes between them. It says which each is.
func pieces(block []byte, h hash.Hash64) iter.Seq2[[]byte, bool] {
	return func(yield func([]byte, bool) bool) {
		for rest := block; len(rest) > 0; {
			size := len(wholeRecord(rest, h))
			whole := size > 0
			if !whole {
				size = damagedLength(rest, h)
			}
			if !yield(rest[:size], whole) {
				return
			}
			rest = rest[size:]
		}
	}
}

// damagedLength counts the bytes before the next whole record. It trusts no length, as that may be what is damaged.
func damagedLength(data []byte, h hash.Hash64) int {
	for n := 1; n+emptyRecord <= len(data); n++ {
		if record(data[n:]).position() > 0 && wholeRecord(data[n:], h) != nil {
			return n
		}
	}
	return len(data)
}

// appendTombstone adds the record that removes a message, and that keeps its position from being used again.
func appendTombstone(block []byte, position uint64, now time.Time, h hash.Hash64) []byte {
	block = binary.LittleEndian.AppendUint32(block, emptyRecord)
	start := len(block)
	block = binary.LittleEndian.AppendUint64(block, position|tombstoneBit)
	block = binary.LittleEndian.AppendUint64(block, uint64(now.UnixNano())) //nolint:gosec // after 1970
	h.Reset()
	h.Write(block[start:])
	return h.Sum(append(block, 0, 0))
}
