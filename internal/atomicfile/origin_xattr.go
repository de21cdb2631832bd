//go:build linux || darwin

package atomicfile

import "golang.org/x/sys/unix"

// originAttribute is an extended attribute. It comes and goes with its file, so a crash leaves nothing to tidy.
const originAttribute = "user.integrationserver.origin"

// SetOrigin notes on a file, in at most 64 bytes, what it was made from. Not every file system keeps such notes.
func SetOrigin(path, origin string) { _ = unix.Lsetxattr(path, originAttribute, []byte(origin), 0) }

// Origin returns what was noted on a file, or "".
func Origin(path string) string {
	var origin [64]byte
	size, err := unix.Lgetxattr(path, originAttribute, origin[:])
	if err != nil {
		return ""
	}
	return string(origin[:size])
}
