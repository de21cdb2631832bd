package value

import (
	"encoding/binary"
	"strings"

	"github.com/integrationserver/integrationserver/internal/charset"
)

// CastOptions are the clauses of a CAST. Each is NULL where it is not given.
type CastOptions struct{ CCSID, Encoding, Format Value }

// Cast is CAST(v AS to ...). A clause that has no meaning for the two types has no effect, as in ACE.
func Cast(v Value, to Type, options CastOptions, c *Clock) (Value, error) {
	from := v.kind
	switch {
	case from == Null:
		return v, nil
	case !options.Format.IsNull() && (from.isString() && formattable(to.Kind) || to.Kind.isString() && formattable(from)):
		return castWithFormat(v, to, options, c)
	case options.CCSID.IsNull() && options.Encoding.IsNull():
		return Coerce(v, to, c)
	}
	ccsid, err := clause("CCSID", options.CCSID)
	if err != nil {
		return Value{}, err
	}
	encoding, err := clause("ENCODING", options.Encoding)
	if err != nil {
		return Value{}, err
	}
	return castEncoded(v, to, ccsid, encoding, c)
}

func clause(name string, v Value) (int64, error) {
	if v.kind != Null && v.kind != Character && !v.kind.isNumber() {
		return 0, WrongType(name, v)
	}
	v, err := Coerce(v, Type{Kind: Integer}, nil)
	return v.n, err
}

// Coerce is a cast without clauses, which is also that of an assignment or an argument.
func Coerce(v Value, to Type, c *Clock) (Value, error) {
	if v.kind == Null || v.kind == to.Kind && to.Precision == 0 && to.Qualifier == v.qualifier {
		return v, nil
	}
	switch from := v.kind; {
	case to.Kind == Null:
	case to.Kind == Character:
		if from == Blob && 2*v.Size()+3 > MaxLength || from == Bit && v.Size()+3 > MaxLength {
			return Value{}, tooLong()
		}
		return Text(v.String()), nil
	case from == Character:
		return parse(v.Raw(), to, c)
	case from.isNumber() && to.Kind.isNumber():
		return castNumber(v, to)
	case from.isMoment() && to.Kind.isMoment():
		return castMoment(v, to.Kind, c)
	case from == Interval && to.Kind.isNumber(), to.Kind == Interval:
		return castInterval(v, to)
	case (from == Integer || from.isString()) && (to.Kind == Integer || to.Kind.isString()):
		return castBinary(v, to.Kind, binary.BigEndian)
	}
	return Value{}, noCast(v, to)
}

func formattable(k Kind) bool { return k.isNumber() || k.isMoment() }

// castWithFormat goes by way of text, which a BLOB or a BIT holds in a code page.
func castWithFormat(v Value, to Type, options CastOptions, c *Clock) (Value, error) {
	if options.Format.kind != Character {
		return Value{}, WrongType("FORMAT", options.Format)
	}
	page := CastOptions{CCSID: options.CCSID, Encoding: options.Encoding}
	if page.CCSID.IsNull() {
		page.CCSID = Int(charset.UTF8CCSID)
	}
	if v.kind.isString() {
		text, err := Cast(v, Type{Kind: Character}, page, c)
		if err != nil {
			return Value{}, err
		}
		return applyPattern(text, to, options.Format.Raw(), c)
	}
	text, err := applyPattern(v, Type{Kind: Character}, options.Format.Raw(), c)
	if err != nil {
		return Value{}, err
	}
	return Cast(text, to, page, c)
}

// applyPattern casts a number, a date or a time to CHARACTER, or back.
func applyPattern(v Value, to Type, pattern string, c *Clock) (Value, error) {
	if v.kind.isNumber() || to.Kind.isNumber() {
		p, err := compileNumberPattern(pattern)
		switch {
		case err != nil:
			return Value{}, err
		case to.Kind == Character:
			return p.format(v)
		}
		return p.parse(v.Raw(), to)
	}
	p, err := compileDatePattern(pattern)
	switch {
	case err != nil:
		return Value{}, err
	case to.Kind == Character:
		return Text(p.format(v, c)), nil
	}
	result, err := p.parse(v.Raw(), to.Kind, c)
	if err != nil {
		return Value{}, badText(v.Raw(), to, "with the FORMAT "+quote(pattern)+", "+err.Error())
	}
	return result, nil
}

// maxPattern is the most bytes in a FORMAT.
const maxPattern = 1000

func badPattern(pattern, why string) error {
	return Errorf(stateOther, numberCast, "the FORMAT %s is not valid: %s", quote(pattern), why)
}

// CheckFormat finds the faults in the FORMAT of a cast to that kind. A cast to CHARACTER may have either sort of pattern.
func CheckFormat(pattern string, kind Kind) error {
	_, asNumber := compileNumberPattern(pattern)
	_, asDate := compileDatePattern(pattern)
	switch {
	case kind.isNumber():
		return asNumber
	case kind.isMoment():
		return asDate
	case !kind.isString() || asNumber == nil || asDate == nil:
		return nil
	case strings.ContainsAny(pattern, "#0"):
		return asNumber
	}
	return asDate
}

// takeQuoted reads the rest of a pattern's quoted text, after the opening quote. Two quotes stand for one, also on their own.
func (s *scanner) takeQuoted() (string, bool) {
	if s.take("'") {
		return "'", true
	}
	var text string
	for {
		part, rest, closed := strings.Cut(s.rest, "'")
		text, s.rest = text+part, rest
		if !closed || !s.take("'") {
			return text, closed
		}
		text += "'"
	}
}
