package mongotest

import (
	"os"
	"os/exec"
	"runtime"
)

// Scratch is a temporary folder that does not outlive this process, even a killed one.
// On Windows it goes only when Remove is called.
type Scratch struct {
	Dir     string
	janitor *janitor
}

// NewScratch makes a scratch folder in the system's temporary folder.
func NewScratch() (*Scratch, error) { return newScratch("") }

func newScratch(parent string) (*Scratch, error) {
	dir, err := os.MkdirTemp(parent, "mongotest-")
	if err != nil {
		return nil, err
	}
	j, err := startJanitor(dir)
	if err != nil {
		_ = os.Remove(dir)
		return nil, err
	}
	return &Scratch{Dir: dir, janitor: j}, nil
}

// Remove deletes the folder.
func (s *Scratch) Remove() {
	_ = os.RemoveAll(s.Dir)
	s.janitor.dismiss()
}

// Spawn starts cmd so that it dies with this process. The channel closes when it has exited.
func (s *Scratch) Spawn(cmd *exec.Cmd) (<-chan struct{}, error) {
	s.janitor.adopt(cmd)
	started, exited := make(chan error), make(chan struct{})
	go func() {
		// Linux sends the parent-death signal when the starting thread ends, not its
		// process, so that thread is kept for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
		}
	}()
	return exited, <-started
}
