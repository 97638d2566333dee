package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"mongo-sink/internal/report"
)

// A producer is the command of --exec. Its text may hold a password, so no
// message shows it.
type producer struct {
	out  io.ReadCloser
	wait func() error
	end  context.CancelFunc
}

// graceTime is how long a producer has to act on SIGTERM.
const graceTime = 2 * time.Second

func startProducer(ctx context.Context, command string, streams Streams) (io.ReadCloser, error) {
	ctx, end := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, "bash", "-o", "pipefail", "-c", command)
	if cmd.Err != nil {
		cmd = exec.CommandContext(ctx, "sh", "-c", command)
	}
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "MONGO_SINK_") })
	cmd.Stderr, cmd.WaitDelay = streams.Err, graceTime
	if file, ok := streams.In.(*os.File); ok {
		cmd.Stdin = file
	}
	// At a terminal it stays in our process group, where it can ask for a password.
	killRest := endTogether(cmd, !report.IsTerminal(streams.Err))
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		end()
		return nil, fmt.Errorf("cannot start the --exec command: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = out.Close() })
	return &producer{out: out, end: end, wait: sync.OnceValue(func() error {
		err := cmd.Wait()
		if ctx.Err() != nil {
			killRest()
		}
		return err
	})}, nil
}

// Read returns io.EOF only once the command has succeeded.
func (p *producer) Read(data []byte) (int, error) {
	n, err := p.out.Read(data)
	if errors.Is(err, io.EOF) {
		if err := p.wait(); err != nil {
			return n, fmt.Errorf("the --exec command failed: %w", err)
		}
	}
	return n, err
}

// Close ends the command if it is still running.
func (p *producer) Close() error {
	p.end()
	return p.wait()
}
