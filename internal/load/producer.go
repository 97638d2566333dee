package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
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

func startProducer(ctx context.Context, command string, stdin io.Reader, r *report.Reporter) (io.ReadCloser, error) {
	ctx, end := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, "bash", "-o", "pipefail", "-c", command, shellName)
	if cmd.Err != nil {
		cmd = exec.CommandContext(ctx, "sh", "-c", command, shellName)
	}
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "MONGO_SINK_") })
	messages := &relay{report: r}
	cmd.Stderr, cmd.WaitDelay = messages, graceTime
	if file, ok := stdin.(*os.File); ok {
		cmd.Stdin = file
	}
	killRest := endTogether(cmd)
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
		messages.flush()
		if ctx.Err() != nil {
			killRest()
		}
		if errors.Is(err, exec.ErrWaitDelay) { // it succeeded, and left a daemon holding its standard error
			return nil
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

// shellName is what the shell calls itself in its messages.
const shellName = "--exec"

// The shell quotes its command after a syntax error, and lists it, a line for
// each process, when one is killed.
var (
	quotesCommand = regexp.MustCompile("^" + shellName + ": .*\\d: ( *\\d+ |`)")
	listsProcess  = regexp.MustCompile(`^ +\d+ `)
)

// A relay passes on the producer's standard error in whole lines, but for those
// in which the shell repeats the command.
type relay struct {
	report  *report.Reporter
	line    []byte
	dropped bool // the last line was
}

func (r *relay) Write(data []byte) (int, error) {
	const longestLine = 64 << 10
	for _, c := range data {
		if r.line = append(r.line, c); c == '\n' || c == '\r' || len(r.line) >= longestLine {
			r.flush()
		}
	}
	return len(data), nil
}

func (r *relay) flush() {
	r.dropped = quotesCommand.Match(r.line) || r.dropped && listsProcess.Match(r.line)
	if line := bytes.TrimRight(r.line, "\r\n"); len(line) > 0 && !r.dropped {
		r.report.Relay(line)
	}
	r.line = r.line[:0]
}
