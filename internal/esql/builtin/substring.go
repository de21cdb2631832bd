package builtin

import "github.com/integrationserver/integrationserver/internal/esql/value"

func length(c call) (value.Value, error) {
	if err := c.alike(1); err != nil {
		return value.Value{}, err
	}
	return value.Int(int64(c.args[0].Length())), nil
}

func matching(test func(s, part value.Value) bool) body {
	return func(c call) (value.Value, error) {
		if err := c.alike(2); err != nil {
			return value.Value{}, err
		}
		return value.Bool(test(c.args[0], c.args[1])), nil
	}
}

func position(c call) (value.Value, error) {
	if err := c.alike(2); err != nil {
		return value.Value{}, err
	}
	from, err := c.count(2, 1)
	if err != nil {
		return value.Value{}, err
	}
	repeat, err := c.count(3, 1)
	if err != nil {
		return value.Value{}, err
	}
	part, s, skip := c.args[0], c.args[1], max(from-1, 0)
	if part.Size() == 0 {
		return value.Int(1), nil
	}
	var at int
	if repeat < 0 {
		// A search backwards counts FROM from the end too.
		s = s.Slice(0, s.Size()-s.Tail(skip).Size())
		at, skip = nthLastIndex(s, part, -repeat), 0
	} else {
		s = s.Skip(skip)
		at = nthIndex(s, part, repeat)
	}
	if at < 0 {
		return value.Int(0), nil
	}
	return value.Int(int64(skip + s.Slice(0, at).Length() + 1)), nil
}

func nthIndex(s, part value.Value, n int) int {
	at := -1
	for next := 0; n > 0; n-- {
		i := s.Slice(next, s.Size()).Index(part)
		if i < 0 {
			return -1
		}
		at = next + i
		next = at + part.Size()
	}
	return at
}

func nthLastIndex(s, part value.Value, n int) int {
	at := s.Size()
	for ; n > 0 && at >= 0; n-- {
		at = s.Slice(0, at).LastIndex(part)
	}
	return at
}

func left(c call) (value.Value, error)  { return end(c, value.Value.Head) }
func right(c call) (value.Value, error) { return end(c, value.Value.Tail) }

func end(c call, take func(value.Value, int) value.Value) (value.Value, error) {
	if err := c.alike(1); err != nil {
		return value.Value{}, err
	}
	n, err := c.count(1, 0)
	if err != nil {
		return value.Value{}, err
	}
	return c.bounded(take(c.args[0], n))
}

// span is the FOR clause in argument i.
func (c call) span(i, otherwise int) (int, error) {
	n, err := c.count(i, otherwise)
	if err == nil && n < 0 {
		return 0, c.fail("S22011", "cannot take a negative length: FOR %d", n)
	}
	return n, err
}

func substringFrom(c call) (value.Value, error) {
	if err := c.alike(1); err != nil {
		return value.Value{}, err
	}
	from, err := c.count(1, 1)
	if err != nil {
		return value.Value{}, err
	}
	rest := c.args[0].Skip(from - 1)
	if len(c.args) == 2 {
		return c.bounded(rest)
	}
	n, err := c.span(2, 0)
	if err != nil {
		return value.Value{}, err
	}
	// The part of the range that lies before the string counts towards its length.
	return c.bounded(rest.Head(n + min(from-1, 0)))
}

func substringBefore(c call) (value.Value, error) {
	at, n, err := locate(c)
	if err != nil {
		return value.Value{}, err
	}
	return c.bounded(c.args[0].Slice(0, max(at, 0)).Tail(n))
}

func substringAfter(c call) (value.Value, error) {
	at, n, err := locate(c)
	if err != nil {
		return value.Value{}, err
	}
	if at < 0 {
		return c.result("")
	}
	source := c.args[0]
	return c.bounded(source.Slice(at+c.args[1].Size(), source.Size()).Head(n))
}

// locate gives the offset of the second argument in the first, or -1, and the FOR clause.
func locate(c call) (at, n int, err error) {
	if err := c.alike(2); err != nil {
		return 0, 0, err
	}
	n, err = c.span(2, farthest)
	return c.args[0].Index(c.args[1]), n, err
}

func overlay(c call) (value.Value, error) {
	if err := c.alike(2); err != nil {
		return value.Value{}, err
	}
	source, placed := c.args[0], c.args[1]
	from, err := c.count(2, 1)
	if err != nil {
		return value.Value{}, err
	}
	if from < 1 {
		return value.Value{}, c.fail("S22011", "cannot start before the string: FROM %d", from)
	}
	n, err := c.span(3, placed.Length())
	if err != nil {
		return value.Value{}, err
	}
	before, after := source.Head(from-1), source.Skip(from-1+n)
	if before.Size()+placed.Size()+after.Size() > value.MaxLength {
		return value.Value{}, c.tooLong()
	}
	start, err := value.Concat(before, placed, &c.env.Clock)
	if err != nil {
		return value.Value{}, err
	}
	return value.Concat(start, after, &c.env.Clock)
}
