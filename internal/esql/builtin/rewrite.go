package builtin

import (
	"strings"
	"unicode/utf8"

	"github.com/integrationserver/integrationserver/internal/esql/value"
)

type sides uint8

const (
	leading sides = 1 << iota
	trailing
)

func trim(at sides) body {
	return func(c call) (value.Value, error) {
		if err := c.alike(2); err != nil {
			return value.Value{}, err
		}
		s, kind := c.args[0], c.args[0].Kind()
		unwanted := padding(kind)
		if len(c.args) == 2 {
			unwanted = c.args[1].Raw()
		}
		trimStart := func(s string) string { return strings.TrimLeft(s, unwanted) }
		trimEnd := func(s string) string { return strings.TrimRight(s, unwanted) }
		if len(unwanted) != 1 || unwanted[0] >= utf8.RuneSelf {
			set := pair(kind, unwanted, "")
			trimStart = func(s string) string { return trimAny(kind, s, set, leading) }
			trimEnd = func(s string) string { return trimAny(kind, s, set, trailing) }
		}
		if at&leading != 0 {
			s = s.TrimStart(trimStart)
		}
		if at&trailing != 0 {
			s = s.TrimEnd(trimEnd)
		}
		return c.bounded(s)
	}
}

func padding(kind value.Kind) string {
	switch kind {
	case value.Blob:
		return "\x00"
	case value.Bit:
		return "0"
	}
	return " "
}

// trimAny is strings.Trim for bytes as well as characters, and in linear time however many are unwanted.
func trimAny(kind value.Kind, s string, set map[rune]string, at sides) string {
	for at&leading != 0 && s != "" {
		r, size := first(kind, s)
		if _, in := set[r]; !in {
			break
		}
		s = s[size:]
	}
	for at&trailing != 0 && s != "" {
		r, size := last(kind, s)
		if _, in := set[r]; !in {
			break
		}
		s = s[:len(s)-size]
	}
	return s
}

// pair maps each character, byte or bit of from, at its first place, to what to has at that place, if anything.
func pair(kind value.Kind, from, to string) map[rune]string {
	pairs := map[rune]string{}
	for from != "" {
		r, size := first(kind, from)
		partner := to
		if to != "" {
			_, partnerSize := first(kind, to)
			partner = to[:partnerSize]
		}
		if _, seen := pairs[r]; !seen {
			pairs[r] = partner
		}
		from, to = from[size:], to[len(partner):]
	}
	return pairs
}

// first is the character, byte or bit that s starts with, and its size.
func first(kind value.Kind, s string) (rune, int) {
	if kind == value.Character {
		return utf8.DecodeRuneInString(s)
	}
	return rune(s[0]), 1
}

// last is the character, byte or bit that s ends with, and its size.
func last(kind value.Kind, s string) (rune, int) {
	if kind == value.Character {
		return utf8.DecodeLastRuneInString(s)
	}
	return rune(s[len(s)-1]), 1
}

func recase(change func(rune) rune) body {
	return func(c call) (value.Value, error) {
		if c.args[0].Kind() != value.Character {
			return value.Value{}, c.wrongType()
		}
		return c.result(strings.Map(change, c.args[0].Raw()))
	}
}

// replacement is the third argument, which is empty if it was left out.
func (c call) replacement() string {
	if len(c.args) < 3 {
		return ""
	}
	return c.args[2].Raw()
}

func replace(c call) (value.Value, error) {
	if err := c.alike(3); err != nil {
		return value.Value{}, err
	}
	s, from, to := c.args[0].Raw(), c.args[1].Raw(), c.replacement()
	if from == "" {
		return c.args[0], nil
	}
	if growth := len(to) - len(from); growth > 0 && strings.Count(s, from) > (value.MaxLength-len(s))/growth {
		return value.Value{}, c.tooLong()
	}
	return c.result(strings.ReplaceAll(s, from, to))
}

func translate(c call) (value.Value, error) {
	if err := c.alike(3); err != nil {
		return value.Value{}, err
	}
	kind, s := c.args[0].Kind(), c.args[0].Raw()
	pairs := pair(kind, c.args[1].Raw(), c.replacement())
	var out strings.Builder
	out.Grow(len(s))
	for s != "" && out.Len() <= value.MaxLength {
		r, size := first(kind, s)
		partner, changed := pairs[r]
		if !changed {
			partner = s[:size]
		}
		out.WriteString(partner)
		s = s[size:]
	}
	return c.result(out.String())
}

func replicate(c call) (value.Value, error) {
	if err := c.alike(1); err != nil {
		return value.Value{}, err
	}
	s, err := c.repeated(c.args[0].Raw(), 1)
	if err != nil {
		return value.Value{}, err
	}
	return c.result(s)
}

func space(c call) (value.Value, error) {
	s, err := c.repeated(" ", 0)
	return value.Text(s), err
}

// mostCopies is ACE's limit too.
const mostCopies = 32 << 20

// repeated is s as many times as argument i says.
func (c call) repeated(s string, i int) (string, error) {
	n, err := c.integer(i)
	switch {
	case err != nil || n <= 0:
		return "", err
	case n > mostCopies:
		return "", c.invalid("makes at most %d copies, not %d", mostCopies, n)
	case n*int64(len(s)) > value.MaxLength:
		return "", c.tooLong()
	}
	return strings.Repeat(s, int(n)), nil
}
