package nodes

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"

	"github.com/integrationserver/integrationserver/internal/atomicfile"
	"github.com/integrationserver/integrationserver/internal/flow"
)

// FileOrigin names one write of one input message. It is the same whenever that message is run,
// so a node can tell the file of an earlier attempt from another message's.
type FileOrigin struct {
	Name string
	// lasting is false if the message has another identity each time that it is delivered.
	lasting bool
}

// NextFileOrigin is for the file that a node is about to write.
func NextFileOrigin(c *flow.Context) FileOrigin {
	transit := c.Transit()
	id := transit.Identity
	if transit.Input == nil { // a tick, which is never run again
		return FileOrigin{Name: rand.Text()}
	}
	transit.Files++
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d %d %d %d",
		c.FlowName(), id.Source, id.Key, id.Position, id.Stored, id.Fingerprint, transit.Files))
	broker := c.Resources().Brokers[transit.Input.Broker]
	lasting := !transit.Input.ReadsQueue() || broker == nil || broker.Guarantees().StableIdentities
	return FileOrigin{Name: fmt.Sprintf("%x", sum[:16]), lasting: lasting}
}

// undoneSuffix ends the origin of a file whose message has failed. That message may come back under another
// identity: replayed, or sent again by its caller.
const undoneSuffix = " undone"

// NoteIfUndone marks a file that has just been written, if its message then fails.
func (o FileOrigin) NoteIfUndone(c *flow.Context, path string) {
	c.OnEnd(func(committed bool) {
		if !committed && atomicfile.Origin(path) == o.Name {
			atomicfile.SetOrigin(path, o.Name+undoneSuffix)
		}
	})
}

// Wrote reports whether an earlier attempt at this write has made the file.
// Where the file or the message cannot say, a file that holds just this data counts.
func (o FileOrigin) Wrote(path string, data []byte) bool {
	noted, undone := strings.CutSuffix(atomicfile.Origin(path), undoneSuffix)
	if noted == o.Name || noted != "" && o.lasting && !undone {
		return noted == o.Name
	}
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(data)) {
		return false
	}
	content, err := os.ReadFile(path)
	return err == nil && bytes.Equal(content, data)
}
