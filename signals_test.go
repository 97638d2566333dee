//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestASignalWritesTheRowsInHand(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		p, f := newPlace(t, sharedServer(t, standalone)), feeds(15)[0]
		run := p.start(f.with("--flush-interval", "1h", "--batch-size", "10", "-w", "1")...)
		run.send(f.all() + "15,1") // one write, so one read; the last row is not whole
		eventually(t, "the first batch", func() bool { return p.count() == 10 })
		must(t, run.Process.Signal(signal))
		r := run.wait(code) // while its input is open and silent
		if p.storedOnce(f, r); r.Status != "interrupted" {
			t.Error(r.stderr)
		}
	}
}

func TestCtrlCOnAPipelineIsNotTheEndOfTheInput(t *testing.T) {
	p, checkpoint := newPlace(t, sharedServer(t, standalone)), filepath.Join(t.TempDir(), "checkpoint")
	run := p.start(feeds(0)[0].with("--flush-interval", "1ms", "--checkpoint", checkpoint)...)
	run.send("1,1\n2,2")
	eventually(t, "the whole row", func() bool { return p.count() == 1 })
	time.Sleep(time.Second) // a person's pause
	must(t, run.stdin.Close())
	must(t, run.Process.Signal(syscall.SIGINT))
	run.wait(130)
	p.holds(map[int]int{1: 1})
	if _, err := os.Stat(checkpoint); err != nil {
		t.Error(err)
	}
}

func TestASecondSignalExitsAtOnce(t *testing.T) {
	p := newPlace(t, sharedServer(t, standalone))
	proxy := p.throughProxy()
	held, _ := proxy.HoldRequest("insert", 0)
	p.uri += "&appName=" + p.Name()
	p.fail("alwaysOn", `{"failCommands": ["insert"], "errorCode": 262}`)
	run := p.start("--flush-interval", "1ms", "--retry-for", "1h")
	run.send("a,b\n1,2\n")
	<-held
	must(t, run.Process.Signal(syscall.SIGINT))
	must(t, run.Process.Signal(syscall.SIGTERM))
	if _ = run.Wait(); run.ProcessState.ExitCode() != 130 && run.ProcessState.ExitCode() != 143 {
		t.Errorf("%v:\n%s", run.ProcessState, &run.stderr)
	}
}

func TestASignalEndsAllOfTheProducer(t *testing.T) {
	p, file := newPlace(t, sharedServer(t, standalone)), filepath.Join(t.TempDir(), "pid")
	noTerminal := &syscall.SysProcAttr{Setsid: true} // as under cron
	run := p.startWith(noTerminal, "--flush-interval", "1ms", "--exec", `trap '' TERM; sleep 600 & echo $! > `+file+`; printf 'a,b\n1,2\n'; wait`)
	eventually(t, "the row", func() bool { return p.count() == 1 })
	must(t, run.Process.Signal(syscall.SIGTERM))
	run.wait(143)
	pid, err := strconv.Atoi(strings.TrimSpace(readFile(t, file)))
	must(t, err)
	eventually(t, "the producer's child to end", func() bool {
		state, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat") // nothing may be there to reap it
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(state), ") Z ")
	})
}
