package value

import (
	"strings"
	"unicode/utf8"
)

// anyCharacter stands for an underscore in a piece of a pattern. UTF-8 never has this byte.
const anyCharacter = 0xFF

// Like reports whether the whole text fits a pattern, in which % is any text and _ any character. The escape may be empty.
func Like(text Value, pattern, escape string) (bool, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return false, Errorf(stateBadEscape, numberOperator, "the ESCAPE of LIKE must be one character, not %s", quote(escape))
	}
	pieces, err := likePieces(pattern, escape)
	if err != nil {
		return false, err
	}
	n, ok := likePrefix(text.read(0, min(text.Size(), likeReach(pieces[0]))), pieces[0])
	if !ok || len(pieces) == 1 {
		return ok && n == text.Size(), nil
	}
	text = text.Slice(n, text.Size())
	// Only a long piece with underscores, on a text that nearly fits it everywhere, uses this up.
	steps := 1<<24 + 16*int64(text.Size())
	for _, piece := range pieces[1 : len(pieces)-1] {
		if text, ok = likeAfter(text, piece, &steps); steps < 0 {
			return false, Errorf(stateOther, numberOperator, "the LIKE pattern %s takes too many steps on this text", quote(pattern))
		} else if !ok {
			return false, nil
		}
	}
	last := pieces[len(pieces)-1]
	_, ok = likePrefix(text.Tail(utf8.RuneCountInString(last)).Raw(), last)
	return ok, nil
}

// likePieces cuts a pattern at its percent signs.
func likePieces(pattern, escape string) ([]string, error) {
	var pieces []string
	var piece []byte
	for s := (scanner{pattern}); s.rest != ""; {
		switch {
		case escape != "" && s.take(escape):
			before := s.rest
			if !s.take("%") && !s.take("_") && !s.take(escape) {
				return nil, Errorf(stateBadEscape, numberOperator, "in the LIKE pattern %s, %s must be followed by %%, _ or itself", quote(pattern), quote(escape))
			}
			piece = append(piece, before[:len(before)-len(s.rest)]...)
		case s.take("%"):
			if len(piece) > 0 || len(pieces) == 0 {
				pieces, piece = append(pieces, string(piece)), piece[:0]
			}
		case s.take("_"):
			piece = append(piece, anyCharacter)
		default:
			piece, s.rest = append(piece, s.rest[0]), s.rest[1:]
		}
	}
	return append(pieces, string(piece)), nil
}

// likePrefix reports whether the text begins with the piece, and how many of its bytes fitted.
func likePrefix(text, piece string) (n int, ok bool) {
	for i := range len(piece) {
		switch {
		case n == len(text):
			return n, false
		case piece[i] == anyCharacter:
			_, size := utf8.DecodeRuneInString(text[n:])
			n += size
		case piece[i] == text[n]:
			n++
		default:
			return n, false
		}
	}
	return n, true
}

// likeAfter gives what follows the first place that fits the piece. No later place could leave more for the rest.
func likeAfter(text Value, piece string, steps *int64) (Value, bool) {
	size := text.Size()
	if strings.IndexByte(piece, anyCharacter) < 0 {
		at := text.Index(Text(piece))
		if at < 0 {
			return Value{}, false
		}
		return text.Slice(at+len(piece), size), true
	}
	step := firstBlock + likeReach(piece)
	for from := 0; from < size; from += step {
		block := text.read(from, min(size, from+step+likeReach(piece)))
		for start := range min(step, len(block)) {
			if !utf8.RuneStart(block[start]) {
				continue
			}
			n, ok := likePrefix(block[start:], piece)
			if ok {
				return text.Slice(from+start+n, size), true
			}
			*steps -= int64(n)
			if *steps < 0 {
				return Value{}, false
			}
		}
	}
	return Value{}, false
}

// likeReach is no less than the bytes that fit a piece.
func likeReach(piece string) int { return len(piece) * utf8.UTFMax }
