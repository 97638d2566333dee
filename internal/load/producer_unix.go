//go:build unix

package load

import (
	"os/exec"
	"syscall"
)

// endTogether has cmd's context end it with SIGTERM: with ownGroup, along with
// all that it starts. killRest kills whatever outlived that.
func endTogether(cmd *exec.Cmd, ownGroup bool) (killRest func()) {
	if !ownGroup {
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		return func() {}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
