package expression

import (
	"errors"
	"fmt"
	"time"

	"github.com/cockroachdb/apd/v3"
)

// A duration is a number of seconds, as it is in settings. That spares
// messages and databases a type of value that they do not have.

const nanosPerSecond = int64(time.Second)

var errTimeRange = errors.New("the time is outside the years 0 to 9999")

func now(*Scope, []any) (any, error) { return time.Now().UTC(), nil }

// zone remembers zones, because loading one reads a file.
func (s *Scope) zone(value any) (*time.Location, error) {
	const mostZones = 64
	name, err := asText(value)
	if err != nil {
		return nil, err
	}
	if zone, ok := s.zones[name]; ok {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" {
		return nil, fmt.Errorf("unknown time zone %s", quote(name))
	}
	if s.zones == nil || len(s.zones) >= mostZones {
		s.zones = map[string]*time.Location{}
	}
	s.zones[name] = zone
	return zone, nil
}

// timezone only checks a name: a zone is its name.
func timezone(s *Scope, name string, _ []any) (any, error) {
	_, err := s.zone(name)
	return name, err
}

func duration(_ *Scope, text string, _ []any) (any, error) {
	d, err := time.ParseDuration(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not a duration like 90s or 1h30m", quote(text))
	}
	return seconds(0, d.Nanoseconds())
}

func seconds(whole, nanos int64) (any, error) {
	fraction, err := divide(nanos, nanosPerSecond)
	if err != nil {
		return nil, err
	}
	return compute(addition, whole, fraction)
}

func addSeconds(t time.Time, amount any) (any, error) {
	whole, nanos, err := splitSeconds(amount)
	if err != nil {
		return nil, errTimeRange
	}
	const tenThousandYears = 10_000 * 366 * 24 * 60 * 60
	if whole < -tenThousandYears || whole > tenThousandYears {
		return nil, errTimeRange
	}
	return inRange(time.Unix(t.Unix()+whole, int64(t.Nanosecond())+nanos).In(t.Location()))
}

// splitSeconds drops what is finer than a nanosecond.
func splitSeconds(amount any) (whole, nanos int64, err error) {
	if whole, ok := amount.(int64); ok {
		return whole, 0, nil
	}
	var d, integral, fraction apd.Decimal
	if err := setDecimal(&d, amount); err != nil {
		return 0, 0, err
	}
	d.Modf(&integral, &fraction)
	if whole, err = integral.Int64(); err != nil {
		return 0, 0, err
	}
	fraction.Exponent += 9
	fraction.Modf(&integral, nil)
	nanos, err = integral.Int64()
	return whole, nanos, err
}

// inRange keeps times to those that RFC 3339 can write.
func inRange(t time.Time) (any, error) {
	if year := t.Year(); year < 0 || year > 9999 {
		return nil, errTimeRange
	}
	return t, nil
}

// timeMethods returns the only methods there are. Their counts of arguments
// leave out the time itself.
func timeMethods() map[string]function {
	return map[string]function{
		"Format":    {1, 1, onTime(formatTime)},
		"In":        {1, 1, onTime(inZone)},
		"AddDate":   {3, 3, onTime(addDate)},
		"UTC":       {0, 0, onTime(func(_ *Scope, t time.Time, _ []any) (any, error) { return t.UTC(), nil })},
		"Year":      timePart(time.Time.Year),
		"Month":     timePart(time.Time.Month),
		"Day":       timePart(time.Time.Day),
		"Hour":      timePart(time.Time.Hour),
		"Minute":    timePart(time.Time.Minute),
		"Second":    timePart(time.Time.Second),
		"Weekday":   timePart(time.Time.Weekday),
		"YearDay":   timePart(time.Time.YearDay),
		"Unix":      timePart(time.Time.Unix),
		"UnixMilli": timePart(time.Time.UnixMilli),
	}
}

func onTime(fn func(s *Scope, t time.Time, rest []any) (any, error)) implementation {
	return func(s *Scope, args []any) (any, error) {
		if hasNull(args) {
			return nil, nil
		}
		t, ok := args[0].(time.Time)
		if !ok {
			return nil, fmt.Errorf("%w; date() reads a time from text", expected("a time", args[0]))
		}
		return fn(s, t, args[1:])
	}
}

func timePart[T ~int | ~int64](part func(time.Time) T) function {
	return function{call: onTime(func(_ *Scope, t time.Time, _ []any) (any, error) { return int64(part(t)), nil })}
}

func formatTime(_ *Scope, t time.Time, rest []any) (any, error) {
	layout, err := asText(rest[0])
	return t.Format(layout), err
}

func inZone(s *Scope, t time.Time, rest []any) (any, error) {
	zone, err := s.zone(rest[0])
	if err != nil {
		return nil, err
	}
	return t.In(zone), nil
}

func addDate(_ *Scope, t time.Time, rest []any) (_ any, err error) {
	const mostDays = 10_000 * 366
	var parts [3]int
	for i, arg := range rest {
		if parts[i], err = asInt(arg); err != nil {
			return nil, err
		}
		if parts[i] < -mostDays || parts[i] > mostDays {
			return nil, errTimeRange
		}
	}
	moved, _ := onClockOf(t.Location(), sameClock(t, time.UTC).AddDate(parts[0], parts[1], parts[2]))
	return inRange(moved)
}
