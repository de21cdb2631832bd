package filestore

import (
	"os"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	consumersDir = "obs"
	stateFile    = "o.dat"
	stateMagic   = 22
	stateVersion = 2
)

// planConsumer checks one consumer of a stream whose newest position is given.
func (r *repair) planConsumer(name string, last uint64) error {
	dir := filepath.Join(consumersDir, name)
	found, err := readSettings(r.path(dir), r.stream+"/"+name)
	if err != nil {
		return err
	}
	var cfg server.FileConsumerInfo
	if !found.decode(&cfg) {
		r.fault("the settings of consumer %s were damaged or missing, so it was removed", name)
		r.keep(filepath.Join(dir, settingsFile), filepath.Join(dir, stateFile))
		r.then(func() error { return os.RemoveAll(r.path(dir)) })
		return nil
	}
	r.planSettings(found, dir)

	file := filepath.Join(dir, stateFile)
	state, err := readIfThere(r.path(file))
	if err != nil {
		return err
	}
	expected, hasDigest := r.known.States[name]
	damaged := len(state) > 0 && !plausibleState(state, last) || hasDigest && expected != digest(state)
	if damaged {
		r.fault("the state of consumer %s was damaged or missing, so it starts again at the oldest message", name)
		r.keep(file)
	}
	// Our consumer of a work queue needs no state, as the queue holds just what is still to do. Starting
	// without it means that damage which looks plausible cannot make the server take messages for acknowledged.
	if damaged || r.cfg.Retention == server.WorkQueuePolicy && cfg.Metadata[r.store.queueKey] == r.known.Queue {
		r.then(func() error { return unlessMissing(os.Remove(r.path(file))) })
	}
	return nil
}

// plausibleState reports whether a consumer's state can be read, and stays within its stream.
func plausibleState(state []byte, last uint64) bool {
	if len(state) < 2 || state[0] != stateMagic {
		return false
	}
	if state[1] != stateVersion {
		return state[1] == 1
	}
	in := &varints{rest: state[2:]}
	in.skip(1) // the floor as a count of deliveries
	floor := in.next()
	in.skip(1) // the count of deliveries
	delivered := in.next()
	pending := in.next()
	if pending > 0 {
		in.skip(1) // the base of the times
	}
	for ; pending > 0 && !in.failed; pending-- {
		in.skip(3) // position, delivery and time
	}
	for redelivered := in.next(); redelivered > 0 && !in.failed; redelivered-- {
		in.skip(2) // position and count
	}
	return !in.failed && len(in.rest) == 0 && max(floor, delivered) <= last
}

// stateDigests leaves out a state that cannot be read.
func stateDigests(streamDir string) map[string]string {
	digests := map[string]string{}
	consumers, _ := folders(filepath.Join(streamDir, consumersDir))
	for _, name := range consumers {
		if state, _ := readIfThere(filepath.Join(streamDir, consumersDir, name, stateFile)); state != nil {
			digests[name] = digest(state)
		}
	}
	return digests
}
