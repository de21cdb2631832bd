package expression

import (
	"strings"
	"testing"
	"time"
)

func TestATimeIsReadRightOrRefused(t *testing.T) {
	const named, plain = "2006-01-02 15:04 MST", "2006-01-02 15:04"
	for _, c := range []struct{ text, layout, zone, want string }{
		{"2025-01-31 12:00 EST", named, "UTC", "abbreviation"},
		{"2025-01-31 12:00 CET", named, "America/New_York", "abbreviation"},
		{"2025-01-31 12:00 GMT+3", named, "UTC", "abbreviation"},
		{"2025-01-31 12:00 +03", named, "UTC", "abbreviation"},
		{"2025-01-31 12:00 GMT", named, "Asia/Tokyo", "2025-01-31T12:00:00Z"},
		{"2025-01-31 12:00 UTC", named, "Asia/Tokyo", "2025-01-31T12:00:00Z"},
		{"2025-07-31 12:00 CEST", named, "Europe/Paris", "2025-07-31T10:00:00Z"},
		{"2025-07-31 12:00 EST", named, "America/New_York", "2025-07-31T17:00:00Z"},
		{"2025-01-31 12:00 -0500 EST", "2006-01-02 15:04 -0700 MST", "UTC", "2025-01-31T17:00:00Z"},
		{"2025-03-09 02:30", plain, "America/New_York", "does not exist"},
		{"2025-03-30 02:30", plain, "Europe/Paris", "does not exist"},
		{"2025-03-09 03:00", plain, "America/New_York", "2025-03-09T07:00:00Z"},
		{"2018-11-04", time.DateOnly, "America/Sao_Paulo", "2018-11-04T03:00:00Z"}, // that day began at 01:00
	} {
		value, err := date(&Scope{}, []any{c.text, c.layout, c.zone})
		got, _ := value.(time.Time)
		if got.UTC().Format(time.RFC3339) != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s in %s gives %v, %v; want %s", c.text, c.zone, value, err, c.want)
		}
	}
}

func TestADayThatIsAddedNeverEndsBeforeTheGap(t *testing.T) {
	zone, _ := time.LoadLocation("America/New_York")
	got, err := addDate(nil, time.Date(2025, 3, 8, 2, 30, 0, 0, zone), []any{int64(0), int64(0), int64(1)})
	if want := time.Date(2025, 3, 9, 3, 30, 0, 0, zone); err != nil || !got.(time.Time).Equal(want) {
		t.Errorf("got %v, %v", got, err)
	}
}
