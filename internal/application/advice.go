package application

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// Where a combination starts to deserve a warning. docs/sizing.md lists these.
const (
	// manyInstances is the most on-demand instances that may open their connections under load.
	manyInstances = 8
	// crowding is how many instances may share a connection: one computes while another uses it.
	crowding = 2
	// sqliteWriters is the most that SQLite keeps busy, for the same reason.
	sqliteWriters = 2
	// shortLife is the age under which connections are not worth opening ahead.
	shortLife = time.Minute
)

// Advise warns of settings that are each valid but work badly together. It
// reports only on the incoming flows, which replace present ones of the same
// name. Without a configuration, what depends on a data source goes unchecked.
func Advise(cfg *config.Config, present, incoming []*Flow) []string {
	unsound := func(f *Flow) bool { return f.Graph == nil || len(f.Problems) > 0 }
	incoming = slices.DeleteFunc(slices.Clone(incoming), unsound)
	present = slices.DeleteFunc(slices.Clone(present), func(f *Flow) bool {
		return unsound(f) || slices.ContainsFunc(incoming, func(other *Flow) bool { return other.Name == f.Name })
	})

	var a advice
	ways := hopsOf(slices.Concat(present, incoming))
	for _, f := range incoming {
		a.onLoops(f, ways)
	}

	present, incoming = partsOf(present), partsOf(incoming)
	for _, f := range incoming {
		a.onCommitInterval(f)
		a.onAlarms(f)
	}
	if cfg == nil {
		return a
	}
	for _, entry := range cfg.DataSources {
		users := func(flows []*Flow) []*Flow {
			return slices.DeleteFunc(slices.Clone(flows), func(f *Flow) bool { return f.Use(entry.Key) == nil })
		}
		source := sharedSource{entry.Value, entry.Key, users(slices.Concat(present, incoming)), cmp.Or(cfg.MaxBusyInstances, math.MaxInt)}
		newcomers := users(incoming)
		for _, f := range newcomers {
			a.onGrowth(f, source)
			a.onSQLite(f, source)
		}
		if len(newcomers) > 0 {
			a.onCrowding(newcomers, source)
			a.onChurn(newcomers[0], source)
		}
	}
	return a
}

type advice []string

func (a *advice) add(f *Flow, format string, args ...any) {
	*a = append(*a, f.Name+": "+fmt.Sprintf(format, args...))
}

// sharedSource is a data source and all the flows that use it.
type sharedSource struct {
	config.DataSource
	name  string
	users []*Flow
	// maxBusy is the most instances that the server lets work at once.
	maxBusy int
}

// fixedWorkers is how many instances the settings put to work at once. It is one under auto, which adds only those that help.
func (f *Flow) fixedWorkers() int {
	if f.Workload.AdditionalInstances == workload.Auto || f.Workload.Order == workload.QueueOrder {
		return 1
	}
	return f.Workload.Instances()
}

func (f *Flow) writes(dataSource string) bool {
	return slices.ContainsFunc(f.Graph.DataSources, func(use flow.DataSourceUse) bool { return use.Writes && use.Name == dataSource })
}

// onGrowth is about connections that open when the database can least afford it.
func (a *advice) onGrowth(f *Flow, source sharedSource) {
	const remedy = "just when the database is busiest; set startInstancesWhenFlowStarts: true, or additionalInstances: auto"
	instances := f.fixedWorkers()
	if min(instances, source.maxBusy) <= manyInstances || f.Workload.StartInstancesWhenFlowStarts {
		return
	}
	ready, reach := max(source.InitialSize, source.MinIdle), min(instances, source.MaxSize, source.maxBusy)
	switch {
	case source.PerInstance():
		a.add(f, "%d on-demand instances each open a connection of their own to %s (connections: perInstance), %s", instances, source.name, remedy)
	case 2*ready < reach && reach-ready >= manyInstances/2:
		a.add(f, "%d on-demand instances use the pool %s, which starts with %d, so a burst opens %d connections %s",
			instances, source.name, ready, reach-ready, remedy)
	}
}

func (a *advice) onSQLite(f *Flow, source sharedSource) {
	isSQLite := strings.HasPrefix(strings.ToLower(strings.TrimSpace(source.URL)), "sqlite:")
	isRegion := len(f.Graph.Inputs) > 1 && f.Graph.Inputs[0].Cut != nil // whose instances are its channels
	if instances := f.fixedWorkers(); isSQLite && !isRegion && instances > sqliteWriters && f.writes(source.name) {
		a.add(f, "%d instances write to %s, but SQLite lets one write at a time while the rest wait; "+
			"set additionalInstances to %d or auto, or use PostgreSQL or MySQL", instances, source.name, sqliteWriters-1)
	}
}

