package load

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"mongo-sink/convert"
	"mongo-sink/internal/report"
	"mongo-sink/sink"
)

// mostRawBytes bounds the rows that a batch keeps for the rejects file.
const mostRawBytes = 2 << 20

// A batch is the sink's, with what is needed to name its rows.
type batch struct {
	*sink.Batch
	origin *origin
	places []place
	raw    []byte // each row as it came, if there is a rejects file
	end    int64  // the number of the row after its last; 0 if no checkpoint may count it
}

type place struct {
	line   int64
	rawEnd uint32
	named  bool // it was rejected, and the user told, before the load began
}

// A feeder fills batches with rows in input order and submits them, while a
// collector takes their outcomes in the same order. Reusing a fixed number of
// batches bounds memory, and how far the input can run ahead of the server.
type feeder struct {
	*load
	sink     *sink.Sink
	marks    *marks
	throttle throttle

	free, submitted chan *batch
	current         *batch // nil while no row waits
	due             *time.Timer

	next     int64 // the number of the next row to add
	rejected int64 // rows rejected before they were sent
	begun    bool
	deleting bool
	cut      bool // the batch being filled is addCut's
}

func newFeeder(l *load, target *sink.Sink, m *marks) *feeder {
	f := &feeder{
		load: l, sink: target, marks: m, due: time.NewTimer(0),
		free: make(chan *batch, sink.InFlight), submitted: make(chan *batch, sink.InFlight),
		next: m.state.Done, rejected: m.state.Rejected,
	}
	f.due.Stop()
	for range sink.InFlight {
		f.free <- &batch{Batch: target.NewBatch()}
	}
	return f
}

// errStopped ends feeding for a reason that the collector knows.
var errStopped = errors.New("stopped")

// feed returns when every row that it took from source has its outcome.
func (f *feeder) feed(ctx context.Context, source *source) error {
	f.throttle = newThrottle(f.Rate)
	failed, collected := make(chan struct{}), make(chan error)
	go func() { collected <- f.collect(failed) }()
	err := f.take(ctx, source, failed)
	source.cancel()
	if f.current != nil { // what could not be submitted is counted as unsent
		f.current.end = 0
		f.report.Busy.Add(1)
		f.submitted <- f.current
	}
	close(f.submitted)
	err = cmp.Or(<-collected, err)
	source.stop()
	return err
}

func (f *feeder) take(ctx context.Context, source *source, failed <-chan struct{}) error {
	for {
		var err error
		select {
		case <-failed:
			return errStopped
		case <-f.due.C:
			err = f.submit(ctx, false)
		case p, ok := <-source.pieces:
			if !ok {
				return f.finish(ctx, source.err)
			}
			<-p.converted
			f.observe(p)
			err = f.takePiece(ctx, p)
			source.free <- p
		}
		if err != nil {
			return err
		}
	}
}

// finish submits the last rows, also of an input that ended badly.
func (f *feeder) finish(ctx context.Context, readErr error) error {
	if err := f.submit(ctx, true); err != nil || readErr != nil {
		return cmp.Or(err, readErr)
	}
	if err := f.marks.checkReached(); err != nil || f.begun || !f.clears() {
		return err
	}
	return f.begin(ctx, f.sink.NewBatch())
}

