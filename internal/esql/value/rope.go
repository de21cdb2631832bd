package value

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode/utf8"
)

// maxLeaf is the most bytes that an operation on strings copies or scans without need. A string of up to this size
// is short, and is a plain Go string. A longer one is cut into leaves of up to this size when it is joined to another.
const maxLeaf = 512

// rope is a string as an immutable binary tree, whose leaves hold the bytes in order. Cutting, joining and finding a
// position take logarithmic time, and the results share most of their nodes with the operands. Nil is the empty rope.
//
// The tree is kept balanced as an AVL tree is, except that the first and the last leaf may hang directly from the top.
// Adding a little to either end then replaces only that leaf.
type rope struct {
	left, right *rope
	// text is empty unless this is a leaf. It may begin or end within a character.
	text string
	// size counts bytes, and chars those of them that start a character in UTF-8.
	size, chars int
	// height is zero for a leaf.
	height int
}

func leaf(text string) *rope { return &rope{text: text, size: len(text), chars: countChars(text)} }

// pair puts two ropes side by side, whatever their heights.
func pair(left, right *rope) *rope {
	if left == nil {
		return right
	}
	if right == nil {
		return left
	}
	return &rope{
		left: left, right: right,
		size: left.size + right.size, chars: left.chars + right.chars, height: max(left.height, right.height) + 1,
	}
}

// newRope copies the text, so that a rope never keeps alive the message from which a part of it was cut.
func newRope(text string) *rope {
	leaves := (len(text) + maxLeaf - 1) / maxLeaf
	if leaves <= 1 {
		return leaf(strings.Clone(text))
	}
	middle := leaves / 2 * maxLeaf
	return pair(newRope(text[:middle]), newRope(text[middle:]))
}

// join makes one balanced rope of two. It merges a leaf with its neighbour where both fit in one.
func join(left, right *rope) *rope {
	switch {
	case left == nil || right == nil:
		return pair(left, right)
	case fitInOneLeaf(left, right):
		return &rope{text: left.text + right.text, size: left.size + right.size, chars: left.chars + right.chars}
	case left.height > right.height+1 || left.height > 0 && right.height == 0:
		return balance(left.left, join(left.right, right))
	case right.height > left.height+1 || right.height > 0 && left.height == 0:
		return balance(join(left, right.left), right.right)
	}
	return pair(left, right)
}

func fitInOneLeaf(left, right *rope) bool {
	return left.height == 0 && right.height == 0 && left.size+right.size <= maxLeaf
}

// balance pairs two balanced ropes whose heights differ by two at most, with a rotation if they differ by that much.
func balance(left, right *rope) *rope {
	switch {
	case left.height > right.height+1 && left.left.height >= left.right.height:
		return pair(left.left, pair(left.right, right))
	case left.height > right.height+1:
		return pair(pair(left.left, left.right.left), pair(left.right.right, right))
	case right.height > left.height+1 && right.right.height >= right.left.height:
		return pair(pair(left, right.left), right.right)
	case right.height > left.height+1:
		return pair(pair(left, right.left.left), pair(right.left.right, right.right))
	}
	return pair(left, right)
}

// slice is the bytes between two offsets, which may lie beyond either end.
func (r *rope) slice(from, to int) *rope {
	from, to = max(from, 0), min(to, r.size)
	switch {
	case from >= to:
		return nil
	case to-from == r.size:
		return r
	case r.height == 0:
		return leaf(r.text[from:to])
	}
	return join(r.left.slice(from, to), r.right.slice(from-r.left.size, to-r.left.size))
}

// leafAt finds the leaf that holds the byte at an offset, and how many bytes and characters come before that leaf.
func (r *rope) leafAt(offset int) (found *rope, bytes, chars int) {
	for r.height > 0 {
		if offset-bytes < r.left.size {
			r = r.left
			continue
		}
		bytes, chars = bytes+r.left.size, chars+r.left.chars
		r = r.right
	}
	return r, bytes, chars
}

