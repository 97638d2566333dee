package load

import (
	"cmp"

	"mongo-sink/sink"
)

// collect accounts for each submitted batch in turn. At the first failure it
// stops the sink and closes failed, and goes on counting to the end.
func (f *feeder) collect(failed chan<- struct{}) error {
	var failure error
	for b := range f.submitted {
		b.Wait()
		f.report.Busy.Add(-1)
		whole, err := f.account(b)
		sizes, syncErr := f.ledger.publish()
		if failure == nil {
			if !whole {
				failure = f.sink.Err()
			}
			failure = cmp.Or(failure, err, syncErr, f.ledger.tooMany(f.ledger.counts.Rejected))
			if failure == nil && b.end > 0 {
				// While more is on its way, the next save will carry this too.
				failure = f.marks.done(b.end, f.ledger.counts.Rejected, sizes, len(f.submitted) == 0)
			}
			if failure != nil {
				f.sink.Abort()
				close(failed)
			}
		}
		f.free <- b
	}
	return cmp.Or(failure, f.marks.flush())
}

// account counts b's rows and names the rejected ones. whole is false if some
// are neither stored nor rejected.
func (f *feeder) account(b *batch) (whole bool, err error) {
	whole = true
	var rawStart uint32
	for i, at := range b.places {
		row := &b.Rows[i]
		f.ledger.count(row.Outcome)
		switch {
		case row.Outcome == sink.Unsent, row.Outcome == sink.Unconfirmed:
			whole = false
		case row.Outcome == sink.Rejected && !at.named:
			err = cmp.Or(err, f.ledger.name(b.origin, at.line, b.raw[rawStart:at.rawEnd], row.Err))
		}
		rawStart = at.rawEnd
	}
	return whole, err
}
