package nodes

import (
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
)

var httpCaller = flow.Need{
	What: "HTTP caller to answer", OfInput: true,
	Remedy: "let only the messages of an httpInput reach it, or use queueReply or queueOutput",
}

// Header is the need for a header.
func Header(name string) flow.Need {
	return flow.Need{What: "header " + name, Remedy: "set that on the way, or use a node that does not need it"}
}

// SenderHeaders lists the headers that nodes need, all of which the sender of a message can set.
func SenderHeaders() []flow.Need {
	return []flow.Need{Header(transport.ReplyTo), Header(transport.CorrelationID)}
}
