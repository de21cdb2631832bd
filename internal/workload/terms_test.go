package workload_test

import (
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/workload"
)

func TestMergedTermsKeepBothPromises(t *testing.T) {
	type terms = workload.Terms
	byKey := terms{Order: workload.KeyOrder, OrderKey: "body.a"}
	gated := terms{GateLimit: 5, GateName: "g", GateKey: "body.a"}
	for _, c := range []struct{ a, b, want terms }{
		{terms{Order: workload.Unordered}, terms{}, terms{}},
		{terms{}, byKey, byKey},
		{byKey, terms{Order: workload.QueueOrder}, terms{Order: workload.QueueOrder}},
		{terms{AtLeastOnce: true, IDRetention: time.Hour}, terms{IDRetention: 1}, terms{IDRetention: time.Hour}},
		{terms{MaximumRate: 3}, terms{MaximumRate: 2}, terms{MaximumRate: 2}},
		{terms{MaximumRate: 3}, gated, terms{MaximumRate: 3, GateLimit: 5, GateName: "g", GateKey: "body.a"}},
	} {
		for _, pair := range [][2]terms{{c.a, c.b}, {c.b, c.a}, {c.want, c.a}, {c.want, c.b}} {
			if got, err := pair[0].Merge(pair[1]); got != c.want || err != nil {
				t.Errorf("%+v gives %+v, %v; want %+v", pair, got, err, c.want)
			}
		}
	}
	for a, b := range map[terms]terms{byKey: {Order: workload.KeyOrder, OrderKey: "body.b"}, gated: {GateLimit: 5}} {
		if got, err := a.Merge(b); err == nil {
			t.Errorf("%+v and %+v give %+v", a, b, got)
		}
	}
}
