// Package builtin is ESQL's scalar functions and predefined constants.
package builtin

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"unicode"

	"github.com/cockroachdb/apd/v3"

	"github.com/integrationserver/integrationserver/internal/esql/value"
)

// Env is what the functions keep during one pass through a node. It needs only its Clock to be set.
type Env struct {
	value.Clock
	// random is nil until RAND is given a seed.
	random *rand.Rand
}

// Function is one form of a built-in function.
type Function struct {
	// Min and Max are how many arguments it takes. Max is -1 for any number.
	Min, Max int
	// Bare is whether it may be written without parentheses, as CURRENT_DATE is.
	Bare bool
	// Call does not keep args.
	Call func(env *Env, args []value.Value) (value.Value, error)
}

// Lookup finds a function by its name in capitals and its form, as in syntax.Call. It is nil if there is none.
func Lookup(name, form string) *Function {
	b, ok := functions[name][form]
	if !ok {
		return nil
	}
	return &Function{Min: b.least, Max: b.most, Bare: b.bare, Call: func(env *Env, args []value.Value) (value.Value, error) {
		// All of these functions agree on NULL, so none of them sees one.
		for i := range args {
			if args[i].IsNull() {
				return value.Value{}, nil
			}
		}
		return b.run(call{env, name, args})
	}}
}

// Names lists the functions in order.
func Names() []string { return slices.Sorted(maps.Keys(functions)) }

// Forms lists in order the forms that a function has, such as the parts of EXTRACT. The plain form is "".
func Forms(name string) []string { return slices.Sorted(maps.Keys(functions[name])) }

// Unsupported reports whether name, in capitals, is a function that only has a meaning inside ACE.
func Unsupported(name string) bool { return slices.Contains(unsupported, name) }

var unsupported = []string{"CHANGEIDENTIFIERTIMEOUT", "CONTEXTINVOCATIONNODE", "CONTEXTREFERENCE"}

type (
	body func(call) (value.Value, error)

	definition struct {
		least, most int
		bare        bool
		run         body
	}

	forms map[string]definition
)

const anyNumber = -1

func takes(least, most int, run body) definition {
	return definition{least: least, most: most, run: run}
}

func plain(least, most int, run body) forms { return forms{"": takes(least, most, run)} }

func bare(most int, run body) forms { return forms{"": {most: most, bare: true, run: run}} }

