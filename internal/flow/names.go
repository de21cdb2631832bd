package flow

import (
	"strings"
	"unicode"
)

// FlowName is APP/FLOW.
func (c *Context) FlowName() string { return c.walker.graph.Name }

// TypeOf names the type of one of the flow's nodes, such as that of an Error. It is empty if there is none such.
func (c *Context) TypeOf(node string) string {
	for _, step := range c.walker.graph.steps {
		if step.Name == node {
			return step.Type
		}
	}
	return ""
}

// QueuePrefix makes APP.FLOW of a flow's name, for the queues that belong to the flow.
func QueuePrefix(flowName string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '/':
			return '.'
		case r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r):
			return '_'
		}
		return r
	}, flowName)
}

// UndeliveredQueue gets the outputs of a flow that their own queues will not take.
func UndeliveredQueue(flowName string) string { return QueuePrefix(flowName) + ".UNDELIVERED" }
