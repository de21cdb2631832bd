//go:build !linux

package atomicfile

func renameIfFree(from, to string) error { return linkIfFree(from, to) }
