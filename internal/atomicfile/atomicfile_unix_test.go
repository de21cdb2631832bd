//go:build unix

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAFileHasTheModeThatTheUmaskLeaves(t *testing.T) {
	for umask, want := range map[int]fs.FileMode{0o077: 0o600, 0o027: 0o640, 0o002: 0o664} {
		dir := t.TempDir()
		before := syscall.Umask(umask)
		err := Write(dir, "a", nil, 0o666)
		syscall.Umask(before)
		info, statErr := os.Stat(filepath.Join(dir, "a"))
		if err != nil || statErr != nil || info.Mode() != want {
			t.Errorf("under %#o: %v, %v", umask, info, errors.Join(err, statErr))
		}
	}
}

func TestATakenNameIsLeftAlone(t *testing.T) {
	for _, rename := range []func(from, to string) error{renameIfFree, linkIfFree} {
		dir := t.TempDir()
		first := File{Dir: dir, Name: "a", Data: []byte("1"), Mode: 0o600}.write(rename)
		second := File{Dir: dir, Name: "a", Data: []byte("2"), Mode: 0o600}.write(rename)
		data, _ := os.ReadFile(filepath.Join(dir, "a"))
		all, _ := os.ReadDir(dir)
		if first != nil || !errors.Is(second, fs.ErrExist) || string(data) != "1" || len(all) != 1 {
			t.Errorf("after %v and %v, a has %q, among %v", first, second, data, all)
		}
	}
}

func TestAWriteOutlastsASweep(t *testing.T) {
	dir, swept := t.TempDir(), false
	err := File{Dir: dir, Name: "a", Data: []byte("1"), Mode: 0o600}.write(func(from, to string) error {
		if !swept {
			swept = Sweep(dir) == nil
		}
		return renameIfFree(from, to)
	})
	if data, _ := os.ReadFile(filepath.Join(dir, "a")); err != nil || string(data) != "1" {
		t.Errorf("%q, %v", data, err)
	}
}
