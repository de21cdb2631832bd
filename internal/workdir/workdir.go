// Package workdir keeps a server's state in its working folder:
//
//	state/lock              held while a server runs
//	state/deployments.json  what is deployed, what is stopped, and the live changes
//	state/sealing.key       the key for callers' credentials that wait on a queue
//	state/archives/         each deployed application, named by its SHA-256
//	state/brokers/NAME/     the store of an embedded broker
//	state/nodes/            what nodes remember, if the default broker cannot keep it
package workdir

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/integrationserver/integrationserver/internal/atomicfile"
	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/placement"
	"github.com/integrationserver/integrationserver/internal/secret"
	"github.com/integrationserver/integrationserver/internal/workload"
)

const formatVersion = 1

// Folder is a working folder that this process has to itself.
type Folder struct {
	root string
	lock *flock.Flock
}

// State is what a server remembers between runs.
type State struct {
	Format       int                   `json:"format"`
	Applications map[string]Deployment `json:"applications"`
	// Pools holds the live changes of each data source.
	Pools map[string]map[string]string `json:"pools,omitempty"`
	// Interrupted has, by APP/FLOW, the cuts of flows that were removed before they had recovered from a crash.
	Interrupted map[string]placement.Layout `json:"interrupted,omitempty"`
}

// Deployment is one deployed application.
type Deployment struct {
	// Archive is the digest of its archive.
	Archive string `json:"archive"`
	// Generation counts its deployments, by which the members of a cluster notice one.
	Generation int `json:"generation,omitempty"`
	// Configured is the digest of what the Deploy section or the run folder last gave for it, if anything.
	Configured string `json:"configured,omitempty"`
	// Shared is set on a shared library or a policy project, and Partial on an application with flows that were refused.
	Shared  bool `json:"shared,omitempty"`
	Partial bool `json:"partial,omitempty"`
	// Stopped is set on an application stopped as a whole; StoppedFlows names flows stopped one by one.
	Stopped      bool     `json:"stopped,omitempty"`
	StoppedFlows []string `json:"stoppedFlows,omitempty"`
	// Live holds the live changes of each flow.
	Live map[string]map[string]string `json:"live,omitempty"`
	// Cuts holds those of each flow whose queues may have messages.
	Cuts map[string][]placement.Cut `json:"cuts,omitempty"`
	// Fusions holds what each flow was fused with, unless that is the defaults.
	Fusions map[string]placement.Fusion `json:"fusions,omitempty"`
	// InForce has an entry for every flow, unless the first release has saved the deployment.
	InForce map[string]InForce `json:"inForce,omitempty"`
	// Halts has, for each flow that is stopped everywhere so that its cuts can change, the ID of the member that asks.
	Halts map[string]string `json:"halts,omitempty"`
}

// InForce is what a flow runs under, on every member and after every restart.
type InForce struct {
	placement.Layout
	// Postponed is set while it waits to get other cuts.
	Postponed bool `json:"postponed,omitempty"`
	// Terms is nil on a server that stands alone.
	Terms *workload.Terms `json:"terms,omitempty"`
}

// WithInterrupted returns the state with the cuts of a removed flow, or without them if they are nil.
func (s State) WithInterrupted(flow string, layout *placement.Layout) State {
	s.Interrupted = withEntry(s.Interrupted, flow, *cmp.Or(layout, &placement.Layout{}), layout == nil)
	return s
}

// WithHalt returns the deployment with a flow halted by a member, or by none if that is "".
func (d Deployment) WithHalt(flow, member string) Deployment {
	d.Halts = withEntry(d.Halts, flow, member, member == "")
	return d
}

// WithPool returns the state with other live changes for a data source.
func (s State) WithPool(name string, live map[string]string) State {
	s.Pools = withEntry(s.Pools, name, live, len(live) == 0)
	return s
}

// WithLive returns the deployment with other live changes for a flow.
func (d Deployment) WithLive(flow string, live map[string]string) Deployment {
	d.Live = withEntry(d.Live, flow, live, len(live) == 0)
	return d
}

// WithPlan returns the deployment with other cuts, another fusion and other terms for a flow.
func (d Deployment) WithPlan(flow string, plan *placement.Plan, terms *workload.Terms) Deployment {
	cuts := plan.Cuts()
	d.Cuts = withEntry(d.Cuts, flow, cuts, len(cuts) == 0)
	d.Fusions = withEntry(d.Fusions, flow, plan.Fusion, plan.Fusion == placement.Fusion{})
	inForce := InForce{Layout: plan.Layout(), Postponed: plan.Postponed != nil, Terms: terms}
	d.InForce = withEntry(d.InForce, flow, inForce, false)
	return d.WithHalt(flow, "")
}

// withEntry gives nil where nothing is left, as reading the state back does.
func withEntry[V any](all map[string]V, name string, value V, empty bool) map[string]V {
	next := map[string]V{}
	maps.Copy(next, all)
	if next[name] = value; empty {
		delete(next, name)
	}
	if len(next) == 0 {
		return nil
	}
	return next
}

