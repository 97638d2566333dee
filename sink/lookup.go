package sink

import (
	"context"
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// lookUp shows the plan the stored documents that have its keys. It reports
// whether the server matched one that the plan cannot place.
func (w *writer) lookUp(ctx context.Context) (unplaced bool, err error) {
	p, projection := &w.plan, w.projection()
	heads := make([]int32, len(p.chains))
	for i, c := range p.chains {
		heads[i] = c.rows[0]
	}
	if w.leading != nil {
		if done, err := w.lookUpLoosely(ctx, heads, projection); err != nil || done {
			return false, err
		}
		w.leading = nil
		p.reset(w.batch, p.rows)
	}
	for filter := range keyFilters(w.batch, heads, w.cfg.key()) {
		err := w.find(ctx, filter, projection, 0, func(stored []byte) { unplaced = !p.found(stored) || unplaced })
		if err != nil {
			return false, err
		}
	}
	return unplaced, nil
}

// lookUpLoosely asks only for the part of a composite key that leads its index,
// which costs the server a fraction of an $or. That pays while the part nearly
// tells documents apart; done is false once it does not.
func (w *writer) lookUpLoosely(ctx context.Context, heads []int32, projection []byte) (done bool, err error) {
	limit, seen, plain := 2*len(heads)+100, 0, true
	for filter := range keyFilters(w.batch, heads, [][]string{w.leading}) {
		err = w.find(ctx, filter, projection, limit, func(stored []byte) {
			if seen++; !w.plan.found(stored) && w.mayMatchInArray(stored) {
				plain = false
			}
		})
	}
	return plain && seen < limit, err
}

// mayMatchInArray reports whether the server could match stored with a key
// other than the one that we read in it.
func (w *writer) mayMatchInArray(stored []byte) bool {
	return slices.ContainsFunc(w.cfg.key(), func(path []string) bool {
		v := valueAt(stored, path)
		return v.Type == 0 || v.Type == bsoncore.TypeArray
	})
}

// projection names the fields that the plan needs to see, or is nil for all.
func (w *writer) projection() []byte {
	const mostNames = 32
	m := w.cfg.mode()
	if m.change != nil && !m.byLeaf || w.target.sharded || w.batch.anyDoubt(w.plan.rows) {
		return nil
	}
	var names []string
	for _, path := range w.cfg.key() {
		if !slices.Contains(names, path[0]) {
			names = append(names, path[0])
		}
	}
	if m.byLeaf {
		for _, row := range w.plan.rows {
			for e := range elements(w.batch.doc(row)) {
				if name := e.KeyBytes(); !slices.Contains(names, string(name)) {
					if names = append(names, string(name)); len(names) > mostNames {
						return nil
					}
				}
			}
		}
	}
	start, dst := bsoncore.ReserveLength(nil)
	for _, name := range names {
		dst = bsoncore.AppendBooleanElement(dst, name, true)
	}
	return closeDocument(dst, start)
}

// find passes each document that matches filter to found, which may not keep
// it. projection is nil for whole documents, and limit 0 for all.
func (w *writer) find(ctx context.Context, filter, projection []byte, limit int, found func(doc []byte)) error {
	command := bson.D{
		{Key: "find", Value: w.target.name},
		{Key: "filter", Value: bson.Raw(filter)},
		{Key: "limit", Value: limit},
		{Key: "batchSize", Value: 3 * MaxBatchSize},
	}
	if projection != nil {
		command = append(command, bson.E{Key: "projection", Value: bson.Raw(projection)})
	}
	if w.replicated { // a cluster's default may be one that lags behind our writes
		command = append(command, bson.E{Key: "readConcern", Value: bson.D{{Key: "level", Value: "local"}}})
	}
	cursor, err := w.db.RunCommandCursor(ctx, command)
	if err != nil {
		return err
	}
	for cursor.Next(ctx) {
		found(cursor.Current)
	}
	return errors.Join(cursor.Err(), cursor.Close(ctx))
}
