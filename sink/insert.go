package sink

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/mongo"
)

// insert stores rows as new documents. Each has its _id already, so one that an
// earlier attempt stored comes back as a duplicate.
func (w *writer) insert(ctx context.Context, rows []int32) error {
	b, v := w.batch, verbInsert
	if w.target.timeSeries {
		v.numbered = true
		var err error
		if rows, err = w.findMeasurements(ctx, rows); err != nil {
			return err
		}
	}
	return w.write(ctx, v, w.eachRow(rows, b.asDocument), func(ran []*statement, _ tally) error {
		var clashes []*statement
		for _, s := range ran {
			switch row := s.rows[0]; {
			case s.refusal == nil:
				b.settle(row, Inserted, nil)
			case b.Rows[row].doubt && s.refusal.Code == codeDuplicateKey:
				clashes = append(clashes, s)
			default:
				b.settle(row, Rejected, refusalReason(s.refusal))
			}
		}
		return w.settleClashes(ctx, ran, clashes)
	})
}

func (b *Batch) asDocument(row int32) ([]byte, error) { return b.doc(row), nil }

// landed settles a row that turns out to have been stored by an earlier attempt.
func (b *Batch) landed(row int32) {
	if b.replay {
		b.settle(row, Skipped, nil)
	} else {
		b.settle(row, Inserted, nil)
	}
}

// settleClashes tells rows that clash with their own earlier attempt from true
// duplicates. ran is the whole command that they were in.
func (w *writer) settleClashes(ctx context.Context, ran, clashes []*statement) error {
	b := w.batch
	var unclear []int32
	for _, s := range clashes {
		if row := s.rows[0]; !b.Rows[row].ownID && clashesOnID(s.refusal) {
			b.landed(row)
		} else {
			unclear = append(unclear, row)
		}
	}
	if unclear == nil {
		return nil
	}
	// A document counts as stored for one row only.
	taken := map[string]bool{}
	for _, s := range ran {
		if s.refusal == nil {
			taken[string(appendKey(nil, s.body, idKey))] = true
		}
	}
	err := w.findByID(ctx, unclear, func(id string, row int32, stored []byte) {
		if !taken[id] && bytes.Equal(stored, b.doc(row)) {
			taken[id] = true
			b.landed(row)
		}
	})
	unreadable := hasCode(err, codeUnauthorized)
	if err != nil && !unreadable {
		return err
	}
	for _, s := range clashes {
		if unreadable && b.Rows[s.rows[0]].Outcome == Unsent && clashesOnID(s.refusal) {
			return errors.New("a write was interrupted, and this user may not read whether it was stored")
		}
		if b.Rows[s.rows[0]].Outcome == Unsent {
			b.settle(s.rows[0], Rejected, refusalReason(s.refusal))
		}
	}
	return nil
}

func clashesOnID(e *mongo.WriteError) bool {
	pattern, _ := e.Raw.Lookup("keyPattern").DocumentOK()
	fields, _ := pattern.Elements()
	return e.Code == codeDuplicateKey && len(fields) == 1 && fields[0].Key() == "_id"
}

// findByID calls found, in input order, for each of rows whose _id is stored.
func (w *writer) findByID(ctx context.Context, rows []int32, found func(id string, row int32, stored []byte)) error {
	byID := map[string][]int32{}
	for _, row := range rows {
		id := string(appendKey(nil, w.batch.doc(row), idKey))
		byID[id] = append(byID[id], row)
	}
	for filter := range keyFilters(w.batch, rows, idKey) {
		err := w.find(ctx, filter, nil, 0, func(stored []byte) {
			id := string(appendKey(nil, stored, idKey))
			for _, row := range byID[id] {
				found(id, row, stored)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// findMeasurements settles the rows in doubt that a time-series collection
// holds, and returns the rest. Its _id is not unique, so a resend would be
// stored again.
func (w *writer) findMeasurements(ctx context.Context, rows []int32) ([]int32, error) {
	b := w.batch
	inDoubt := slices.DeleteFunc(slices.Clone(rows), func(i int32) bool { return !b.Rows[i].doubt })
	if len(inDoubt) == 0 {
		return rows, nil
	}
	if slices.ContainsFunc(inDoubt, func(i int32) bool { return b.Rows[i].ownID }) {
		return nil, errors.New("a write was interrupted, and a time-series collection cannot show whether rows with their own _id were stored")
	}
	// A time-series collection takes no such update, but any name will do.
	if err := w.barrier(ctx, w.stagingName()); err != nil {
		return nil, err
	}
	err := w.findByID(ctx, inDoubt, func(_ string, row int32, _ []byte) { b.landed(row) })
	return b.unsettled(slices.Clone(rows)), err
}
