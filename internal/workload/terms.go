package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/flow"
)

// Terms are the settings whose promise holds only if every member of a cluster has the same. A cluster stores them.
type Terms struct {
	// Order is empty if it is not set, which leaves each input its own.
	Order       Order         `json:"order,omitempty"`
	OrderKey    string        `json:"orderKey,omitempty"`
	AtLeastOnce bool          `json:"atLeastOnce,omitempty"`
	IDRetention time.Duration `json:"idRetention"`
	MaximumRate float64       `json:"maximumRate,omitempty"`
	GateLimit   int           `json:"gateLimit,omitempty"`
	GateName    string        `json:"gateName,omitempty"`
	GateKey     string        `json:"gateKey,omitempty"`
}

// TermsOf gives what some layers ask for. It passes over their mistakes, which Resolve reports.
func TermsOf(graph *flow.Graph, layers ...Layer) Terms {
	r, _ := gatherSettings(graph, layers, nil)
	t := Terms{
		OrderKey: sourceOf(r.OrderKey), AtLeastOnce: r.Delivery == AtLeastOnce, IDRetention: r.IDRetention,
		MaximumRate: r.MaximumRate, GateLimit: r.GateLimit, GateName: r.GateName, GateKey: sourceOf(r.GateKey),
	}
	if r.value("order").Masks != nil {
		t.Order = r.Order
	}
	return t
}

// TermsIn picks from a layer's values those that have a bearing on Terms.
func TermsIn(values *document.Node) map[string]string {
	values = flatten(values, &document.Problems{})
	picked := map[string]string{}
	for _, key := range append(slices.Collect(maps.Keys(Terms{}.values())), "wlmPolicy") {
		if value := values.Get(key); value != nil && value.Kind == document.Scalar {
			picked[key] = value.Text
		}
	}
	return picked
}

// values has each setting as users write it, or "" for one that is left at its default.
func (t Terms) values() map[string]string {
	values := map[string]string{
		"order": string(t.Order), "orderKey": t.OrderKey, "idRetention": t.IDRetention.String(), "delivery": "",
		"maximumRateMsgsPerSec": "", "gate.limit": "", "gate.name": t.GateName, "gate.key": t.GateKey,
	}
	if t.AtLeastOnce {
		values["delivery"] = string(AtLeastOnce)
	}
	if t.MaximumRate > 0 {
		values["maximumRateMsgsPerSec"] = strconv.FormatFloat(t.MaximumRate, 'f', -1, 64)
	}
	if t.GateLimit > 0 {
		values["gate.limit"] = strconv.Itoa(t.GateLimit)
	}
	return values
}

// differences lists the settings that two give other values.
func (t Terms) differences(other Terms) []string {
	mine, theirs := t.values(), other.values()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(mine)), func(key string) bool { return mine[key] == theirs[key] })
}

// Over makes the layer that puts these terms in the place of others.
func (t Terms) Over(other Terms, origin string) Layer {
	layer, values := Layer{Origin: origin, Replaces: t.differences(other)}, t.values()
	pos := document.Position{File: origin}
	for _, key := range layer.Replaces {
		if values[key] != "" {
			layer.Values = layer.Values.With(document.Field{Key: key, Pos: pos, Value: document.Text(values[key], pos)})
		}
	}
	return layer
}

// Against describes these terms as far as they differ from others.
func (t Terms) Against(other Terms) string {
	var parts []string
	values := t.values()
	for _, key := range t.differences(other) {
		parts = append(parts, key+"="+cmp.Or(values[key], "(default)"))
	}
	return strings.Join(parts, " ")
}

// Merge gives the weakest terms that keep the promises of both. There are none for two different keys or gates.
func (t Terms) Merge(other Terms) (Terms, error) {
	if t == other {
		return t, nil
	}
	strictness := map[Order]int{Unordered: -1, KeyOrder: 1, QueueOrder: 2}
	if strictness[other.Order] > strictness[t.Order] {
		t, other = other, t
	}
	if t.Order == KeyOrder && other.Order == KeyOrder && t.OrderKey != other.OrderKey {
		return t, fmt.Errorf("orderKey is %s on one member and %s on another", t.OrderKey, other.OrderKey)
	}
	if t.GateLimit > 0 && other.GateLimit > 0 && (t.GateName != other.GateName || t.GateKey != other.GateKey) {
		return t, fmt.Errorf("the gate has name %q and key %q on one member, and name %q and key %q on another",
			t.GateName, t.GateKey, other.GateName, other.GateKey)
	}
	if t.GateLimit == 0 && other.GateLimit > 0 {
		t.GateName, t.GateKey = other.GateName, other.GateKey
	}
	t.GateLimit, t.MaximumRate = lowerLimit(t.GateLimit, other.GateLimit), lowerLimit(t.MaximumRate, other.MaximumRate)
	t.AtLeastOnce, t.IDRetention = t.AtLeastOnce && other.AtLeastOnce, max(t.IDRetention, other.IDRetention)
	if t.Order == QueueOrder {
		t.OrderKey = ""
	}
	return t, nil
}

// lowerLimit takes zero for no limit.
func lowerLimit[N int | float64](a, b N) N { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// reset returns some settings to their defaults.
func (r *Resolution) reset(merged *document.Node, keys []string) *document.Node {
	if len(keys) == 0 || merged == nil {
		return merged
	}
	for _, key := range document.Describe(&Settings{}) {
		if slices.Contains(keys, key.Name) {
			*r.value(key.Name) = Value{Key: key.Name, Value: key.Default, Origin: "default"}
		}
	}
	return merged.Without(keys...)
}
