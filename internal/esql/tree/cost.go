package tree

import "github.com/integrationserver/integrationserver/internal/memory"

// OpenCost is about how much memory Open would take.
func (e *Element) OpenCost() int {
	if !e.closed || e.lazy.body == nil || e.lazy.err != nil {
		return 0
	}
	data, elements := e.lazy.body.data, 1
	if domain := e.lazy.body.domain; domain == jsonDomain {
		elements = memory.PartsOfJSON(data).Values
	} else if domain == xmlDomain {
		elements = memory.PartsOfXML(data).Values
	}
	return len(data) + elements*elementSize
}
