package expression

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/integrationserver/integrationserver/pkg/message"
)

// textTest returns an operator such as contains, which is false beside a null.
func textTest(holds func(text, part string) bool) func(a, b any) (any, error) {
	return func(a, b any) (any, error) {
		if a == nil || b == nil {
			return false, nil
		}
		text, part, err := asTexts(a, b)
		return holds(text, part), err
	}
}

func asTexts(a, b any) (x, y string, err error) {
	if x, err = asText(a); err != nil {
		return "", "", err
	}
	y, err = asText(b)
	return x, y, err
}

func matches(value, pattern any) (any, error) {
	if pattern == nil {
		return false, nil
	}
	matcher, err := newMatcher(pattern)
	if err != nil {
		return nil, err
	}
	return matcher(value)
}

func newMatcher(pattern any) (func(value any) (any, error), error) {
	source, err := asText(pattern)
	if err != nil {
		return nil, err
	}
	compiled, err := regexp.Compile(source)
	if err != nil {
		cause := strings.TrimPrefix(err.Error(), "error parsing regexp: ")
		return nil, fmt.Errorf("bad pattern %s: %s", quote(source), shorten(cause, 2*shownLength))
	}
	return func(value any) (any, error) {
		if value == nil {
			return false, nil
		}
		text, err := asText(value)
		return compiled.MatchString(text), err
	}, nil
}

func convertText(fn func(string) string) func(*Scope, string, []any) (any, error) {
	return func(_ *Scope, text string, _ []any) (any, error) { return fn(text), nil }
}

func onTwoTexts[T any](fn func(a, b string) T) implementation {
	return onText(func(_ *Scope, text string, rest []any) (any, error) {
		other, err := asText(rest[0])
		return fn(text, other), err
	})
}

func trim(s *Scope, args []any) (any, error) {
	if len(args) == 1 {
		return onText(convertText(strings.TrimSpace))(s, args)
	}
	return onTwoTexts(strings.Trim)(s, args)
}

// position makes a search count characters, as len and slices do.
func position(search func(text, part string) int) func(text, part string) int64 {
	return func(text, part string) int64 {
		i := search(text, part)
		if i < 0 {
			return -1
		}
		return int64(utf8.RuneCountInString(text[:i]))
	}
}

// limited lowers a count to the optional argument, unless that is negative.
func limited(count int, optional []any) (int, error) {
	if len(optional) == 0 {
		return count, nil
	}
	limit, err := asInt(optional[0])
	if limit < 0 {
		return count, err
	}
	return min(count, limit), err
}

func splitter(split func(text, separator string, n int) []string) func(*Scope, string, []any) (any, error) {
	return func(s *Scope, text string, rest []any) (any, error) {
		separator, err := asText(rest[0])
		if err != nil {
			return nil, err
		}
		count, err := limited(strings.Count(text, separator)+1, rest[1:])
		if err != nil {
			return nil, err
		}
		if err := s.spend(count, 2*itemSize); err != nil {
			return nil, err
		}
		items := make([]any, 0, count)
		for _, part := range split(text, separator, count) {
			items = append(items, part)
		}
		return items, nil
	}
}

func replace(s *Scope, text string, rest []any) (any, error) {
	old, replacement, err := asTexts(rest[0], rest[1])
	if err != nil {
		return nil, err
	}
	count, err := limited(strings.Count(text, old), rest[2:])
	if err != nil {
		return nil, err
	}
	if err := s.spend(count, len(replacement)); err != nil {
		return nil, err
	}
	return strings.Replace(text, old, replacement, count), s.spend(len(text), 1)
}

func repeat(s *Scope, text string, rest []any) (any, error) {
	count, err := asCount(rest[0])
	if err != nil {
		return nil, err
	}
	if err := s.spend(count, len(text)); err != nil {
		return nil, err
	}
	return strings.Repeat(text, count), nil
}

// padLeft puts a number's zeros behind its sign.
func padLeft(s *Scope, args []any) (any, error) {
	if hasNull(args) {
		return nil, nil
	}
	text, fill, err := padding(s, args)
	if err != nil {
		return nil, err
	}
	if digits, negative := strings.CutPrefix(text, "-"); negative && isNumber(args[0]) && strings.HasPrefix(fill, "0") {
		return "-" + fill + digits, nil
	}
	return fill + text, nil
}

func padRight(s *Scope, args []any) (any, error) {
	if hasNull(args) {
		return nil, nil
	}
	text, fill, err := padding(s, args)
	if err != nil {
		return nil, err
	}
	return text + fill, nil
}

// padding gives a value as text, and what that lacks of a width in characters.
func padding(s *Scope, args []any) (text, fill string, err error) {
	if !isText(args[0]) && !isNumber(args[0]) {
		return "", "", expected("text or a number", args[0])
	}
	text, err = message.Text(args[0])
	if err != nil {
		return "", "", err
	}
	width, err := asCount(args[1])
	if err != nil {
		return "", "", err
	}
	character := " "
	if len(args) > 2 {
		character, _ = args[2].(string)
	}
	if utf8.RuneCountInString(character) != 1 {
		return "", "", errors.New("the padding must be a text of one character")
	}
	missing := max(0, width-utf8.RuneCountInString(text))
	if err := s.spend(missing, len(character)); err != nil {
		return "", "", err
	}
	return text, strings.Repeat(character, missing), s.spend(len(text), 1)
}

func join(s *Scope, items, rest []any) (_ any, err error) {
	var separator string
	if len(rest) > 0 {
		if separator, err = asText(rest[0]); err != nil {
			return nil, err
		}
	}
	parts := make([]string, len(items))
	for i, item := range items {
		if parts[i], err = message.Text(item); err != nil {
			return nil, err
		}
	}
	if err := s.spend(len(items), len(separator)); err != nil {
		return nil, err
	}
	return strings.Join(parts, separator), nil
}
