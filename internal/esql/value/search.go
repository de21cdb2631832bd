package value

import (
	"bytes"
	"cmp"
	"strings"
)

// These read a string that is in pieces a block at a time, so their cost depends on how far they have to look.

// A search starts with a small block, and doubles it up to the largest.
const firstBlock, largestBlock = 64, 16 << 10

// Index is the offset in bytes of the first part in a string, or -1.
func (v Value) Index(part Value) int {
	if v.ref == nil && part.ref == nil {
		return strings.Index(v.s, part.s)
	}
	if part.Size() > v.Size() {
		return -1
	}
	if !v.InPieces() {
		return strings.Index(v.s, part.Raw())
	}
	wanted := []byte(part.Raw())
	block := make([]byte, 0, 2*firstBlock)
	for from, step := 0, firstBlock; from < v.Size(); step = min(2*step, largestBlock) {
		next := from + step + len(wanted)
		block = v.appendRaw(block[:0], from, min(next+len(wanted), v.Size()))
		at := bytes.Index(block, wanted)
		if at >= 0 {
			return from + at
		}
		from = next
	}
	return -1
}

// LastIndex is the offset in bytes of the last part in a string, or -1.
func (v Value) LastIndex(part Value) int {
	if part.Size() > v.Size() {
		return -1
	}
	if !v.InPieces() {
		return strings.LastIndex(v.s, part.Raw())
	}
	wanted := []byte(part.Raw())
	block := make([]byte, 0, 2*firstBlock)
	for to, step := v.Size(), firstBlock; to > 0; step = min(2*step, largestBlock) {
		next := to - step - len(wanted)
		from := max(next-len(wanted), 0)
		block = v.appendRaw(block[:0], from, to)
		at := bytes.LastIndex(block, wanted)
		if at >= 0 {
			return from + at
		}
		to = next
	}
	return -1
}

// Contains reports whether a string has the part anywhere.
func (v Value) Contains(part Value) bool { return v.Index(part) >= 0 }

// HasPrefix reports whether a string starts with the part.
func (v Value) HasPrefix(part Value) bool {
	if part.ref == nil && v.ref == nil {
		return strings.HasPrefix(v.s, part.s)
	}
	return part.Size() <= v.Size() && compareBytes(v.Slice(0, part.Size()), part) == 0
}

// HasSuffix reports whether a string ends with the part.
func (v Value) HasSuffix(part Value) bool {
	if part.ref == nil && v.ref == nil {
		return strings.HasSuffix(v.s, part.s)
	}
	return part.Size() <= v.Size() && compareBytes(v.Slice(v.Size()-part.Size(), v.Size()), part) == 0
}

// TrimStart is a string without what trim removes. That is a function like strings.TrimLeft.
func (v Value) TrimStart(trim func(string) string) Value {
	for v.InPieces() {
		block := v.Head(firstBlock).Raw()
		kept := len(trim(block))
		v = v.Slice(len(block)-kept, v.Size())
		if kept > 0 {
			return v
		}
	}
	return v.Slice(len(v.s)-len(trim(v.s)), len(v.s))
}

// TrimEnd is a string without what trim removes. That is a function like strings.TrimRight.
func (v Value) TrimEnd(trim func(string) string) Value {
	for v.InPieces() {
		block := v.Tail(firstBlock).Raw()
		kept := len(trim(block))
		v = v.Slice(0, v.Size()-len(block)+kept)
		if kept > 0 {
			return v
		}
	}
	return v.Slice(0, len(trim(v.s)))
}

// compareText ignores trailing blanks.
func compareText(a, b Value) int {
	if !a.InPieces() && !b.InPieces() {
		return strings.Compare(trimBlanks(a.s), trimBlanks(b.s))
	}
	return compareBytes(a.TrimEnd(trimBlanks), b.TrimEnd(trimBlanks))
}

func trimBlanks(s string) string { return strings.TrimRight(s, " ") }

func compareBytes(a, b Value) int {
	if !a.InPieces() && !b.InPieces() {
		return strings.Compare(a.s, b.s)
	}
	if a == b {
		return 0
	}
	var x, y [maxLeaf]byte
	common := min(a.Size(), b.Size())
	for from := 0; from < common; from += maxLeaf {
		to := min(from+maxLeaf, common)
		order := bytes.Compare(a.appendRaw(x[:0], from, to), b.appendRaw(y[:0], from, to))
		if order != 0 {
			return order
		}
	}
	return cmp.Compare(a.Size(), b.Size())
}