// onCrowding leaves flows of one instance out of the sum: they have none to give up, and are seldom all busy.
func (a *advice) onCrowding(newcomers []*Flow, source sharedSource) {
	room, told := crowding*source.MaxSize, false
	if source.PerInstance() || source.maxBusy <= room { // with perInstance, CheckTogether refuses what does not fit
		return
	}
	for _, f := range newcomers {
		if instances := f.fixedWorkers(); instances > room {
			a.add(f, "%d instances share the pool %s, whose maxSize is %d, so most can only wait for a connection; "+
				"set additionalInstances to %d or auto, or raise maxSize if the database can take it",
				instances, source.name, source.MaxSize, source.MaxSize-1)
			told = true
		}
	}
	total := 0
	var shares []string
	for _, user := range source.users {
		if instances := user.fixedWorkers(); instances > 1 {
			total += instances
			shares = append(shares, fmt.Sprintf("%d in %s", instances, user.Name))
		}
	}
	if i := slices.IndexFunc(newcomers, func(f *Flow) bool { return f.fixedWorkers() > 1 }); i >= 0 && total > room && !told {
		a.add(newcomers[i], "%d instances (%s) share the pool %s, whose maxSize is %d, so most can only wait when the flows are busy together; "+
			"lower additionalInstances or set it to auto, or raise maxSize if the database can take it",
			total, strings.Join(shares, ", "), source.name, source.MaxSize)
	}
}

// onChurn is about connections that are opened ahead, only to be closed again.
func (a *advice) onChurn(f *Flow, source sharedSource) {
	reserved := 0
	for _, user := range source.users {
		if w := user.Workload; w.StartInstancesWhenFlowStarts && w.AdditionalInstances != workload.Auto {
			reserved += w.Instances()
		}
	}
	kept := min(max(reserved, source.MinIdle), source.MaxSize)
	if source.IdleTimeout < shortLife && source.InitialSize > max(kept, 1) {
		a.add(f, "the pool %s opens %d connections at start but keeps %d after an idleTimeout of %s, so the next burst opens them again; "+
			"raise idleTimeout, or set minIdle: %d", source.name, source.InitialSize, kept, source.IdleTimeout, source.InitialSize)
	}
	if ahead := max(kept, source.InitialSize); ahead > 1 && source.MaxLifetime > 0 && source.MaxLifetime < shortLife {
		a.add(f, "the %d connections opened ahead for %s last only for a maxLifetime of %s, so the database sees up to %.0f logins a minute; "+
			"raise maxLifetime, or set it to 0", ahead, source.name, source.MaxLifetime, float64(ahead)/source.MaxLifetime.Minutes())
	}
}

func (a *advice) onCommitInterval(f *Flow) {
	w := f.Workload
	if w.CommitInterval == 0 || w.CommitCount == 1 {
		return
	}
	if w.ProcessingTimeout > 0 && w.CommitInterval > w.ProcessingTimeout {
		a.add(f, "a message may wait for a commitInterval of %s, and the processingTimeoutSec of %s does not count that wait, "+
			"so it can be late with no event; lower commitInterval, or raise the time-out", w.CommitInterval, w.ProcessingTimeout)
	}
	if w.MaximumRate == 0 {
		return
	}
	// Under a rate limit a unit closes with the messages of its interval, and of a second at most.
	switch gathered := int(min(math.Ceil(w.MaximumRate*w.CommitInterval.Seconds()), w.MaximumRate)); {
	case gathered <= 1:
		a.add(f, "at a maximumRateMsgsPerSec of %g, a commitInterval of %s gathers no second message for a unit; remove commitInterval",
			w.MaximumRate, w.CommitInterval)
	case gathered < int(w.CommitCount):
		a.add(f, "at a maximumRateMsgsPerSec of %g, a commitInterval of %s gathers %d messages for a unit, not the commitCount of %d; "+
			"set commitCount to %d or auto, or raise the rate", w.MaximumRate, w.CommitInterval, gathered, w.CommitCount, gathered)
	}
}

// onAlarms is about events that would never come, or come for nothing.
func (a *advice) onAlarms(f *Flow) {
	w := f.Workload
	if w.MaximumRate > 0 && w.NotificationThreshold >= w.MaximumRate {
		a.add(f, "a maximumRateMsgsPerSec of %g keeps the flow from passing its notificationThresholdMsgsPerSec of %g; "+
			"set the threshold below the maximum", w.MaximumRate, w.NotificationThreshold)
	}
	// The time-out also bounds a commit, which writes the gathered inserts and so can be nearly all of a unit.
	writes := slices.ContainsFunc(f.Graph.DataSources, func(use flow.DataSourceUse) bool { return use.Writes })
	if writes && w.CommitCount == workload.Auto && w.ProcessingTimeout > 0 && w.ProcessingTimeout < 2*w.TargetDuration {
		a.add(f, "units grow to a targetDuration of %s, so a healthy commit can pass the processingTimeoutSec of %s; "+
			"raise the time-out to %s or more, or lower targetDuration", w.TargetDuration, w.ProcessingTimeout, 2*w.TargetDuration)
	}
}
