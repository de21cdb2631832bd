package workload

import (
	"slices"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport/waiting"
)

// Limits on retryDelays. Each different delay has a queue.
const (
	maxDelays     = 100
	shortestDelay = time.Millisecond
	longestDelay  = 90 * 24 * time.Hour
)

// Delays is the waits between the attempts at a message.
type Delays []time.Duration

// UnmarshalDocument reads a list of durations. A command line has only text, so it also reads "10s,10m"
// and "[10s, 10m]".
func (d *Delays) UnmarshalDocument(n *document.Node) (problems document.Problems) {
	items := n.Items
	if n.Kind == document.Scalar {
		items = splitList(n)
	}
	if n.Kind == document.Map || len(items) > maxDelays {
		problems.Add(n.Pos, "retryDelays must be a list of up to %d durations, such as [10s, 10m, 1h]", maxDelays)
		return problems
	}
	*d = make(Delays, len(items))
	for i, item := range items {
		delay := &(*d)[i]
		if item == nil || len(document.Decode(item, delay)) > 0 || *delay < shortestDelay || *delay > longestDelay {
			problems.Add(n.Pos, "item %d of retryDelays must be a duration from 1ms to %s, such as 10s, 10m or 48h",
				i+1, waiting.DelayText(longestDelay))
		}
	}
	return problems
}

func splitList(n *document.Node) (items []*document.Node) {
	text := strings.TrimSpace(n.Text)
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = strings.TrimSpace(text[1 : len(text)-1])
	}
	if text == "" || text == "none" {
		return nil
	}
	for item := range strings.SplitSeq(text, ",") {
		items = append(items, document.Text(strings.Trim(item, ` "'`), n.Pos))
	}
	return items
}

// DocumentType names the type on reference pages.
func (Delays) DocumentType() string { return "list of duration" }

// DocumentShape tells schemas what Delays.UnmarshalDocument accepts.
func (Delays) DocumentShape() document.Shape {
	return document.Shape{Form: document.ListForm, Element: &document.Shape{Form: document.DurationForm}}
}

// textOf shows a setting's value, which may be a list.
func textOf(n *document.Node) string {
	if n.Kind != document.List {
		return n.Text
	}
	texts := make([]string, len(n.Items))
	for i, item := range n.Items {
		texts[i] = item.Text
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

// fitRetries gives a message one attempt more than there are delays, unless backoutThreshold says otherwise.
func (r *Resolution) fitRetries(graph *flow.Graph) {
	r.answerThreshold = r.BackoutThreshold
	if len(r.RetryDelays) == 0 {
		return
	}
	if r.imply("backoutThreshold", len(r.RetryDelays)+1, "retryDelays") {
		r.BackoutThreshold = len(r.RetryDelays) + 1
	}
	if r.value("retryDelays").general {
		return
	}
	countsItself := func(input *flow.Input) bool { return input.Attempts != nil }
	if r.BackoutThreshold == 1 && !slices.ContainsFunc(graph.Inputs, countsItself) {
		r.Notes = append(r.Notes, "retryDelays has no effect with backoutThreshold: 1")
	}
	for _, input := range graph.Inputs {
		if !input.RetriesLater() {
			note := "retryDelays does not apply to node " + input.Step.Name + ", which answers for its failures at once"
			r.Notes = append(r.Notes, note)
		}
	}
}
