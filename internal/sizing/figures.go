package sizing

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// tolerance keeps the error of binary fractions from costing an instance: 100 x 0.07 is 7.
const tolerance = 1e-14

// roundUp never gives less than one.
func roundUp(x float64) int { return max(1, int(math.Ceil(x*(1-tolerance)))) }

func roundDown(x float64) int { return int(x * (1 + tolerance)) }

// threeDigits rounds a positive number to three significant digits, with math.Ceil or math.Floor.
func threeDigits(x float64, round func(float64) float64) float64 {
	scale := math.Pow10(2 - int(math.Floor(math.Log10(x))))
	digits := x * scale
	if nearest := math.Round(digits); math.Abs(digits-nearest) <= digits*tolerance {
		digits = nearest
	}
	return round(digits) / scale
}

// rounded shows a number and, if that differs, the whole number that it takes.
func rounded(x float64) string {
	if whole := strconv.Itoa(roundUp(x)); math.Abs(x-float64(roundUp(x))) > x*tolerance {
		return Figure(x) + ", so " + whole
	}
	return Figure(x)
}

// Figure writes a number with two decimals, or three significant digits if that is more, and no trailing zeros.
func Figure(x float64) string {
	if x == 0 {
		return "0"
	}
	decimals := max(2, 2-int(math.Floor(math.Log10(x))))
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(x, 'f', decimals, 64), "0"), ".")
}

func exact(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// Span writes seconds in a form that can be typed as a duration.
func Span(seconds float64) string {
	switch {
	case seconds > 0 && seconds < 1:
		return Figure(seconds*1000) + "ms"
	case seconds < 100:
		return Figure(seconds) + "s"
	case seconds > time.Duration(math.MaxInt64).Seconds()-1:
		return Figure(seconds/time.Hour.Seconds()) + "h"
	}
	text := (time.Duration(math.Round(seconds)) * time.Second).String()
	return strings.Replace(strings.Replace(text, "m0s", "m", 1), "h0m", "h", 1)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
