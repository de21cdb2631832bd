package testserver

import "syscall"

func processAttributes(syscall.Signal) *syscall.SysProcAttr { return nil }
