//go:build unix

package main

import (
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"mongo-sink/internal/mongotest"
)

// atTerminal runs a load with a terminal on all three streams, types keys, and
// returns all that it shows.
func (p *place) atTerminal(columns uint16, keys string, args ...string) string {
	cmd := exec.Command("mongo-sink", append([]string{"--uri", p.uri, "-d", "test", "-c", p.Name()}, args...)...)
	cmd.Env = append(mongotest.Environ(), "TERM=xterm")
	screen, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: columns})
	must(p.t, err)
	_, err = io.WriteString(screen, keys)
	must(p.t, err)
	shown, _ := io.ReadAll(screen) // it ends in an error on Linux
	must(p.t, cmd.Wait())
	must(p.t, screen.Close())
	return string(shown)
}

func TestLiveLineFitsTheTerminal(t *testing.T) {
	t.Parallel()
	f := feeds(1500)[0]
	file := writeFile(t, filepath.Join(t.TempDir(), "rows"), f.all())
	for columns, want := range map[uint16]string{20: `^[\d,]+ rows$`, 120: `^\[[=> ]+\] +\d+% [\d,]+ rows, .*rows/s$`} {
		shown := newPlace(t, sharedServer(t, standalone)).atTerminal(columns, "", f.with("--rate", "1000", file)...)
		frames := regexp.MustCompile("\r([^\r\n]+)\x1b\\[K").FindAllStringSubmatch(shown, -1)
		matched := false
		for _, frame := range frames {
			matched = matched || regexp.MustCompile(want).MatchString(frame[1])
			if len(frame[1]) >= int(columns) {
				t.Errorf("%q does not fit %d columns", frame[1], columns)
			}
		}
		if !matched || !strings.Contains(shown, "\r\x1b[Kmongo-sink: read 1,500 rows") {
			t.Errorf("%d columns show %q", columns, shown)
		}
	}
}

func TestTerminalAsInputSaysWhatItWaitsFor(t *testing.T) {
	p := newPlace(t, sharedServer(t, standalone))
	if shown := p.atTerminal(80, "1,2\n\x04", feeds(0)[0].args...); !strings.Contains(shown, "waiting for rows from the terminal") {
		t.Errorf("it shows %q", shown)
	}
	p.holds(map[int]int{1: 2})
}
