package testserver

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestServersDieWithTheTestProcess(t *testing.T) {
	servers := []*Server{Postgres(t).Server, MariaDB(t).Server}
	if os.Getenv(childRole) == "crash" {
		for _, s := range servers {
			fmt.Printf("server %d %s\n", s.process.cmd.Process.Pid, s.dir)
		}
		os.Exit(2)
	}

	output, _ := runAsChild(t, "crash")
	orphans := regexp.MustCompile(`(?m)^server (\d+) (.+)$`).FindAllStringSubmatch(output, -1)
	if len(orphans) != len(servers) {
		t.Fatalf("the child's output is:\n%s", output)
	}
	for _, orphan := range orphans {
		Eventually(t, "the child's server to die", func() bool {
			// In a container there may be no init process to reap it.
			status, err := os.ReadFile("/proc/" + orphan[1] + "/status")
			return err != nil || strings.Contains(string(status), "zombie")
		})
		folder(orphan[2]).remove()
	}
}
