//go:build !linux

package folder

// isOpenForWriting cannot tell here. Windows refuses to move a file that a writer has open.
func isOpenForWriting(string) bool { return false }
