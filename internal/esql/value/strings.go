package value

import (
	"strings"
	"sync"
	"unicode/utf8"
	"unsafe"
)

// A CHARACTER, a BLOB or a BIT has one of three forms, which other packages need not tell apart.
//
//   - A short string is in Value.s alone.
//   - A long string that came in one piece is a window on a flatText. Value.s has the window's bytes.
//   - A long string that || made is a window on a rope. Value.s is empty.
//
// Cutting a long string only narrows its window, and joining two shares their ropes. So a loop that measures, cuts
// and joins strings does not take longer for each turn as they grow, wherever it keeps them and however many they are.

// flatText is a long string in one piece, with what has been worked out about it. It is safe for concurrent use.
type flatText struct {
	text string
	// private is set if the text is no part of a larger one, such as a message.
	private bool

	counting, splitting sync.Once
	chars               int
	split               *rope
}

func (f *flatText) length() int {
	f.counting.Do(func() { f.chars = countChars(f.text) })
	return f.chars
}

func (f *flatText) rope() *rope {
	f.splitting.Do(func() { f.split = newRope(f.text) })
	return f.split
}

func newString(kind Kind, s string) Value {
	if len(s) <= maxLeaf {
		return Value{kind: kind, s: s}
	}
	return Value{kind: kind, n: int64(len(s)), s: s, ref: unsafe.Pointer(&flatText{text: s})}
}

func fromRope(kind Kind, r *rope) Value {
	return Value{kind: kind, n: int64(r.size), ref: unsafe.Pointer(r)}
}

// isLong is spelt out in the busiest methods, since calling it copies the Value even where it is inlined.
func (v Value) isLong() bool { return v.ref != nil && v.kind != Decimal }

// InPieces reports whether the value is a string whose bytes Raw has to copy.
func (v Value) InPieces() bool { return v.ref != nil && v.kind != Decimal && v.s == "" }

// flat is for a long string that is not in pieces.
func (v Value) flat() *flatText { return (*flatText)(v.ref) }

// rope is the whole of what a long string is a window on.
func (v Value) rope() *rope {
	if v.InPieces() {
		return (*rope)(v.ref)
	}
	return v.flat().rope()
}

// start is the offset of a long string's window.
func (v Value) start() int { return int(v.n >> 32) }

// Size is the length of Raw, which it does not call.
func (v Value) Size() int {
	if v.ref == nil || v.kind == Decimal {
		return len(v.s)
	}
	return int(uint32(v.n))
}

// Raw is the text of a CHARACTER, the bytes of a BLOB, or the digits of a BIT. It is empty for all others.
// It may copy them all, so it is for work that reads them all.
func (v Value) Raw() string {
	if v.ref == nil {
		return v.s
	}
	return v.longRaw()
}

func (v Value) longRaw() string { return v.read(0, v.Size()) }

// read is Raw()[from:to], and copies no more than that.
func (v Value) read(from, to int) string {
	if v.ref == nil || !v.InPieces() {
		return v.s[from:to]
	}
	return v.rope().read(v.start()+from, v.start()+to)
}

// appendRaw appends Raw()[from:to].
func (v Value) appendRaw(dst []byte, from, to int) []byte {
	if !v.InPieces() {
		return append(dst, v.s[from:to]...)
	}
	v.rope().each(v.start()+from, v.start()+to, func(piece string) { dst = append(dst, piece...) })
	return dst
}

// Slice is the part of a string between two offsets in bytes.
func (v Value) Slice(from, to int) Value {
	if v.ref == nil {
		return Value{kind: v.kind, s: v.s[from:to]}
	}
	if to-from <= maxLeaf {
		return Value{kind: v.kind, s: v.read(from, to)}
	}
	if !v.InPieces() {
		v.s = v.s[from:to]
	}
	v.n = int64(v.start()+from)<<32 | int64(to-from)
	return v
}

// Added is about the bytes of memory that it took to make the value from the source, which may be any other value.
// That is its Size, unless it is a long string that was cut from the source or joined to it.
func (v Value) Added(source Value) int {
	if v.ref == nil || v.kind == Decimal || v.s != "" && v.ref != source.ref {
		return len(v.s)
	}
	return maxLeaf + max(0, v.Size()-source.Size())
}

