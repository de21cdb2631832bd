//go:build !linux && !darwin

package atomicfile

// SetOrigin does nothing on this system.
func SetOrigin(_, _ string) {}

// Origin is always "" on this system.
func Origin(string) string { return "" }
