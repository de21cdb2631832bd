package loadtest

import (
	"slices"
	"time"
)

// Result is all that a load test found. Times are in seconds from the start of a run, and latencies in milliseconds.
type Result struct {
	Scenario    string    `json:"scenario"`
	Title       string    `json:"title"`
	Description string    `json:"description,omitempty"`
	Flow        string    `json:"flow"`
	StartedAt   time.Time `json:"startedAt"`
	// Machine is where the load came from. Server is empty unless one was named.
	Machine  string `json:"machine"`
	Server   string `json:"server,omitempty"`
	Database string `json:"database,omitempty"`

	Passed bool `json:"passed"`
	// Incomplete says why some runs are missing. Thresholds are then not judged.
	Incomplete string    `json:"incomplete,omitempty"`
	Notes      []string  `json:"notes,omitempty"`
	Verdicts   []Verdict `json:"thresholds"`
	Findings   []Finding `json:"sweeps"`
	Runs       []*Run    `json:"runs"`
}

// Run is what happened under one plan.
type Run struct {
	Name     string            `json:"name"`
	Variant  string            `json:"variant,omitempty"`
	Swept    string            `json:"swept,omitempty"`
	Settings map[string]string `json:"settings"`
	Seconds  float64           `json:"seconds"`
	// DrainSeconds is nil if there was nothing to drain, or the queue never drained.
	DrainSeconds *float64 `json:"drainSeconds,omitempty"`
	// SendLag is the longest that a message took from its intended time to the broker.
	SendLag float64  `json:"sendLagMs"`
	Books   Books    `json:"books"`
	Notes   []string `json:"notes,omitempty"`
	Windows []Window `json:"windows"`
	Faults  []Span   `json:"faults,omitempty"`
	Bursts  []Event  `json:"bursts,omitempty"`
	// Events are the decisions of auto, and the server's warnings and errors.
	Events  []Event  `json:"events,omitempty"`
	Samples []Sample `json:"samples"`
}

func (r *Run) window(name string) Window {
	return r.Windows[slices.IndexFunc(r.Windows, func(w Window) bool { return w.Name == name })]
}

// Books account for every message of a run.
type Books struct {
	Sent      int64 `json:"sent"`
	Processed int64 `json:"processed"`
	BackedOut int64 `json:"backedOut"`
	Queued    int64 `json:"queued"`
	// Rows is nil unless a table was counted.
	Rows         *int64 `json:"rows,omitempty"`
	ExpectedRows *int64 `json:"expectedRows,omitempty"`
	Balanced     bool   `json:"balanced"`
}

// Span is a named stretch of a run.
type Span struct {
	Name string  `json:"name"`
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

// Event is something that happened at one time.
type Event struct {
	At   float64 `json:"at"`
	Text string  `json:"text"`
}

// Measures describe a stretch of time. Instances and Connections are the most that there were.
type Measures struct {
	Throughput float64 `json:"throughput"`
	// Latency is nil if no message committed.
	Latency     *Latency `json:"latencyMs,omitempty"`
	Instances   int      `json:"instances"`
	Connections int      `json:"connections"`
	// CPU is the server's, in per cent of one core.
	CPU float64 `json:"cpuPercent"`
}

// Latency is the time from a message's intended sending to its commit.
type Latency struct {
	P50 float64 `json:"p50"`
	P95 float64 `json:"p95"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}

// Window is a measuring window, as far as the run reached into it.
type Window struct {
	Span
	Measures
}

// Sample is the state at a time, and the measures since the sample before.
type Sample struct {
	At float64 `json:"at"`
	// Arrivals is the intended rate, bursts aside.
	Arrivals float64 `json:"arrivals"`
	Sent     int64   `json:"sent"`
	// Settled counts the messages so far that were processed, backed out or found to be repeats.
	Settled int64 `json:"settled"`
	Depth   int64 `json:"queueDepth"`
	Busy    int   `json:"busyInstances"`
	Active  int   `json:"activeConnections"`
	Measures
}

// Verdict is one limit, applied to one run.
type Verdict struct {
	Run      string `json:"run"`
	Window   string `json:"window,omitempty"`
	Measure  string `json:"measure"`
	Limit    string `json:"limit"`
	Measured string `json:"measured"`
	Met      bool   `json:"met"`
}

// Finding is the outcome of a sweep in one window.
type Finding struct {
	Variant string `json:"variant,omitempty"`
	Window  string `json:"window"`
	Best    Choice `json:"best"`
	// Smallest is the first setting whose throughput came within 5% of the best.
	Smallest Choice `json:"smallest"`
}

// Choice is a setting of a sweep, and how it did.
type Choice struct {
	Setting     string  `json:"setting"`
	Throughput  float64 `json:"throughput"`
	Connections int     `json:"connections"`
}
