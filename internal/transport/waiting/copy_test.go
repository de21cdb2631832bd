package waiting_test

import (
	"testing"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/waiting"
)

// The keys of its HTTP calls are made from the lineage, so with another a service would take them for new calls.
func TestAWaitingMessageKeepsItsLineageWhenItIsReplayed(t *testing.T) {
	first := transport.Identity{Source: "IN", Position: 7, Stored: 1}
	stored := transport.Delivery{Headers: waiting.Copy{Origin: transport.Origin{ID: first, Queue: "IN"}}.BackoutHeaders()}
	replayed := transport.Delivery{Headers: map[string][]string{transport.ReplayID: {transport.ReplayIDOf(stored)}}}
	if got := transport.ReplayedIdentity(replayed, "IN").Lineage(); got != first.Lineage() {
		t.Errorf("its lineage is %s, and was %s", got, first.Lineage())
	}
}