// charsBefore counts the characters that start before an offset.
func (r *rope) charsBefore(offset int) int {
	if offset == r.size {
		return r.chars
	}
	found, bytes, chars := r.leafAt(offset)
	return chars + countChars(found.text[:offset-bytes])
}

// skipChars is the offset after n characters, or the size if there are no more.
func (r *rope) skipChars(n int) int {
	offset := 0
	for r.height > 0 {
		if n < r.left.chars {
			r = r.left
			continue
		}
		offset, n = offset+r.left.size, n-r.left.chars
		r = r.right
	}
	return offset + skipChars(r.text, n)
}

// each passes on, in order, the pieces of text between two offsets.
func (r *rope) each(from, to int, use func(string)) {
	from, to = max(from, 0), min(to, r.size)
	switch {
	case from >= to:
	case r.height == 0:
		use(r.text[from:to])
	default:
		r.left.each(from, to, use)
		r.right.each(from-r.left.size, to-r.left.size, use)
	}
}

// read is the bytes between two offsets. They are copied unless one leaf has them all.
func (r *rope) read(from, to int) string {
	first, start, _ := r.leafAt(from)
	if to-start <= first.size {
		return first.text[from-start : to-start]
	}
	var text strings.Builder
	text.Grow(to - from)
	r.each(from, to, func(piece string) { text.WriteString(piece) })
	return text.String()
}

// ropeParts is a string taken apart for joining: its first leaf, a balanced middle and its last leaf. Any may be nil.
type ropeParts struct{ first, middle, last *rope }

// parts takes apart the bytes between two offsets, which are more than one leaf can hold.
func (r *rope) parts(from, to int) ropeParts {
	first, firstStart, _ := r.leafAt(from)
	last, lastStart, _ := r.leafAt(to - 1)
	return ropeParts{
		first:  first.slice(from-firstStart, first.size),
		middle: r.slice(firstStart+first.size, lastStart),
		last:   last.slice(0, to-lastStart),
	}
}

// followedBy joins two strings. A short one has only its outer leaf: the first on the left, and the last on the right.
func (a ropeParts) followedBy(b ropeParts) ropeParts {
	switch {
	case a.last != nil && b.first == nil && fitInOneLeaf(a.last, b.last):
		return ropeParts{a.first, a.middle, join(a.last, b.last)}
	case a.last == nil && b.first != nil && fitInOneLeaf(a.first, b.first):
		return ropeParts{join(a.first, b.first), b.middle, b.last}
	}
	return ropeParts{a.first, join(join(join(a.middle, a.last), b.first), b.middle), b.last}
}

func (a ropeParts) whole() *rope { return pair(pair(a.first, a.middle), a.last) }

// wordSize is how many bytes charsInWord looks at.
const wordSize = 8

// charsInWord counts the bytes at the start of s that do not continue a character, as those of the form 10xxxxxx do.
func charsInWord(s string) int {
	word := binary.LittleEndian.Uint64([]byte(s[:wordSize]))
	return wordSize - bits.OnesCount64(word&^(word<<1)&0x8080808080808080)
}

// countChars counts the bytes that start a character, so the counts of the pieces of a text add up however it is cut.
func countChars(s string) int {
	n := 0
	for ; len(s) >= wordSize; s = s[wordSize:] {
		n += charsInWord(s)
	}
	for i := range len(s) {
		if utf8.RuneStart(s[i]) {
			n++
		}
	}
	return n
}

// skipChars is the offset of the character that has n others before it, or len(s) if there is none.
func skipChars(s string, n int) int {
	i := 0
	for ; n >= wordSize && i+wordSize <= len(s); i += wordSize {
		n -= charsInWord(s[i:])
	}
	for ; i < len(s); i++ {
		if !utf8.RuneStart(s[i]) {
			continue
		}
		if n == 0 {
			break
		}
		n--
	}
	return i
}
