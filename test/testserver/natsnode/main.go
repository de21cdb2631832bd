// Natsnode is nats-server as a member of a test's cluster. It says when
// JetStream has caught up, and can hold its elections quickly.
//
// Usage: natsnode CONFIGURATION quick|usual
package main

import (
	"errors"
	"fmt"
	"os"
	"time"
	_ "unsafe" // for go:linkname

	"github.com/nats-io/nats-server/v2/server"
)

// nats-server has no options for these. Its own tests set the variables too.
var (
	//go:linkname minElectionTimeout github.com/nats-io/nats-server/v2/server.minElectionTimeout
	minElectionTimeout time.Duration
	//go:linkname maxElectionTimeout github.com/nats-io/nats-server/v2/server.maxElectionTimeout
	maxElectionTimeout time.Duration
	//go:linkname heartbeatInterval github.com/nats-io/nats-server/v2/server.hbInterval
	heartbeatInterval time.Duration
)

func main() {
	if err := serve(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: natsnode CONFIGURATION quick|usual")
	}
	if minElectionTimeout == 0 || maxElectionTimeout == 0 || heartbeatInterval == 0 {
		return errors.New("nats-server has renamed the variables that time its elections")
	}
	if args[1] == "quick" {
		minElectionTimeout, maxElectionTimeout, heartbeatInterval = time.Second, 2*time.Second, 200*time.Millisecond
	}
	options, err := server.ProcessConfigFile(args[0])
	if err != nil {
		return err
	}
	s, err := server.NewServer(options)
	if err != nil {
		return err
	}
	s.ConfigureLogger()
	s.Start()
	// Only the leader lists peers, and it places replicas only on those that it has heard from.
	for !s.JetStreamIsCurrent() || s.JetStreamIsLeader() && len(s.JetStreamClusterPeers()) < len(options.Routes) {
		time.Sleep(10 * time.Millisecond)
	}
	fmt.Println("natsnode: JetStream is current")
	s.WaitForShutdown()
	return nil
}
