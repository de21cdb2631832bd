package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
)

// builds are the programs that one test binary has built.
type builds struct {
	mu    sync.Mutex
	dirs  []folder
	paths map[target]string
}

type target struct {
	program string
	race    bool
}

// Build builds a program of the source tree, once, and returns its path, which holds until the tests end.
// The race detector is in it only if race is set, however the tests were built.
func Build(program string, race bool) (string, error) {
	return binary.builds.get(target{program, race})
}

func (b *builds) get(t target) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if path, built := b.paths[t]; built {
		return path, nil
	}
	dir, err := os.MkdirTemp("", "testserver-build-")
	if err != nil {
		return "", err
	}
	b.dirs = append(b.dirs, folder(dir))
	path, race := filepath.Join(dir, filepath.Base(t.program)), fmt.Sprint("-race=", t.race)
	// Unlike go build, go run keeps what it has linked in the build cache, so only the first package waits for the linker.
	cmd := exec.Command("go", "run", race, "-exec", "cp", t.program, path)
	if runtime.GOOS == "windows" {
		path += ".exe"
		cmd = exec.Command("go", "build", race, "-o", path, t.program)
	}
	cmd.Dir = Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", t.program, err, output)
	}
	if b.paths == nil {
		b.paths = map[target]string{}
	}
	b.paths[t] = path
	return path, nil
}

func (b *builds) remove() {
	for _, dir := range b.dirs {
		dir.remove()
	}
}

// Root is the top folder of the source tree.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}