// Open locks a working folder. The system releases the lock when the process ends, however it ends.
func Open(dir string) (*Folder, error) {
	root := filepath.Join(dir, "state")
	if err := os.MkdirAll(filepath.Join(root, "archives"), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(root, "lock"))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("locking the working folder: %w", err)
	case !locked:
		return nil, fmt.Errorf("another server is already running in the working folder %s", dir)
	}
	// A restore or a copy may have opened it to others. A volume that keeps no modes refuses this.
	if info, err := os.Stat(root); err == nil && info.Mode()&0o007 != 0 {
		_ = os.Chmod(root, 0o700)
	}
	_ = atomicfile.Sweep(root) // what is missed goes at the next start
	return &Folder{root: root, lock: lock}, nil
}

// SealingKey returns the folder's key, which is made the first time.
func (f *Folder) SealingKey() (key [secret.KeySize]byte, err error) {
	path := filepath.Join(f.root, "sealing.key")
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		_, _ = rand.Read(key[:]) // it never fails
		return key, WriteFile(path, key[:], 0o600)
	case err != nil:
		return key, err
	case len(data) != len(key):
		return key, fmt.Errorf("%s is damaged: restore it, or delete it to have a new one made", path)
	}
	return [secret.KeySize]byte(data), nil
}

// Close unlocks the folder.
func (f *Folder) Close() error { return f.lock.Close() }

// BrokerDir is where an embedded broker keeps its queues.
func (f *Folder) BrokerDir(name string) string { return filepath.Join(f.root, "brokers", name) }

// NodeStateDir is where the state of nodes is kept if no database or broker does that.
func (f *Folder) NodeStateDir() string { return filepath.Join(f.root, "nodes") }

func (f *Folder) statePath() string { return filepath.Join(f.root, "deployments.json") }

func (f *Folder) archivePath(digest string) string {
	return filepath.Join(f.root, "archives", filepath.Base(digest)+".bar")
}

// Load returns the saved state, which is empty in a new folder.
func (f *Folder) Load() (State, error) {
	data, err := os.ReadFile(f.statePath())
	if errors.Is(err, fs.ErrNotExist) {
		return State{Applications: map[string]Deployment{}}, nil
	}
	if err != nil {
		return State{}, err
	}
	return ParseState(f.statePath(), data)
}

// ParseState reads a state as JSON. name stands for it in errors.
func ParseState(name string, data []byte) (state State, err error) {
	switch err = json.Unmarshal(data, &state); {
	case state.Format > formatVersion:
		return state, fmt.Errorf("%s was written by a newer release (format %d; this one knows %d)", name, state.Format, formatVersion)
	case err != nil:
		return state, fmt.Errorf("reading %s: %w", name, err)
	case state.Applications == nil:
		state.Applications = map[string]Deployment{}
	}
	return state, nil
}

// Stamped returns the state with the version of its format, as it is to be saved.
func (s State) Stamped() State {
	s.Format = formatVersion
	return s
}

// Save replaces the state in one step, and then deletes the archives that it no longer names.
func (f *Folder) Save(state State) error {
	data, err := json.MarshalIndent(state.Stamped(), "", "  ")
	if err != nil {
		return err
	}
	if err := WriteFile(f.statePath(), append(data, '\n'), 0o600); err != nil {
		return err
	}
	inUse := map[string]bool{}
	for _, d := range state.Applications {
		inUse[filepath.Base(f.archivePath(d.Archive))] = true
	}
	entries, _ := os.ReadDir(filepath.Join(f.root, "archives")) // what is missed goes at the next save
	for _, entry := range entries {
		if !inUse[entry.Name()] {
			_ = os.Remove(filepath.Join(f.root, "archives", entry.Name()))
		}
	}
	return nil
}

// Archive is an application in the form in which it is stored.
type Archive struct {
	Digest string
	Data   []byte
}

// Pack makes an application's archive.
func Pack(app bar.Application) (Archive, error) {
	var data bytes.Buffer
	if err := bar.Write(&data, []bar.Application{app}); err != nil {
		return Archive{}, err
	}
	sum := sha256.Sum256(data.Bytes())
	return Archive{Digest: hex.EncodeToString(sum[:]), Data: data.Bytes()}, nil
}

// Store keeps an archive, for a state that is about to be saved.
func (f *Folder) Store(archive Archive) error {
	return WriteFile(f.archivePath(archive.Digest), archive.Data, 0o600)
}

// Application reads a stored archive.
func (f *Folder) Application(digest string) (bar.Application, error) {
	apps, err := bar.Load(f.archivePath(digest))
	if err != nil {
		return bar.Application{}, err
	}
	return apps[0], nil
}

// WriteFile replaces a file so that a crash or a power cut leaves the old content or the new.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	err := replace(path, data, mode)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err // which leaves out the temporary name
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

func replace(path string, data []byte, mode fs.FileMode) error {
	return atomicfile.Write(filepath.Dir(path), filepath.Base(path), data, mode)
}
