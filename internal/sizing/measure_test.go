package sizing_test

import (
	"strings"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/sizing"
)

func steadyWindow() sizing.Window {
	return sizing.Window{Length: 10 * time.Second, Messages: 500, Units: 250, BusySeconds: 15, CPUSeconds: 5, CPUs: 2}
}

func TestMeasureSplitsBusyTime(t *testing.T) {
	m, err := sizing.Measure(steadyWindow())
	if err != nil || m.CPU != 10*ms || m.Wait != 20*ms || m.Rate != 50 || len(m.Warnings) > 0 || !strings.Contains(m.Basis[0], "2 to a unit") {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestMeasureWarnsOfWhatDistortsIt(t *testing.T) {
	for want, change := range map[string]func(*sizing.Window){
		"other flows were busy (a/b)": func(w *sizing.Window) { w.OtherFlows = []string{"a/b"} },
		"saturated (95% of 1 CPU)":    func(w *sizing.Window) { w.CPUSeconds, w.CPUs = 9.5, 1 },
		"taken as zero":               func(w *sizing.Window) { w.BusySeconds = 4 },
		"(3 failures)":                func(w *sizing.Window) { w.Failures = 3 },
		"only 5 messages":             func(w *sizing.Window) { w.Messages = 5 },
	} {
		w := steadyWindow()
		change(&w)
		if m, err := sizing.Measure(w); err != nil || m.Wait < 0 || len(m.Warnings) != 1 || !strings.Contains(m.Warnings[0], want) {
			t.Errorf("got %+v, %v; want %q", m, err, want)
		}
	}
}

func TestMeasureRefusesAnIdleOrRestartedFlow(t *testing.T) {
	for messages, want := range map[int64]string{0: "no message in 10s", -7: "restarted"} {
		w := steadyWindow()
		w.Messages = messages
		if _, err := sizing.Measure(w); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
