package folder

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"github.com/integrationserver/integrationserver/internal/atomicfile"
)

// WorkFolder is the subfolder in which the server keeps its own notes on a folder.
const WorkFolder = ".integrationserver"

const (
	stateFile     = "state.json"
	formatVersion = 1
)

// store is the folder's own record of what has been read. A file is claimed by moving it
// to WORK/SERIAL/NAME, where no writer can replace it, and where a restart finds it again.
type store struct {
	Config
	work  string
	lock  *flock.Flock
	state state
}

type state struct {
	Format int `json:"format"`
	// ID tells this record from one that is made afresh, whose serials start again.
	ID   string `json:"id"`
	Next uint64 `json:"next"`
	// Done has, by serial, how many of a claimed file's first records are settled.
	Done map[uint64]uint64 `json:"done"`
	// Faults has, by serial, why no more of a claimed file is to be read.
	Faults map[uint64]string `json:"faults,omitempty"`
	// Splitting is that of the Config with which the claimed files were begun, if it is known.
	Splitting string `json:"splitting,omitempty"`
}

// openStore locks the folder, and returns the files that were being read.
func openStore(cfg Config) (_ *store, claimed []*file, err error) {
	s := &store{Config: cfg, work: filepath.Join(cfg.Dir, WorkFolder, cfg.Reader), state: state{Format: formatVersion, ID: rand.Text(), Next: 1}}
	if err := os.MkdirAll(s.work, 0o755); err != nil {
		return nil, nil, err
	}
	s.lock = flock.New(filepath.Join(s.work, "lock"))
	if locked, err := s.lock.TryLock(); !locked {
		return nil, nil, cmp.Or(err, fmt.Errorf("another flow or server is reading %s", cfg.Dir))
	}
	if claimed, err = s.load(); err != nil {
		return nil, nil, errors.Join(err, s.lock.Close())
	}
	return s, claimed, nil
}

func (s *store) load() (claimed []*file, err error) {
	path := filepath.Join(s.work, stateFile)
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &s.state)
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w", path, err)
	case s.state.Format > formatVersion:
		return nil, fmt.Errorf("%s was written by a newer release (format %d; this one knows %d)", path, s.state.Format, formatVersion)
	}
	entries, err := os.ReadDir(s.work)
	for _, entry := range entries {
		serial, notSerial := strconv.ParseUint(entry.Name(), 10, 31)
		if notSerial != nil {
			continue
		}
		name, err := onlyFile(s.place(serial))
		if err != nil {
			return nil, err
		}
		if s.state.Next = max(s.state.Next, serial+1); name == "" {
			s.vacate(serial) // a crash left it
			continue
		}
		claimed = append(claimed, s.file(serial, name))
	}
	slices.SortFunc(claimed, func(a, b *file) int { return cmp.Compare(a.serial, b.serial) })
	if err != nil {
		return nil, err
	}
	if begun := s.state.Splitting; len(claimed) > 0 && begun != "" && begun != s.Splitting {
		return nil, fmt.Errorf("%s was begun with %s: deploy that again until the file is finished, or move the file away",
			claimed[0].Path, begun)
	}
	s.state.Splitting = s.Splitting
	return claimed, s.save(claimed)
}

// onlyFile returns the path inside dir of the file that lies there, or "".
func onlyFile(dir string) (name string, err error) {
	for {
		entries, err := os.ReadDir(filepath.Join(dir, name))
		if len(entries) == 0 {
			return "", err
		}
		if name = filepath.Join(name, entries[0].Name()); !entries[0].IsDir() {
			return name, nil
		}
	}
}

func (s *store) place(serial uint64) string {
	return filepath.Join(s.work, strconv.FormatUint(serial, 10))
}

// vacate removes a place that has no file in it. If that fails, it is in no one's way, and the next start tries again.
func (s *store) vacate(serial uint64) {
	if name, err := onlyFile(s.place(serial)); name == "" && err == nil {
		_ = os.RemoveAll(s.place(serial))
	}
}

func (s *store) file(serial uint64, name string) *file {
	f := &file{serial: serial, read: s.state.Done[serial], early: map[uint64]bool{}}
	f.File = File{Name: name, Path: filepath.Join(s.place(serial), name), ID: fmt.Sprintf("%.6s-%d", s.state.ID, serial), Claimed: time.Now(), Settled: f.read}
	if fault, faulty := s.state.Faults[serial]; faulty {
		f.ended, f.Fault = true, errors.New(fault)
	}
	return f
}

func (s *store) save(claimed []*file) error {
	next := s.state
	next.Done, next.Faults = map[uint64]uint64{}, map[uint64]string{}
	for _, f := range claimed {
		if next.Done[f.serial] = f.Settled; f.Fault != nil && f.Settled == f.read {
			next.Faults[f.serial] = f.Fault.Error()
		}
	}
	data, err := json.Marshal(next)
	if err == nil {
		err = atomicfile.Write(s.work, stateFile, data, 0o644)
	}
	if err == nil {
		s.state = next
	}
	return err
}

// claim returns nil if the file has gone, or is still being written. Its serial is stored first, so that none is ever used twice.
func (s *store) claim(name string, claimed []*file) (*file, error) {
	from := filepath.Join(s.Dir, name)
	now, err := s.now()
	if err != nil {
		return nil, err
	}
	if info, err := os.Lstat(from); err != nil || now.Sub(info.ModTime()).Abs() < s.QuietFor {
		return nil, nil //nolint:nilerr // the next look at the folder reports what lasts
	}
	if isOpenForWriting(from) {
		return nil, nil
	}
	f := s.file(s.state.Next, name)
	s.state.Next++
	if err = s.save(claimed); err == nil {
		err = os.MkdirAll(filepath.Dir(f.Path), 0o755)
	}
	if err == nil {
		err = os.Rename(from, f.Path)
	}
	if err != nil {
		s.vacate(f.serial)
		if _, gone := os.Lstat(from); errors.Is(gone, fs.ErrNotExist) { // another reader was quicker
			err = nil
		}
		return nil, err
	}
	// A file that a power cut put back would be claimed again under another serial, and so repeated.
	for dir := f.Path; dir != s.work; {
		dir = filepath.Dir(dir)
		err = errors.Join(err, atomicfile.SyncFolder(dir))
	}
	return f, errors.Join(err, atomicfile.SyncFolder(filepath.Dir(from)))
}

func (s *store) putAway(f *file) error {
	if err := s.PutAway(&f.File); err != nil {
		return err
	}
	if f.Fault != nil {
		s.Flow.Log.Warn().Err(f.Fault).Uint64("records", f.Settled).Msg("quarantined a file")
		s.Flow.Quarantined(s.Node)
	}
	s.vacate(f.serial)
	return nil
}
