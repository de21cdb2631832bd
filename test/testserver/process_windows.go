package testserver

import "syscall"

func processAttributes(syscall.Signal, bool) *syscall.SysProcAttr { return nil }
