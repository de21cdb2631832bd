package expression

import (
	"fmt"
	"math"
	"strings"

	"github.com/integrationserver/integrationserver/internal/memory"
)

// An implementation must not keep args, which belongs to the VM.
type implementation func(s *Scope, args []any) (any, error)

type function struct {
	least, most int // arguments
	call        implementation
}

const many = math.MaxInt

func (f function) arity() string {
	switch {
	case f.most == many:
		return fmt.Sprintf("%d or more arguments", f.least)
	case f.least != f.most:
		return fmt.Sprintf("%d to %d arguments", f.least, f.most)
	case f.least == 1:
		return "1 argument"
	}
	return fmt.Sprintf("%d arguments", f.least)
}

// functions returns every function that takes no predicate.
func functions() map[string]function {
	return map[string]function{
		"int":        {1, 1, onValue(toInt)},
		"decimal":    {1, 1, onValue(toDecimal)},
		"float":      {1, 1, onValue(toFloat)},
		"string":     {1, 1, writing(onValue(toString))},
		"list":       {1, 1, toList},
		"type":       {1, 1, typeOf},
		"toJSON":     {1, 1, writing(toJSON)},
		"fromJSON":   {1, 1, onText(fromJSON)},
		"toBase64":   {1, 1, building(onValue(toBase64))},
		"fromBase64": {1, 1, building(onText(fromBase64))},

		"uuid":   {0, 0, newUUID},
		"sha256": {1, 2, sha256Of},
		"hmac":   {2, 3, hmacOf},

		"abs":    {1, 1, onValue(abs)},
		"ceil":   {1, 1, onValue(ceil)},
		"floor":  {1, 1, onValue(floor)},
		"round":  {1, 2, round},
		"min":    {1, many, onNumbers(extreme(-1))},
		"max":    {1, many, onNumbers(extreme(+1))},
		"mean":   {1, many, onNumbers(mean)},
		"median": {1, many, onNumbers(median)},
		"bitand": {2, 2, bitwise(func(x, y int64) int64 { return x & y })},
		"bitor":  {2, 2, bitwise(func(x, y int64) int64 { return x | y })},
		"bitxor": {2, 2, bitwise(func(x, y int64) int64 { return x ^ y })},

		"upper":       {1, 1, building(onText(convertText(strings.ToUpper)))},
		"lower":       {1, 1, building(onText(convertText(strings.ToLower)))},
		"trim":        {1, 2, trim},
		"trimPrefix":  {2, 2, onTwoTexts(strings.TrimPrefix)},
		"trimSuffix":  {2, 2, onTwoTexts(strings.TrimSuffix)},
		"hasPrefix":   {2, 2, onBoth(textTest(strings.HasPrefix))},
		"hasSuffix":   {2, 2, onBoth(textTest(strings.HasSuffix))},
		"indexOf":     {2, 2, onTwoTexts(position(strings.Index))},
		"lastIndexOf": {2, 2, onTwoTexts(position(strings.LastIndex))},
		"split":       {2, 3, onText(splitter(strings.SplitN))},
		"splitAfter":  {2, 3, onText(splitter(strings.SplitAfterN))},
		"replace":     {3, 4, onText(replace)},
		"repeat":      {2, 2, onText(repeat)},
		"padLeft":     {2, 3, padLeft},
		"padRight":    {2, 3, padRight},
		"join":        {1, 2, writing(onList(join))},

		"len":     {1, 1, length},
		"get":     {2, 2, onBoth(member)},
		"first":   {1, 1, onList(first)},
		"last":    {1, 1, onList(last)},
		"take":    {2, 2, onList(take)},
		"reverse": {1, 1, building(onList(reverse))},
		"sort":    {1, 2, building(onList(sortItems))},
		"uniq":    {1, 1, building(onList(uniq))},
		"concat":  {1, many, concat},
		"flatten": {1, 1, onList(flatten)},

		"keys":      {1, 1, building(onFields(fieldKey))},
		"values":    {1, 1, building(onFields(fieldValue))},
		"toPairs":   {1, 1, building(onFields(fieldPair))},
		"fromPairs": {1, 1, building(onList(fromPairs))},
		"merge":     {1, many, building(merge)},
		"without":   {2, many, building(without)},

		"now":           {0, 0, now},
		"date":          {1, 3, date},
		"fromUnix":      {1, 1, onValue(fromEpoch(1))},
		"fromUnixMilli": {1, 1, onValue(fromEpoch(1000))},
		"duration":      {1, 1, onText(duration)},
		"timezone":      {1, 1, onText(timezone)},
	}
}

// building charges the budget for the result of fn.
func building(fn implementation) implementation {
	return func(s *Scope, args []any) (any, error) {
		value, err := fn(s, args)
		if err != nil {
			return nil, err
		}
		return value, s.spendOn(value)
	}
}

// writing charges the budget before fn writes its first argument as text. A small value can name one large part many
// times over.
func writing(fn implementation) implementation {
	return func(s *Scope, args []any) (any, error) {
		if err := s.spend(memory.OfText(args[0], maxBytes+1), 1); err != nil {
			return nil, err
		}
		return fn(s, args)
	}
}

// onValue adapts a function of one value. Null gives null.
func onValue(fn func(value any) (any, error)) implementation {
	return func(_ *Scope, args []any) (any, error) {
		if args[0] == nil {
			return nil, nil
		}
		return fn(args[0])
	}
}

func onBoth(fn func(a, b any) (any, error)) implementation {
	return func(_ *Scope, args []any) (any, error) { return fn(args[0], args[1]) }
}

// onText adapts a function whose first argument is text. Any null gives null.
func onText(fn func(s *Scope, text string, rest []any) (any, error)) implementation {
	return func(s *Scope, args []any) (any, error) {
		if hasNull(args) {
			return nil, nil
		}
		text, err := asText(args[0])
		if err != nil {
			return nil, err
		}
		return fn(s, text, args[1:])
	}
}

// onList adapts a function whose first argument is a list.
func onList(fn func(s *Scope, items, rest []any) (any, error)) implementation {
	return func(s *Scope, args []any) (any, error) {
		items, err := asList(args[0])
		if err != nil {
			return nil, err
		}
		return fn(s, items, args[1:])
	}
}

func hasNull(values []any) bool {
	for _, value := range values {
		if value == nil {
			return true
		}
	}
	return false
}
