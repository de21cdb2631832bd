package expression

import (
	"fmt"
	"strings"
	"time"
)

// usualLayouts are tried in turn on a text that comes with none.
var usualLayouts = []string{
	time.RFC3339, time.DateTime, time.DateOnly, "2006-01-02T15:04:05",
	"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07", time.RFC1123Z,
}

// date is date(text), date(text, layout) or date(text, layout, zone).
func date(s *Scope, args []any) (any, error) {
	if args[0] == nil || isTime(args[0]) {
		return args[0], nil
	}
	text, err := asText(args[0])
	if err != nil {
		return nil, fmt.Errorf("%w; fromUnix() and fromUnixMilli() read a number", err)
	}
	zone := time.UTC
	if len(args) > 2 {
		if zone, err = s.zone(args[2]); err != nil {
			return nil, err
		}
	}
	if len(args) == 1 || args[1] == nil {
		return parseUsualTime(strings.TrimSpace(text), zone)
	}
	layout, err := asText(args[1])
	if err != nil {
		return nil, err
	}
	t, err := time.ParseInLocation(layout, text, zone)
	if err != nil {
		return nil, fmt.Errorf("%s is not a time in the layout %s", quote(text), quote(layout))
	}
	return checkZone(t, layout, text, zone)
}

func parseUsualTime(text string, zone *time.Location) (any, error) {
	for _, layout := range usualLayouts {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return checkZone(t, layout, text, zone)
		}
	}
	return nil, fmt.Errorf(`%s is not a time like 2025-01-31 or 2025-01-31T09:30:00Z; for other forms give a layout, `+
		`as in date(x, "02/01/2006"), and for a count of seconds use fromUnix(x)`, quote(text))
}

// checkZone refuses what Go guesses at: it reads an abbreviation that it does not know as UTC,
// and moves a time that a zone's clocks skip by an hour.
func checkZone(t time.Time, layout, text string, zone *time.Location) (any, error) {
	switch {
	case strings.Contains(layout, "-07"), strings.Contains(layout, "Z07"):
		return t, nil
	case strings.Contains(layout, "MST"):
		name, offset := t.Zone()
		if t.Location() == zone || offset == 0 && (name == "UTC" || name == "GMT") {
			return t, nil
		}
		return nil, fmt.Errorf(`%s has the abbreviation %s, which the zone %s does not use; `+
			`name the zone, as in date(x, layout, "America/New_York")`, quote(text), quote(name), zone)
	case zone == time.UTC:
		return t, nil
	}
	wall, _ := time.ParseInLocation(layout, text, time.UTC) // it has been read in the other zone
	t, exists := onClockOf(zone, wall)
	hasHour := wall.Format(layout) != wall.Add(time.Hour).Format(layout)
	if !exists && hasHour { // a day that has no midnight still begins
		return nil, fmt.Errorf("%s does not exist in %s, whose clocks skip it", quote(text), zone)
	}
	return t, nil
}

// onClockOf gives the time at which a zone's clocks show what wall shows in UTC.
// If they skip that, the result is as far past the start of the gap as wall is.
func onClockOf(zone *time.Location, wall time.Time) (t time.Time, exists bool) {
	t = sameClock(wall, zone)
	behind := wall.Sub(sameClock(t, time.UTC))
	return t.Add(max(behind, 0)), behind == 0
}

func sameClock(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
}

// fromEpoch reads a count of some part of a second since 1970, given as a number or as its digits.
func fromEpoch(perSecond int64) func(any) (any, error) {
	return func(value any) (any, error) {
		count, err := toDecimal(value)
		if err != nil {
			return nil, err
		}
		elapsed, err := divide(count, perSecond)
		if err != nil {
			return nil, err
		}
		return addSeconds(time.Unix(0, 0).UTC(), elapsed)
	}
}