// hasByteLength reports whether positions in a long string count bytes, as they do in ASCII.
func (v Value) hasByteLength() bool {
	switch {
	case v.kind != Character:
		return true
	case v.InPieces():
		return v.rope().chars == v.rope().size
	}
	return v.flat().length() == len(v.flat().text)
}

// Length is the number of characters, bytes or bits in a string.
func (v Value) Length() int {
	switch {
	case v.ref == nil && v.kind == Character:
		return countChars(v.s)
	case v.hasByteLength():
		return v.Size()
	case !v.InPieces() && len(v.s) == len(v.flat().text):
		return v.flat().length()
	}
	r := v.rope()
	return r.charsBefore(v.start()+v.Size()) - r.charsBefore(v.start())
}

// nearEnd is how many characters at either end of a long text are found without looking at the rest of it.
const nearEnd = maxLeaf / utf8.UTFMax

// shortOffset is the number of bytes that the first n characters, bytes or bits of s take, as far as it has them.
func shortOffset(kind Kind, s string, n int) int {
	if kind != Character || n <= 0 || n >= len(s) {
		return max(0, min(n, len(s)))
	}
	return skipChars(s, n)
}

// offset is shortOffset for a long string.
func (v Value) offset(n int) int {
	size := v.Size()
	switch {
	case n <= 0:
		return 0
	case n >= size:
		return size
	case v.kind == Character && n <= nearEnd:
		return skipChars(v.read(0, min(size, n*utf8.UTFMax)), n)
	case v.hasByteLength():
		return n
	}
	r := v.rope()
	return min(size, r.skipChars(r.charsBefore(v.start())+n)-v.start())
}

// Head is the first n characters, bytes or bits of a string, as far as it has them.
func (v Value) Head(n int) Value {
	if v.ref == nil {
		return Value{kind: v.kind, s: v.s[:shortOffset(v.kind, v.s, n)]}
	}
	return v.Slice(0, v.offset(n))
}

// Skip is what follows the Head.
func (v Value) Skip(n int) Value {
	if v.ref == nil {
		return Value{kind: v.kind, s: v.s[shortOffset(v.kind, v.s, n):]}
	}
	return v.Slice(v.offset(n), v.Size())
}

// Tail is the last n characters, bytes or bits of a string, as far as it has them.
func (v Value) Tail(n int) Value {
	size := v.Size()
	if n >= size {
		return v
	}
	n = max(n, 0)
	if v.kind != Character || n > nearEnd {
		return v.Skip(v.Length() - n)
	}
	end := v.read(max(0, size-n*utf8.UTFMax), size)
	start := len(end)
	for n > 0 && start > 0 {
		start--
		if utf8.RuneStart(end[start]) {
			n--
		}
	}
	return Value{kind: v.kind, s: end[start:]}
}

// concatLong joins two strings of one kind that are long together.
func concatLong(a, b Value) Value {
	switch {
	case a.Size() == 0:
		return b
	case b.Size() == 0:
		return a
	}
	var left, right ropeParts
	if a.isLong() {
		left = a.parts()
	} else {
		left.first = newRope(a.s)
	}
	if b.isLong() {
		right = b.parts()
	} else {
		right.last = newRope(b.s)
	}
	return fromRope(a.kind, left.followedBy(right).whole())
}

func (v Value) parts() ropeParts { return v.rope().parts(v.start(), v.start()+v.Size()) }

// Private is an equal value that does not keep alive a larger string from which it was cut, such as a whole message.
// It copies only what has not been copied before.
func (v Value) Private() Value {
	switch {
	case !v.isLong():
		v.s = strings.Clone(v.s)
	case v.InPieces() && v.Size() == v.rope().size:
	case v.InPieces() || len(v.s) < len(v.flat().text):
		v = fromRope(v.kind, v.parts().whole())
	case !v.flat().private:
		v = newString(v.kind, strings.Clone(v.s))
		v.flat().private = true
	}
	return v
}
