// Package load is the pipeline: it reads the inputs, converts their rows on
// every core, puts them back in order, hands them to the sink in batches, and
// accounts for each.
package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"mongo-sink/convert"
	"mongo-sink/internal/report"
	"mongo-sink/sink"
)

// Config is one validated run.
type Config struct {
	Files   []string // "-" is standard input, as is none
	Exec    string   // a producer to run in their place
	Convert convert.Options
	// AssumedZone describes Convert's zone if the user did not choose it.
	AssumedZone string

	Sink          sink.Config
	FlushInterval time.Duration
	Rate          Rate

	MaxErrors  *Amount // nil: no budget
	MinRows    *Amount // nil: the default
	Rejects    string
	Checkpoint string

	DryRun, Infer bool
	Progress      bool
}

func (c *Config) clears() bool { return c.Sink.Overwrite || c.Sink.DeleteFirst != nil }

// Streams are the process's standard input and output.
type Streams struct {
	In  io.Reader
	Out io.Writer
}

// ErrRejects is Run's result when the input was loaded to its end, and some
// rows were rejected with no budget for them.
var ErrRejects = errors.New("some rows were rejected")

// A load is the state of one Run.
type load struct {
	Config
	streams Streams
	report  *report.Reporter
	inputs  []*input
	ledger  ledger

	passed   int64 // lines passed over
	usedZone bool
}

// Run does what cfg says. When ctx ends, it stops reading, writes the rows in
// hand and returns ctx's cause. A usage error means that nothing was written.
func Run(ctx context.Context, cfg Config, streams Streams, r *report.Reporter) error {
	l := &load{Config: cfg, streams: streams, report: r}
	l.ledger = ledger{report: r, budget: cfg.MaxErrors}
	defer context.AfterFunc(ctx, func() {
		time.Sleep(time.Second)
		r.Notice("finishing the work in hand; a second signal exits at once")
	})()
	if err := l.findInputs(); err != nil {
		return err
	}
	defer l.closeInputs()
	if cfg.Infer {
		return l.infer(ctx)
	}
	if err := l.checkHeaders(ctx); err != nil {
		return err
	}
	run := l.store
	if cfg.DryRun {
		run = l.dryRun
	}
	err := run(ctx)
	l.noteAssumptions()
	l.ledger.close()
	if err == nil && l.ledger.counts.Read() == 0 {
		r.Notice("the input has no rows")
	}
	if err == nil && l.ledger.unbudgeted() {
		return ErrRejects
	}
	return err
}

func (l *load) infer(ctx context.Context) error {
	in := l.inputs[0].start(ctx, &l.report.Bytes)
	defer in.stop()
	spec, err := convert.Infer(in, &l.Convert, l.report.Notice)
	if err != nil {
		return l.inputs[0].blame(err)
	}
	_, err = fmt.Fprintln(l.streams.Out, spec)
	return err
}

// observe keeps what the summary says of a piece's lines.
func (l *load) observe(p *piece) {
	l.passed += int64(p.Passed)
	l.usedZone = l.usedZone || p.UsedZone
}

func (l *load) noteAssumptions() {
	if l.passed > 0 {
		l.report.Note(fmt.Sprintf("passed over %s that held no row", report.Plural(l.passed, "line")))
	}
	if l.usedZone && l.AssumedZone != "" {
		l.report.Note(fmt.Sprintf("times with no offset were read in %s; --timezone names another", l.AssumedZone))
	}
}
