// Package state keeps what a node remembers between messages: durably, in step with the unit of work, within a
// bound, and shared by all servers that run the flow.
//
// A Table maps keys to short values. Nodes decide from a copy in memory, which costs no round trip. A unit's Work
// notes what they read and wrote, and checks that against the table's home before the unit commits. If the copy was
// out of date it is corrected, and the unit is run again. The home is one of two:
//
//   - Rows in the database that decides the unit's commit. A write is then part of the unit's transaction.
//   - A log on a broker, for a flow that has no such transaction. A write is stored as pending before the unit
//     commits, and is confirmed once the unit's outputs are stored. After a crash in between it stays pending, which
//     tells readers that its message may have had no effect.
package state

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// Key is a digest. No two tables have one in common.
type Key [sha256.Size]byte

// Record is one write of a key. The zero value stands for none.
type Record struct {
	Value string
	// Stamp orders the writes of a table, and never falls when a clock is set back. Time is in Unix nanoseconds.
	Stamp, Time int64
	// By is the input message that it was written for.
	By      messageDigest
	Pending bool
}

// Row is a key with its record.
type Row struct {
	Key Key
	Record
}

type messageDigest [16]byte

func digestOf(id transport.Identity) messageDigest {
	sum := sha256.Sum256(AppendIdentity(make([]byte, 0, 256), id))
	return messageDigest(sum[:16])
}

// AppendIdentity appends bytes that differ between any two identities.
func AppendIdentity(b []byte, id transport.Identity) []byte {
	b = binary.AppendVarint(binary.AppendUvarint(b, id.Position), id.Stored)
	return appendText(appendText(b, id.Source), id.Key)
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func (r Record) asPending() Record {
	r.Pending = true
	return r
}

// A record is stored in this form, and an entry of a log is keys, each followed by its record.
//
//	kind(1) stamp(8) time(8) by(16) length(varint) value
const (
	kindConfirmed = 1
	kindPending   = 2
	fixedSize     = 1 + 8 + 8 + len(messageDigest{})
)

var errUnreadable = failure.Mark(failure.Environment,
	errors.New("the stored state is damaged, or was written by a newer release of integrationserver"))

// Append appends the record's stored form.
func (r Record) Append(b []byte) []byte {
	kind := byte(kindConfirmed)
	if r.Pending {
		kind = kindPending
	}
	b = binary.BigEndian.AppendUint64(append(b, kind), uint64(r.Stamp))
	b = binary.BigEndian.AppendUint64(b, uint64(r.Time))
	return appendText(append(b, r.By[:]...), r.Value)
}

// ParseRecord reads a record from the start of b, and returns what follows it.
func ParseRecord(b []byte) (r Record, rest []byte, err error) {
	if len(b) <= fixedSize || b[0] != kindConfirmed && b[0] != kindPending {
		return r, nil, errUnreadable
	}
	length, size := binary.Uvarint(b[fixedSize:])
	if size <= 0 || length > uint64(len(b)-fixedSize-size) {
		return r, nil, errUnreadable
	}
	value := b[fixedSize+size:]
	return Record{
		Pending: b[0] == kindPending,
		Stamp:   int64(binary.BigEndian.Uint64(b[1:])),
		Time:    int64(binary.BigEndian.Uint64(b[9:])),
		By:      messageDigest(b[17:fixedSize]),
		Value:   string(value[:length]),
	}, value[length:], nil
}

// encodeRows encodes as many rows as fit a size, and at least one.
func encodeRows(rows []Row, size int) (data []byte, count int) {
	for _, row := range rows {
		longer := row.Append(append(data, row.Key[:]...))
		if count > 0 && len(longer) > size {
			break
		}
		data, count = longer, count+1
	}
	return data, count
}

func decodeRows(data []byte) (rows []Row, err error) {
	for len(data) > 0 {
		if len(data) < len(Key{}) {
			return nil, errUnreadable
		}
		row := Row{Key: Key(data)}
		row.Record, data, err = ParseRecord(data[len(Key{}):])
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}
