package loadtest

import (
	"context"
	"time"

	"github.com/integrationserver/integrationserver/internal/faultproxy"
	"github.com/integrationserver/integrationserver/internal/loadtest/scenario"
)

// interpose starts a proxy in front of a database, and returns the URL that leads
// through it. Delays that start with the run hold already, so that connections
// made ahead pay for them too.
func interpose(target databaseURL, plan *scenario.Plan) (*faultproxy.Proxy, databaseURL, error) {
	_, address, err := target.host()
	if err != nil {
		return nil, target, err
	}
	proxy, err := faultproxy.Start(address)
	if err != nil {
		return nil, target, err
	}
	if target, err = target.via(proxy.Addr()); err != nil {
		proxy.Close()
		return nil, target, err
	}
	first := plan.FaultAt(0)
	first.Outage = false
	impose(proxy, first)
	return proxy, target, nil
}

func impose(proxy *faultproxy.Proxy, fault scenario.Fault) {
	proxy.SetDelay(fault.Delay)
	proxy.SetConnectDelay(fault.ConnectDelay)
	if fault.Outage {
		proxy.Refuse()
	} else {
		proxy.Restore()
	}
}

// injectFaults keeps to the plan's times until ctx ends, and then lifts every fault.
func injectFaults(ctx context.Context, proxy *faultproxy.Proxy, plan *scenario.Plan, start time.Time) {
	defer impose(proxy, scenario.Fault{})
	for _, at := range plan.FaultChanges() {
		if sleepUntil(ctx, start.Add(at)) != nil {
			return
		}
		impose(proxy, plan.FaultAt(at))
	}
	<-ctx.Done()
}
