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
	MaxInstances   = 1024
	maxCommitCount = 10_000
)

// Settings is how a flow's work is managed. Resolve makes them.
type Settings struct {
	AdditionalInstances          int           `key:"additionalInstances" default:"0" min:"0" max:"1023" help:"Instances beyond the first"`
	StartInstancesWhenFlowStarts bool          `key:"startInstancesWhenFlowStarts" default:"false" help:"true: all instances and their connections exist before the first message. false: they grow on demand"`
	InstanceIdleTimeout          time.Duration `key:"instanceIdleTimeout" default:"1m" min:"1ms" help:"When an on-demand instance retires"`

	CommitCount    Count         `key:"commitCount" default:"auto" help:"Most messages in a unit of work. auto takes a fair share of what already waits, sized to targetDuration"`
	CommitInterval time.Duration `key:"commitInterval" default:"0" max:"1h" help:"Longest wait for a unit to fill"`
	TargetDuration time.Duration `key:"targetDuration" default:"100ms" min:"1ms" help:"How long an auto unit should take"`

	Delivery         Delivery               `key:"delivery" oneOf:"exactlyOnce,atLeastOnce" help:"The guarantee for database writes; the strongest possible if not set"`
	BackoutThreshold int                    `key:"backoutThreshold" default:"1" min:"1" max:"1000" help:"Attempts at a message before it goes to the backout queue"`
	Order            Order                  `key:"order" default:"none" oneOf:"none,queue,key" help:"Which messages must commit in the order of their queue"`
	OrderKey         *expression.Expression `key:"orderKey" help:"With order: key, the value that messages keep their order within"`
}

// Instances is the most instances that the flow may have.
func (s Settings) Instances() int { return s.AdditionalInstances + 1 }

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
	if s.CommitCount == 0 || s.CommitCount > maxCommitCount {
		problems.Add(n.Get("commitCount").Pos, "commitCount must be auto, or from 1 to %d", maxCommitCount)
	}
	return problems
}
