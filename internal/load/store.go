package load

import (
	"context"
	"errors"
	"fmt"

	"mongo-sink/internal/advice"
	"mongo-sink/internal/report"
	"mongo-sink/sink"
)

// store loads the input into the server, and clears old data if all is well.
func (l *load) store(ctx context.Context) error {
	marks, err := l.openMarks()
	if err != nil {
		return err
	}
	defer marks.close()
	if err := l.openRejects(marks.state.RejectsSizes); err != nil {
		return err
	}
	if marks.state.RejectsSizes, err = l.ledger.publish(); err != nil {
		return err
	}
	if l.Progress {
		defer l.report.ShowProgress(l.inputSize())()
	}
	l.Sink.Notify = l.report.Notice
	var target *sink.Sink
	err = l.onServer(ctx, func(ctx context.Context) (err error) {
		target, err = sink.Open(ctx, l.Sink)
		return err
	})
	if err != nil {
		return err
	}
	f := newFeeder(l, target, marks)
	err = l.fill(ctx, f)
	target.Close()
	l.ledger.counts.Retries = target.Retries()
	l.report.Update(l.ledger.counts)
	if err == nil {
		return marks.remove()
	}
	return l.explainFailure(err, f)
}

// onServer runs work, which waits on the server. If the end of ctx is what
// stopped it, that is the error.
func (l *load) onServer(ctx context.Context, work func(context.Context) error) error {
	l.report.Busy.Add(1)
	defer l.report.Busy.Add(-1)
	err := work(ctx)
	if errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	return err
}

func (l *load) fill(ctx context.Context, f *feeder) error {
	checksFirst := l.Sink.DeleteFirst != nil && !l.Sink.Resumed
	if checksFirst {
		if err := l.checkBeforeDeleting(ctx, f); err != nil {
			return err
		}
	}
	if err := f.feed(ctx, l.read(ctx, checksFirst)); err != nil {
		return err
	}
	if read, checked := l.ledger.counts.Read(), f.marks.checked(); read < checked || checksFirst && read > checked {
		return fmt.Errorf("the input has %d rows, but had %d when --delete-first checked it", read, checked)
	}
	if err := l.ledger.overBudget(); err != nil || l.Sink.DeleteFirst != nil {
		return err
	}
	if err := l.checkFitToClear(ctx, f.sink); err != nil || !l.Sink.Overwrite {
		return err
	}
	return l.onServer(ctx, f.sink.Swap)
}

// checkBeforeDeleting reads the whole input once, and leaves it to be read again.
func (l *load) checkBeforeDeleting(ctx context.Context, f *feeder) error {
	for _, in := range l.inputs {
		if err := in.keep(); err != nil {
			return err
		}
	}
	if err := l.check(ctx, nil); err != nil {
		return err
	}
	if err := l.checkFitToClear(ctx, f.sink); err != nil {
		return err
	}
	sizes, err := l.ledger.publish()
	f.marks.state.Checked, f.marks.state.RejectsSizes = l.ledger.counts.Read(), sizes
	l.ledger.counts, l.passed = report.Counts{}, 0
	return err
}

// checkFitToClear judges an input that has ended within its budget.
func (l *load) checkFitToClear(ctx context.Context, target *sink.Sink) error {
	if l.clears() && l.ledger.unbudgeted() {
		return advice.Hint(errors.New("old data is not cleared for an input with rejected rows"),
			"--max-errors %d would allow it", l.ledger.counts.Rejected)
	}
	return l.checkMinRows(ctx, target)
}

var defaultMinRows, _ = ParseAmount("50%")

// checkMinRows needs target only for a percentage.
func (l *load) checkMinRows(ctx context.Context, target *sink.Sink) error {
	good, floor := l.ledger.counts.Read()-l.ledger.counts.Rejected, l.MinRows
	switch {
	case floor == nil && !l.clears():
		return nil
	case floor == nil && good == 0:
		return advice.Hint(errors.New("old data is not cleared for an input with no good rows"), "--min-rows 0 would allow it")
	case floor == nil:
		floor = defaultMinRows
	}
	var old int64
	of := ""
	if floor.IsPercent() {
		err := l.onServer(ctx, func(ctx context.Context) (err error) {
			old, err = target.CountOld(ctx)
			return err
		})
		if err != nil {
			return err
		}
		of = fmt.Sprintf(" of the %s that would be cleared", report.Plural(old, "document"))
	}
	if floor.compare(good, old) >= 0 {
		return nil
	}
	return advice.Hint(fmt.Errorf("the input has %s, which is fewer than %v%s", report.Plural(good, "good row"), floor, of),
		"--min-rows %d would allow it", good)
}

// explainFailure notes the state in which err leaves the target.
func (l *load) explainFailure(err error, f *feeder) error {
	name := advice.Quote(l.Sink.Collection)
	switch {
	case advice.IsUsage(err) && !f.begun:
		return err
	case errors.Is(err, sink.ErrSwapUnknown):
		l.report.Note(name + " holds either all its old data or all the new")
	case l.Sink.DeleteFirst != nil && (f.deleting || l.Sink.Resumed):
		l.report.Note("--delete-first has run, so " + name + " is incomplete until this load succeeds")
	case errors.Is(err, sink.ErrOvertaken):
		return err
	case l.clears():
		l.report.Note(name + " is as it was")
	case l.Sink.Mode == "insert" && l.Checkpoint == "" && l.ledger.counts.Inserted > 0:
		l.report.Note("the inserted rows stay, and another run would insert them again")
	}
	if f.marks.saved || l.Sink.Resumed {
		l.report.Note("the same command continues from " + l.Checkpoint + "; remove that file to start afresh")
	}
	if advice.IsUsage(err) { // too late for an exit code that says nothing was written
		return advice.Hint(errors.New(err.Error()), "%s", advice.HintOf(err))
	}
	return err
}