func (f *feeder) takePiece(ctx context.Context, p *piece) error {
	for i := range p.Rows {
		row := &p.Rows[i]
		var err error
		switch {
		case f.marks.catchingUp():
			err = f.catchUp(ctx, p.origin, row)
		case row.Err != nil && !row.Terminated && i == len(p.Rows)-1:
			err = f.addCut(ctx, p.origin, row)
		default:
			err = f.add(ctx, p.origin, row, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// catchUp takes a row that an earlier run has sent. Only when all of those have
// proved unchanged are the ones that it did not see acknowledged sent again.
func (f *feeder) catchUp(ctx context.Context, from *origin, row *convert.Row) error {
	held, err := f.marks.hold(from, row)
	if err != nil || f.marks.catchingUp() {
		return err
	}
	// The collector has had nothing to count yet.
	f.ledger.counts.Rejected = f.rejected
	f.ledger.counts.Skipped = f.next - f.rejected
	for i := range held {
		if err := f.add(ctx, held[i].origin, &held[i].Row, true); err != nil {
			return err
		}
	}
	return f.submit(ctx, false)
}

// addCut adds a rejected row that a dying producer may have cut. The checkpoint
// leaves it out, since it may come whole next time.
func (f *feeder) addCut(ctx context.Context, from *origin, row *convert.Row) error {
	if err := f.submit(ctx, false); err != nil {
		return err
	}
	f.cut = true
	defer func() { f.cut = false }()
	return cmp.Or(f.add(ctx, from, row, false), f.submit(ctx, false))
}

func (f *feeder) add(ctx context.Context, from *origin, row *convert.Row, replay bool) error {
	if f.current != nil && f.current.origin != from {
		if err := f.submit(ctx, false); err != nil {
			return err
		}
	}
	if f.current == nil {
		f.current = <-f.free
		f.current.Reset(f.next, replay)
		f.current.origin, f.current.places, f.current.raw = from, f.current.places[:0], f.current.raw[:0]
		f.due.Reset(f.FlushInterval)
	}
	b := f.current
	if !replay {
		f.marks.see(from, row)
	}
	if row.Err != nil {
		b.Reject(row.Err)
	} else {
		b.Add(row.Doc)
	}
	if f.Rejects != "" {
		b.raw = appendRaw(b.raw, from, row)
	}
	rejected := b.Rows[len(b.Rows)-1].Outcome == sink.Rejected
	b.places = append(b.places, place{line: row.Line, rawEnd: uint32(len(b.raw)), named: rejected && f.next < f.marks.checked()})
	f.next++
	if rejected {
		// No row after the one that stops the load is sent.
		if f.rejected++; f.ledger.tooMany(f.rejected) != nil {
			return cmp.Or(f.submit(ctx, true), errStopped)
		}
	}
	if f.throttle.add(row.Raw) || b.Full() || len(b.raw) >= mostRawBytes {
		return f.submit(ctx, false)
	}
	return nil
}

// submit sends the rows that wait, if any. last says that none will follow.
func (f *feeder) submit(ctx context.Context, last bool) error {
	b := f.current
	if b == nil {
		return nil
	}
	f.due.Stop()
	if f.sink.Err() != nil {
		return errStopped
	}
	if !f.begun && slices.ContainsFunc(b.Rows, func(r sink.Row) bool { return r.Outcome != sink.Rejected }) {
		if err := f.begin(ctx, b.Batch); err != nil {
			return err
		}
	}
	f.throttle.wait(ctx)
	if b.end = 0; f.begun && !f.cut && f.Checkpoint != "" {
		if err := f.marks.send(f.next, f.sink.Identity()); err != nil {
			return err
		}
		b.end = f.next
	}
	f.current = nil
	f.report.Busy.Add(1)
	f.sink.Submit(b.Batch, last)
	f.submitted <- b
	return nil
}

// begin readies the target for first. A signal does not stop that, since the
// rows in hand are to be written; but it does prevent a delete.
func (f *feeder) begin(ctx context.Context, first *sink.Batch) error {
	return f.onServer(context.WithoutCancel(ctx), func(steady context.Context) error {
		if err := f.sink.Begin(steady, first); err != nil {
			return err
		}
		f.begun = true
		if f.Sink.DeleteFirst == nil || f.Sink.Resumed {
			return nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		f.deleting = true
		deleted, err := f.sink.Clear(steady)
		if err == nil {
			f.report.Note("--delete-first deleted " + report.Plural(deleted, "document"))
		}
		return err
	})
}
