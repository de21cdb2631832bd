package sizing

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	// fewMessages is the count under which units that straddle the ends of a window distort it.
	fewMessages = 30
	// saturated is the share of the CPUs above which instances wait for one.
	saturated = 0.85
)

// Window is what a running flow, and the process around it, did over some time.
type Window struct {
	Length time.Duration
	// Messages were processed in Units. Failures counts retried units and backed-out messages.
	Messages, Units, Failures int64
	// BusySeconds is the time that the flow's instances spent on units.
	BusySeconds float64
	// CPUSeconds is the CPU time of the whole process, which can use CPUs at once.
	CPUSeconds float64
	CPUs       int
	// OtherFlows names those that worked meanwhile.
	OtherFlows []string
}

// Measurement is what a message costs, as far as a Window tells.
type Measurement struct {
	CPU, Wait time.Duration
	Rate      float64
	// Basis says what the figures include, and Warnings why they may mislead.
	Basis, Warnings []string
}

// Measure divides a window's time among its messages.
func Measure(w Window) (Measurement, error) {
	seconds, messages := w.Length.Seconds(), float64(w.Messages)
	switch {
	case w.Messages < 0 || w.BusySeconds < 0 || w.CPUSeconds < 0:
		return Measurement{}, errors.New("it was restarted during the measurement; try again")
	case w.Messages == 0:
		return Measurement{}, fmt.Errorf("it processed no message in %s, so there is nothing to measure; put it under load, or measure for longer", Span(seconds))
	}
	perMessage := func(total float64) time.Duration { return time.Duration(total / messages * float64(time.Second)) }
	m := Measurement{CPU: perMessage(w.CPUSeconds), Rate: messages / seconds}
	m.Wait = max(0, perMessage(w.BusySeconds)-m.CPU)
	m.Basis = []string{
		fmt.Sprintf("%s in %s (%s/s), %s to a unit. Larger units make a message cheaper.",
			count(int(w.Messages), "message"), Span(seconds), Figure(m.Rate), Figure(messages/float64(max(1, w.Units)))),
		fmt.Sprintf("CPU time is all %s that the server's process used, with any embedded broker, SQLite and other flows.", Span(w.CPUSeconds)),
		fmt.Sprintf("Wait time is what that leaves of the %s that instances spent on units. Waits for a connection are left out.", Span(w.BusySeconds)),
	}

	warn := func(applies bool, format string, args ...any) {
		if applies {
			m.Warnings = append(m.Warnings, fmt.Sprintf(format, args...))
		}
	}
	use := w.CPUSeconds / seconds / float64(w.CPUs)
	warn(len(w.OtherFlows) > 0, "other flows were busy (%s), so the CPU time is too high and the wait time too low; measure while they are quiet",
		strings.Join(w.OtherFlows, ", "))
	warn(use > saturated, "the CPU was saturated (%.0f%% of %s), so waiting for it counts as wait time, which asks for too many instances; "+
		"measure with fewer instances", 100*use, count(w.CPUs, "CPU"))
	warn(w.CPUSeconds > w.BusySeconds, "the process computed for longer than the instances were busy, so the wait time is taken as zero")
	warn(w.Failures > 0, "the times include work that failed (%s)", count(int(w.Failures), "failure"))
	warn(w.Messages < fewMessages, "the figures rest on only %s; measure for longer", count(int(w.Messages), "message"))
	return m, nil
}
