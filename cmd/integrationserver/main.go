// Command integrationserver runs flows from queues to databases.
package main

import (
	"os"
	_ "time/tzdata" // so that expressions know time zones on hosts that do not

	"github.com/integrationserver/integrationserver"
)

func main() { os.Exit(integrationserver.Main()) }
