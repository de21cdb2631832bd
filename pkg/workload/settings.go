package workload

import (
	"strconv"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/pkg/document"
	"github.com/integrationserver/integrationserver/pkg/expression"
)

// Limits on the settings.
const (
	maxInstances   = 1024
	maxCommitCount = 10_000
	minRate        = 0.0001
)

// Settings is how a flow's work is managed. Resolve makes them.
type Settings struct {
	AdditionalInstances          Count         `key:"additionalInstances" default:"0" help:"Instances beyond the first, or auto to have the number found by trial"`
	MaxInstances                 int           `key:"maxInstances" default:"32" min:"1" max:"1024" help:"The most instances that auto may run"`
	StartInstancesWhenFlowStarts bool          `key:"startInstancesWhenFlowStarts" default:"false" help:"true: all instances and their connections exist before the first message. false: they grow on demand"`
	InstanceIdleTimeout          time.Duration `key:"instanceIdleTimeout" default:"1m" min:"1ms" help:"When an on-demand instance retires"`

	CommitCount    Count         `key:"commitCount" default:"auto" help:"Most messages in a unit of work. auto takes a fair share of what already waits, sized to targetDuration"`
	CommitInterval time.Duration `key:"commitInterval" default:"0" max:"1h" help:"Longest wait for a unit to fill"`
	TargetDuration time.Duration `key:"targetDuration" default:"100ms" min:"1ms" help:"How long an auto unit should take"`

	MaximumRate             float64       `key:"maximumRateMsgsPerSec" default:"0" min:"0" max:"1000000000" help:"Input is delayed to keep the whole flow under this rate; 0 for no limit"`
	NotificationThreshold   float64       `key:"notificationThresholdMsgsPerSec" default:"0" min:"0" max:"1000000000" help:"An event is published when the rate passes this, and when it falls back; 0 for none"`
	ProcessingTimeout       time.Duration `key:"processingTimeoutSec" default:"0" help:"An event is published when an instance spends longer than this on one message; 0 for none"`
	ProcessingTimeoutAction TimeoutAction `key:"processingTimeoutAction" default:"none" oneOf:"none,cancel,restart,restartExecutionGroup" help:"What else happens then: nothing, its unit is cancelled, or the flow's instances are restarted. ACE's restartExecutionGroup means restart"`
	StartMode               StartMode     `key:"startMode" default:"maintained" oneOf:"maintained,manual,automatic" help:"After a deployment or a restart the flow is as it was left, or stopped, or started"`
	Policy                  string        `key:"wlmPolicy" help:"An entry under WorkloadPolicies to take settings from"`

	Delivery         Delivery               `key:"delivery" oneOf:"exactlyOnce,atLeastOnce" help:"The guarantee for database writes; the strongest possible if not set"`
	BackoutThreshold int                    `key:"backoutThreshold" default:"1" min:"1" max:"1000" help:"Attempts at a message before it goes to the backout queue"`
	Order            Order                  `key:"order" default:"none" oneOf:"none,queue,key" help:"Which messages must commit in the order of their queue"`
	OrderKey         *expression.Expression `key:"orderKey" help:"With order: key, the value that messages keep their order within"`
}

// Instances is the most instances that the flow may have.
func (s Settings) Instances() int {
	if s.AdditionalInstances == Auto {
		return s.MaxInstances
	}
	return int(s.AdditionalInstances) + 1
}

// precreates reports whether all instances exist before the first message.
func (s Settings) precreates() bool {
	return s.StartInstancesWhenFlowStarts && s.AdditionalInstances != Auto
}

// readsLike reports whether messages are read and claimed in the same way under both.
func (s Settings) readsLike(other Settings) bool {
	return s.Delivery == other.Delivery && s.Order == other.Order && (s.Order != KeyOrder || s.OrderKey.String() == other.OrderKey.String())
}

// TimeoutAction is what a processing time-out does besides publishing an event.
type TimeoutAction string

// The actions. ACE restarts a whole server where RestartFlow is enough.
const (
	Notify      TimeoutAction = "none"
	CancelUnit  TimeoutAction = "cancel"
	RestartFlow TimeoutAction = "restart"
)

func (a TimeoutAction) restarts() bool { return a != Notify && a != CancelUnit }

func (a TimeoutAction) outcome() string {
	switch {
	case a == CancelUnit:
		return "its unit is cancelled"
	case a.restarts():
		return "the flow's instances are restarted"
	}
	return "it is left to finish"
}

// StartMode is a flow's state after a deployment or a restart of the server.
type StartMode string

// The start modes.
const (
	Maintained StartMode = "maintained"
	Manual     StartMode = "manual"
	Automatic  StartMode = "automatic"
)

// Delivery is a guarantee for a flow's database writes.
type Delivery string

// The guarantees.
const (
	ExactlyOnce Delivery = "exactlyOnce"
	AtLeastOnce Delivery = "atLeastOnce"
)

// Order says which messages must commit in the order of their queue.
type Order string

// The kinds of order.
const (
	Unordered  Order = "none"
	QueueOrder Order = "queue"
	KeyOrder   Order = "key"
)

// Count is a whole number, or Auto.
type Count int

// Auto leaves a count to the server.
const Auto Count = -1

// UnmarshalDocument reads "auto" or a number.
func (c *Count) UnmarshalDocument(n *document.Node) document.Problems {
	var problems document.Problems
	number, err := strconv.Atoi(n.Text)
	switch {
	case strings.EqualFold(n.Text, "auto"):
		*c = Auto
	case err != nil || number < 0:
		problems.Add(n.Pos, "expected auto or a whole number, not %q", n.Text)
	default:
		*c = Count(number)
	}
	return problems
}

// DocumentType names the type on reference pages.
func (Count) DocumentType() string { return "integer or auto" }

func (c Count) String() string {
	if c == Auto {
		return "auto"
	}
	return strconv.Itoa(int(c))
}

// Check refuses values that are out of range.
func (s *Settings) Check(n *document.Node) document.Problems {
	var problems document.Problems
	if s.AdditionalInstances >= maxInstances {
		problems.Add(n.Get("additionalInstances").Pos, "additionalInstances must be auto, or from 0 to %d", maxInstances-1)
	}
	for key, rate := range map[string]float64{"maximumRateMsgsPerSec": s.MaximumRate, "notificationThresholdMsgsPerSec": s.NotificationThreshold} {
		if rate > 0 && rate < minRate {
			problems.Add(n.Get(key).Pos, "%s must be 0, or at least %g", key, minRate)
		}
	}
	if s.CommitCount == 0 || s.CommitCount > maxCommitCount {
		problems.Add(n.Get("commitCount").Pos, "commitCount must be auto, or from 1 to %d", maxCommitCount)
	}
	return problems
}