var functions = map[string]forms{
	"CONTAINS":   plain(2, 2, matching(value.Value.Contains)),
	"ENDSWITH":   plain(2, 2, matching(value.Value.HasSuffix)),
	"STARTSWITH": plain(2, 2, matching(value.Value.HasPrefix)),
	"POSITION":   plain(2, 4, position),
	"LENGTH":     plain(1, 1, length),
	"LEFT":       plain(2, 2, left),
	"RIGHT":      plain(2, 2, right),
	"SUBSTRING": {
		"FROM":   takes(2, 3, substringFrom),
		"BEFORE": takes(2, 3, substringBefore),
		"AFTER":  takes(2, 3, substringAfter),
	},
	"OVERLAY": plain(3, 4, overlay),
	"TRIM": {
		"LEADING":  takes(1, 2, trim(leading)),
		"TRAILING": takes(1, 2, trim(trailing)),
		"BOTH":     takes(1, 2, trim(leading|trailing)),
	},
	"LTRIM":     plain(1, 1, trim(leading)),
	"RTRIM":     plain(1, 1, trim(trailing)),
	"LOWER":     plain(1, 1, recase(unicode.ToLower)),
	"LCASE":     plain(1, 1, recase(unicode.ToLower)),
	"UPPER":     plain(1, 1, recase(unicode.ToUpper)),
	"UCASE":     plain(1, 1, recase(unicode.ToUpper)),
	"REPLACE":   plain(2, 3, replace),
	"TRANSLATE": plain(2, 3, translate),
	"REPLICATE": plain(2, 2, replicate),
	"SPACE":     plain(1, 1, space),

	"ABS":     plain(1, 1, abs),
	"ABSVAL":  plain(1, 1, abs),
	"SIGN":    plain(1, 1, sign),
	"MOD":     plain(2, 2, mod),
	"CEIL":    plain(1, 1, whole(apd.RoundCeiling)),
	"CEILING": plain(1, 1, whole(apd.RoundCeiling)),
	"FLOOR":   plain(1, 1, whole(apd.RoundFloor)),
	"ROUND": {
		"":                takes(2, 2, round(apd.RoundHalfEven)),
		"ROUND_UP":        takes(2, 2, round(apd.RoundUp)),
		"ROUND_DOWN":      takes(2, 2, round(apd.RoundDown)),
		"ROUND_CEILING":   takes(2, 2, round(apd.RoundCeiling)),
		"ROUND_FLOOR":     takes(2, 2, round(apd.RoundFloor)),
		"ROUND_HALF_UP":   takes(2, 2, round(apd.RoundHalfUp)),
		"ROUND_HALF_EVEN": takes(2, 2, round(apd.RoundHalfEven)),
		"ROUND_HALF_DOWN": takes(2, 2, round(apd.RoundHalfDown)),
	},
	"TRUNCATE": plain(2, 2, round(apd.RoundDown)),
	"RAND":     plain(0, 1, random),

	"BITAND": plain(2, anyNumber, bitwise(func(a, b int64) int64 { return a & b })),
	"BITOR":  plain(2, anyNumber, bitwise(func(a, b int64) int64 { return a | b })),
	"BITXOR": plain(2, anyNumber, bitwise(func(a, b int64) int64 { return a ^ b })),
	"BITNOT": plain(1, 1, bitNot),

	"SQRT":    ofOneFloat(math.Sqrt),
	"EXP":     ofOneFloat(math.Exp),
	"LN":      ofOneFloat(math.Log),
	"LOG":     ofOneFloat(math.Log),
	"LOG10":   ofOneFloat(log10),
	"POWER":   ofTwoFloats(math.Pow),
	"SIN":     ofOneFloat(math.Sin),
	"COS":     ofOneFloat(math.Cos),
	"TAN":     ofOneFloat(math.Tan),
	"COT":     ofOneFloat(func(x float64) float64 { return 1 / math.Tan(x) }),
	"ASIN":    ofOneFloat(math.Asin),
	"ACOS":    ofOneFloat(math.Acos),
	"ATAN":    ofOneFloat(math.Atan),
	"ATAN2":   ofTwoFloats(math.Atan2),
	"SINH":    ofOneFloat(math.Sinh),
	"COSH":    ofOneFloat(math.Cosh),
	"TANH":    ofOneFloat(math.Tanh),
	"DEGREES": ofOneFloat(func(x float64) float64 { return x * (180 / math.Pi) }),
	"RADIANS": ofOneFloat(func(x float64) float64 { return x * (math.Pi / 180) }),

	"CURRENT_DATE":         bare(0, localNow(value.Date)),
	"CURRENT_TIME":         bare(0, localNow(value.Time)),
	"CURRENT_TIMESTAMP":    bare(0, localNow(value.Timestamp)),
	"CURRENT_GMTDATE":      bare(0, gmtNow(value.Date)),
	"CURRENT_GMTTIME":      bare(0, gmtNow(value.GMTTime)),
	"CURRENT_GMTTIMESTAMP": bare(0, gmtNow(value.GMTTimestamp)),
	"LOCAL_TIMEZONE":       bare(0, localTimezone),
	"EXTRACT":              extractForms(),

	"BASE64ENCODE": plain(1, 1, base64Encode),
	"BASE64DECODE": plain(1, 1, base64Decode),
	"UUIDASBLOB":   bare(1, uuidAsBlob),
	"UUIDASCHAR":   bare(1, uuidAsChar),
}
