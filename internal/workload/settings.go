package workload

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/flow"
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
	TargetDuration time.Duration `key:"targetDuration" default:"100ms" min:"1ms" help:"The time that auto units should stay under, on average"`

	MaximumRate             float64       `key:"maximumRateMsgsPerSec" default:"0" min:"0" max:"1000000000" help:"Input is delayed to keep the whole flow under this rate; 0 for no limit"`
	NotificationThreshold   float64       `key:"notificationThresholdMsgsPerSec" default:"0" min:"0" max:"1000000000" help:"An event is published when the rate passes this, and when it falls back; 0 for none"`
	ProcessingTimeout       time.Duration `key:"processingTimeoutSec" default:"0" help:"An event is published when an instance spends longer than this on one message; 0 for none"`
	ProcessingTimeoutAction TimeoutAction `key:"processingTimeoutAction" default:"none" oneOf:"none,cancel,restart,restartExecutionGroup" help:"What else happens then: nothing, its unit is cancelled, or the flow's instances are restarted. ACE's restartExecutionGroup means restart"`
	StartMode               StartMode     `key:"startMode" default:"maintained" oneOf:"maintained,manual,automatic" help:"After a deployment or a restart the flow is as it was left, or stopped, or started"`
	Policy                  string        `key:"wlmPolicy" help:"An entry under WorkloadPolicies to take settings from"`

	Delivery         Delivery               `key:"delivery" oneOf:"exactlyOnce,atLeastOnce" help:"The guarantee for database writes; the strongest possible if not set"`
	IDRetention      time.Duration          `key:"idRetention" default:"24h" min:"1s" help:"How long the ledger keeps a message that is known by its id and not by a position, as on AMQP"`
	BackoutThreshold int                    `key:"backoutThreshold" default:"1" min:"1" max:"1000" help:"Attempts at a message before it goes to the backout queue"`
	RetryDelays      Delays                 `key:"retryDelays" help:"The waits between a message's attempts, which it spends on the broker. N delays give N+1 attempts, unless backoutThreshold is set; then the last repeats"`
	Order            Order                  `key:"order" default:"none" oneOf:"none,queue,key" help:"Which messages must commit in the order of their queue"`
	OrderKey         *expression.Expression `key:"orderKey" help:"With order: key, the value that messages keep their order within"`

	GateLimit      int                    `key:"gate.limit" default:"0" min:"0" max:"1000000" help:"The most messages in progress for each gate key, over all flows that name the gate; 0 for no gate"`
	GateName       string                 `key:"gate.name" help:"Flows that give the same name share the gate. If not set, it is the flow's own"`
	GateKey        *expression.Expression `key:"gate.key" help:"The value that the limit applies to; one for all messages if not set"`
	GateExpiration time.Duration          `key:"gate.expiration" default:"0" help:"A message that waits longer at the gate goes to its input's expired terminal, or else the backout queue; 0 for never"`

	TickInterval time.Duration `key:"tickInterval" default:"0" help:"How often an idle instance gets a tick, for nodes whose state depends on time; 0 for never"`

	Parallelism       int        `key:"parallelism" default:"1" min:"1" max:"256" help:"The threads that a large unit may spread its stateless nodes over"`
	ParallelThreshold int        `key:"parallelThreshold" default:"500" min:"1" help:"The fewest records in a unit for that"`
	ThreadingModel    flow.Model `key:"threadingModel" default:"automatic" oneOf:"automatic,manual,dedicated,dynamic" help:"Where an instance is cut into stages that work on different units at once"`
	Threads           int        `key:"threads" default:"0" min:"0" max:"1024" help:"How many threads dynamic stages share, or with elastic the most; 0 for one to each stage"`
	Elastic           *bool      `key:"elastic" help:"Have that number found by trial. If not set, true unless threads is set"`

	FusionScheme FusionScheme `key:"fusionScheme" default:"automatic" oneOf:"automatic,manual,legacy" help:"Where the flow is cut into processing elements: only where its nodes demand it, to reach fusionTargetPeCount, or wherever it can be"`
	FusionTarget int          `key:"fusionTargetPeCount" default:"0" min:"0" max:"256" help:"With fusionScheme: manual, how many processing elements to aim at"`
	FusionType   FusionType   `key:"fusionType" default:"noChannelInfluence" oneOf:"noChannelInfluence,channelExlocation,channelIsolation" help:"Whether the channels of a parallel region may share an element; or may not; or may not share one with anything"`

	// modelImposed is set if ThreadingModel comes from outside the flow file, and so wins over the models of subflows.
	modelImposed bool
	// orderImposed is set if users gave Order, which then wins over the orders of inputs.
	orderImposed bool
	allotment    allotment
	// answerThreshold is BackoutThreshold without what RetryDelays implies, for the inputs that those do not apply to.
	answerThreshold int
}

