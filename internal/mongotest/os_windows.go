package mongotest

import (
	"os"
	"os/exec"
)

// janitor does nothing on Windows, where only Stop and Remove clean up.
type janitor struct{}

func startJanitor(string) (*janitor, error) { return &janitor{}, nil }
func (*janitor) adopt(*exec.Cmd)            {}
func (*janitor) dismiss()                   {}
func memoryDir() string                     { return "" }

func setPaused(*os.Process, bool) { panic("mongotest: pausing a server needs Unix signals") }
