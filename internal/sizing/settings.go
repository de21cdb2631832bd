package sizing

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Settings is the plan as part of server.conf.yaml, for a flow named APP/FLOW. The data source may be "" for none.
func (p Plan) Settings(flow, dataSource string) string {
	var b strings.Builder
	if dataSource != "" {
		fmt.Fprintf(&b, "DataSources:\n  %s: # keep its url\n    initialSize: %d\n    maxSize: %[2]d\n", yamlKey(dataSource), p.PoolSize)
	}
	fmt.Fprintf(&b, "Workload:\n  %s:\n    additionalInstances: %d\n    startInstancesWhenFlowStarts: true\n", yamlKey(flow), p.Instances-1)
	if p.RateLimit > 0 {
		fmt.Fprintf(&b, "    maximumRateMsgsPerSec: %s\n", exact(p.RateLimit))
	}
	return b.String()
}

func yamlKey(name string) string {
	if regexp.MustCompile(`^[A-Za-z][\w./-]*$`).MatchString(name) && !strings.EqualFold(name, "null") {
		return name
	}
	return strconv.Quote(name)
}
