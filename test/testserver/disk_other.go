//go:build !linux

package testserver

func mountMemory(string, int) (unmount func(), err error) { return nil, cannotMount() }
