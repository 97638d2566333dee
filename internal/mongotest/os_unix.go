//go:build unix

package mongotest

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// A janitor is a shell that waits for its input to close, as it does however this
// process ends. It then removes a folder and kills its own process group.
type janitor struct {
	cmd   *exec.Cmd
	input io.Closer
}

func startJanitor(dir string) (*janitor, error) {
	// The second try catches files that a dying server made during the first.
	const script = `trap '' HUP; read -r _; rm -rf "$1" || rm -rf "$1"; kill -9 0`
	cmd := exec.Command("/bin/sh", "-c", script, "janitor", dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &janitor{cmd: cmd, input: input}, cmd.Start()
}

// adopt makes cmd start in the janitor's process group.
func (j *janitor) adopt(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: j.cmd.Process.Pid}
	dieWithParent(cmd.SysProcAttr)
}

func (j *janitor) dismiss() {
	_ = j.input.Close()
	_ = j.cmd.Wait()
}

func setPaused(p *os.Process, paused bool) {
	if !paused {
		_ = p.Signal(syscall.SIGCONT)
		return
	}
	if p.Signal(syscall.SIGSTOP) != nil {
		return
	}
	// Its threads go on answering until each has taken the signal.
	for {
		if _, err := syscall.Wait4(p.Pid, nil, syscall.WUNTRACED, nil); !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}
