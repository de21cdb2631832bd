package database

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const (
	// valueOverhead is no less than any protocol's framing of one value.
	valueOverhead = 16
	// keptArgs is the largest buffer of values that stays with a connection.
	keptArgs = 1 << 14
	// maxExponent is the largest exponent that is written out in zeros.
	maxExponent = 400
)

// bind converts a message value to one that the driver is sure to take, so that
// any later error without a code is the connection's.
func bind(d converting, value any) (any, error) {
	switch v := value.(type) {
	case nil, string, int64, bool:
		return value, nil
	case message.Number:
		digits := plainDigits(string(v))
		if !strings.Contains(digits, ".") {
			if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
				return n, nil
			}
		}
		return d.fraction(digits), nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, fmt.Errorf("%v is not a number that can be stored", v)
		}
		return value, nil
	case []byte:
		if v == nil {
			return []byte{}, nil // the drivers would store NULL
		}
		return value, nil
	case time.Time:
		v = v.UTC().Truncate(time.Microsecond)
		if v.Year() < 1 || v.Year() > 9999 {
			return nil, errors.New("the time is outside the years 1 to 9999")
		}
		return d.timestamp(v), nil
	case []any, *message.Object:
		text, err := message.AppendJSON(nil, value)
		return string(text), err
	}
	return nil, fmt.Errorf("a Go %T is not a message value", value)
}

// plainDigits writes a number without an exponent, and a whole number without a
// point, as integer columns need it.
func plainDigits(number string) string {
	if e := strings.IndexAny(number, "eE"); e >= 0 {
		exponent, err := strconv.Atoi(number[e+1:])
		if err != nil || exponent > maxExponent || exponent < -maxExponent {
			return number
		}
		number = shiftPoint(number[:e], exponent)
	}
	if whole, fraction, _ := strings.Cut(number, "."); strings.Trim(fraction, "0") == "" {
		return whole
	}
	return number
}

func shiftPoint(number string, places int) string {
	unsigned := strings.TrimPrefix(number, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	digits, point := whole+fraction, len(whole)+places
	if point < 1 {
		digits, point = strings.Repeat("0", 1-point)+digits, 1
	}
	digits += strings.Repeat("0", max(0, point-len(digits)))
	whole = strings.TrimLeft(digits[:point-1], "0") + digits[point-1:point]
	return number[:len(number)-len(unsigned)] + whole + "." + digits[point:]
}

// bindStatement returns the request that runs st with the values of its Params.
func (s *Session) bindStatement(st *Statement, values []any) (request, error) {
	f := st.forms[s.source.Product()]
	if f.err != nil {
		return request{}, s.source.mark(failure.Environment, f.err)
	}
	if len(values) != len(st.params) {
		return request{}, s.source.mark(failure.Environment, fmt.Errorf("the statement takes %d values, not %d", len(st.params), len(values)))
	}
	f, values, names, err := f.spread(s.source.Product(), values, st.params)
	if err != nil {
		return request{}, s.source.mark(failure.Own, err)
	}
	r := request{text: f.text, args: s.takeArgs(len(f.slots)), user: true}
	for i, slot := range f.slots {
		r.args[i], err = bind(s.source.dialect, values[slot])
		if err != nil {
			return request{}, s.source.mark(failure.Own, fmt.Errorf("parameter :%s: %w", names[slot], err))
		}
	}
	if s.source.Product() == MySQL {
		r.text = castDecimals(f, values, r.args)
	}
	_, err = s.measure(r.args)
	return r, err
}

// measure returns the size of bound values. It refuses what is too large to
// send, since MySQL would answer by closing the connection.
func (s *Session) measure(args []any) (int, error) {
	size := valueOverhead * len(args)
	for _, arg := range args {
		switch v := arg.(type) {
		case string:
			size += len(v)
		case []byte:
			size += len(v)
		}
	}
	if size > s.backend.maxBytes {
		return 0, s.source.mark(failure.Own, fmt.Errorf("the values take %d bytes, and the database accepts %d in one statement", size, s.backend.maxBytes))
	}
	return size, nil
}

// takeArgs returns the connection's buffer, sized for n values.
func (s *Session) takeArgs(n int) []any {
	b := s.backend
	if cap(b.args) < n {
		b.args = make([]any, n)
	}
	b.args = b.args[:n]
	return b.args
}

// clearArgs keeps an idle connection from holding on to a message's values.
func (s *Session) clearArgs() {
	if s.conn == nil {
		return
	}
	b := s.backend
	clear(b.args)
	if b.args = b.args[:0]; cap(b.args) > keptArgs {
		b.args = nil
	}
}
