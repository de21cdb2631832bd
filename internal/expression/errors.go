package expression

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

var (
	errDivisionByZero  = errors.New("division by zero")
	errIntegerOverflow = errors.New("integer overflow: the result does not fit in 64 bits; use decimal() for larger numbers")
	errFloatOverflow   = errors.New("the result is not a finite float")
	errDecimalRange    = errors.New("decimal overflow: arithmetic is limited to 1,000 digits on each side of the point")
	errTooDeep         = errors.New("nesting is deeper than the limit of 1,000 levels")
	errTooMuchMemory   = errors.New("it builds more than the limit of 256 MiB of values")
	errTooManySteps    = errors.New("it loops over more than the limit of 100 million items")
)

// An expressionError is one line that quotes the expression.
type expressionError struct {
	source string
	cause  error
}

func (e *expressionError) Error() string {
	return fmt.Sprintf("expression `%s`: %s", oneLine(e.source, 120), oneLine(e.cause.Error(), 400))
}

func (e *expressionError) Unwrap() error { return e.cause }

// Summary leaves out the expression, and the values that the cause may quote.
func (e *expressionError) Summary() string {
	return cmp.Or(failure.Summary(e.cause), "a value is missing or is not as expected")
}

// attribute names the expression in an error, unless the error comes from a
// part of a template and names that part already.
func attribute(source string, err error) error {
	if _, named := errors.AsType[*expressionError](err); named {
		return err
	}
	return &expressionError{source, err}
}

func oneLine(s string, characters int) string {
	lines := strings.FieldsFunc(s, func(r rune) bool { return r == '\n' || r == '\r' })
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	line := strings.Join(lines, " ")
	short := shorten(line, characters)
	// The first few letters of a secret are too few to be masked, so a word that is cut there is left out.
	cut := strings.TrimSuffix(short, "...")
	if last := strings.LastIndexAny(cut, ` '":=/`); short != line && last >= 0 && len(cut)-last <= 8 {
		return cut[:last+1] + "..."
	}
	return short
}

func shorten(s string, characters int) string {
	for i := range s {
		if characters == 0 {
			return s[:i] + "..."
		}
		characters--
	}
	return s
}

// shownLength is how much of a value an error shows.
const shownLength = 40

func quote(s string) string { return strconv.Quote(shorten(s, shownLength)) }

// describe names a value for an error. It leaves out the contents of lists,
// objects and bytes.
func describe(value any) string {
	switch v := value.(type) {
	case string:
		return "the text " + quote(v)
	case bool:
		return strconv.FormatBool(v)
	case int64, float64, message.Number:
		return "the number " + shorten(fmt.Sprint(v), shownLength)
	}
	return message.TypeName(value)
}

func expected(what string, got any) error {
	return fmt.Errorf("expected %s, not %s", what, describe(got))
}

func expectedNumber(got any) error {
	if isText(got) {
		return fmt.Errorf("%w; %s", expected("a number", got), convertHint)
	}
	return expected("a number", got)
}

const convertHint = "convert the text with int() or decimal()"

// mismatch reports operands that do not go together, and how to mend the
// commonest cases.
func mismatch(verb string, a, b any) error {
	text := fmt.Sprintf("cannot %s %s and %s", verb, describe(a), describe(b))
	other := b
	if !isText(a) {
		if other = a; !isText(b) {
			return errors.New(text)
		}
	}
	switch {
	case isNumber(other) && verb == "add":
		text += "; " + convertHint + ", or the number with string()"
	case isNumber(other), isText(other):
		text += "; " + convertHint
	case isTime(other):
		text += "; convert the text with date() or duration()"
	case isBool(other):
		text += `; as text, write "true" and "false" in quotes`
	}
	return errors.New(text)
}
