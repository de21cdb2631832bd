package kit

import "github.com/integrationserver/integrationserver/internal/flow"

// Direction is the need for something in the local environment, which no message from a queue or a file brings.
func Direction(name string) flow.Need {
	return flow.Need{What: name + " in its local environment", Remedy: "set that in a Compute node on the way"}
}