// Decode reads settings. Those of the gate may be written as a map.
func (s *Settings) Decode(n *document.Node) (problems document.Problems) {
	n = flatten(n, &problems)
	return append(problems, document.Decode(n, s)...)
}

// flatten makes a setting of each entry under gate, so that each resolves on its own.
func flatten(n *document.Node, problems *document.Problems) *document.Node {
	gate := n.Get("gate")
	if gate == nil {
		return n
	}
	if gate.Kind != document.Map && gate.Kind != document.Null {
		problems.Add(gate.Pos, "gate is a map, as in gate: {limit: 5}; one part of it is set as gate.limit")
	}
	n = n.Without("gate")
	for _, field := range gate.Fields {
		field.Key = "gate." + field.Key
		n = n.With(field)
	}
	return n
}

// IsSetting reports whether a key names a setting.
func IsSetting(key string) bool {
	return slices.ContainsFunc(document.Describe(&Settings{}), func(k document.Key) bool { return k.Name == key })
}

func (s Settings) elastic() bool {
	if s.Elastic == nil {
		return s.Threads == 0
	}
	return *s.Elastic
}

// threadsLike reports whether both give the same stages and shared threads.
func (s Settings) threadsLike(other Settings) bool {
	return s.ThreadingModel == other.ThreadingModel && s.modelImposed == other.modelImposed && s.Parallelism == other.Parallelism &&
		s.Threads == other.Threads && s.elastic() == other.elastic() && s.Instances() == other.Instances()
}

// Instances is the most instances that the flow may have, those of its inputs included.
func (s Settings) Instances() int { return s.instancesAt(s.level()) }

func (s Settings) instancesAt(level int) int {
	if s.allotment.unshared {
		level = 1
	}
	return level + s.allotment.extra
}

// level is the flow's first instance and its additional ones, at their most.
func (s Settings) level() int {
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
func (s Settings) readsLike(other Settings, graph *flow.Graph) bool {
	if slices.ContainsFunc(graph.Inputs, func(input *flow.Input) bool { return s.ordersByInput(input) != other.ordersByInput(input) }) {
		return false
	}
	return s.Delivery == other.Delivery && s.Order == other.Order && (s.Order != KeyOrder || s.OrderKey.String() == other.OrderKey.String()) &&
		(s.GateLimit > 0) == (other.GateLimit > 0) && s.GateName == other.GateName && sourceOf(s.GateKey) == sourceOf(other.GateKey)
}

func sourceOf(e *expression.Expression) string {
	if e == nil {
		return ""
	}
	return e.String()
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

// notACount stands for any other text, until Settings.Check, which knows the key, refuses it.
const notACount Count = math.MaxInt

// UnmarshalDocument reads "auto" or a number.
func (c *Count) UnmarshalDocument(n *document.Node) document.Problems {
	number, err := strconv.Atoi(n.Text)
	switch {
	case strings.EqualFold(n.Text, "auto"):
		*c = Auto
	case err != nil || number < 0:
		*c = notACount
	default:
		*c = Count(number)
	}
	return nil
}

// DocumentType names the type on reference pages.
func (Count) DocumentType() string { return "integer or auto" }

// DocumentShape tells schemas what Count.UnmarshalDocument accepts.
func (Count) DocumentShape() document.Shape {
	return document.Shape{Form: document.IntegerForm, Min: "0", Words: []string{"auto"}}
}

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
		given := n.Get("additionalInstances")
		problems.Add(given.Pos, "additionalInstances must be auto, or from 0 to %d, not %q", maxInstances-1, given.Text)
	}
	for key, rate := range map[string]float64{"maximumRateMsgsPerSec": s.MaximumRate, "notificationThresholdMsgsPerSec": s.NotificationThreshold} {
		if rate > 0 && rate < minRate {
			problems.Add(n.Get(key).Pos, "%s must be 0, or at least %g", key, minRate)
		}
	}
	if s.CommitCount == 0 || s.CommitCount > maxCommitCount {
		given := n.Get("commitCount")
		problems.Add(given.Pos, "commitCount must be auto, or from 1 to %d, not %q", maxCommitCount, given.Text)
	}
	return problems
}
