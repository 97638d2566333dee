//go:build unix && !linux

package mongotest

import "syscall"

// dieWithParent leaves the work to the janitor: there is no portable parent-death signal.
func dieWithParent(*syscall.SysProcAttr) {}

func memoryDir() string { return "" }
