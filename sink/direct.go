package sink

import (
	"context"
	"slices"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// storeDirectly settles rows without a look-up, leaving it to the server to
// match keys. That is slower, but holds under a collation, for keys stored in
// arrays, and for a user who may not read. Replies count documents without
// naming them, so the outcomes are right in total, not row by row.
func (w *writer) storeDirectly(ctx context.Context, rows []int32) error {
	m := w.cfg.mode()
	d := &directWrite{writer: w, ordered: w.target.foldsText() || len(w.plan.chains) < len(rows)}
	switch {
	case m.deletes:
		return d.deleteEach(ctx, rows)
	case m.change == nil && len(w.cfg.key()) == 1 && containsAll(w.cfg.key(), idKey):
		return d.insertNewIDs(ctx, rows)
	case m.change != nil && !m.byLeaf && w.cfg.Newer == nil:
		return d.update(ctx, rows, d.upsertReplacement, true)
	}
	// Two passes, since an upsert of leaves would sort a new document's fields.
	if err := d.update(ctx, rows, d.insertIfAbsent, m.change == nil); err != nil || m.change == nil {
		return err
	}
	return d.update(ctx, w.batch.unsettled(slices.Clone(rows)), d.changeIfPresent, true)
}

type directWrite struct {
	*writer
	ordered  bool // two of the rows may have one key
	modified int  // documents that no row has been credited with yet
}

func (d *directWrite) inOrder(v verb) verb {
	v.ordered = d.ordered
	return v
}

// update sends one statement for each row. last says that a row which inserts
// nothing is settled by it too.
func (d *directWrite) update(ctx context.Context, rows []int32, body func(int32) ([]byte, error), last bool) error {
	return d.write(ctx, d.inOrder(verbUpdate), d.eachRow(rows, body), func(ran []*statement, t tally) error {
		d.modified += t.modified
		for _, s := range ran {
			switch {
			case s.refusal != nil:
				d.batch.settle(s.rows[0], Rejected, refusalReason(s.refusal))
			case s.upserted:
				d.batch.settle(s.rows[0], Inserted, nil)
			case last:
				d.batch.settle(s.rows[0], countDown(&d.modified, Updated), nil)
			}
		}
		return nil
	})
}

// countDown returns outcome while any of its count is left, and then Unchanged.
func countDown(count *int, outcome Outcome) Outcome {
	if *count > 0 {
		*count--
		return outcome
	}
	return Unchanged
}

func (d *directWrite) insertNewIDs(ctx context.Context, rows []int32) error {
	return d.write(ctx, d.inOrder(verbInsert), d.eachRow(rows, d.batch.asDocument), func(ran []*statement, _ tally) error {
		for _, s := range ran {
			switch {
			case s.refusal == nil:
				d.batch.settle(s.rows[0], Inserted, nil)
			case clashesOnID(s.refusal):
				d.batch.settle(s.rows[0], Unchanged, nil)
			default:
				d.batch.settle(s.rows[0], Rejected, refusalReason(s.refusal))
			}
		}
		return nil
	})
}

// deleteEach deletes one match for each row, which counts the rows that have
// one, and then any others.
func (d *directWrite) deleteEach(ctx context.Context, rows []int32) error {
	list := d.eachRow(rows, func(row int32) ([]byte, error) {
		return appendDelete(nil, bsoncore.BuildDocument(nil, appendKeyEquals(nil, d.batch.doc(row), d.cfg.key())), 1), nil
	})
	hits := 0
	err := d.write(ctx, verbDelete, list, func(ran []*statement, t tally) error {
		d.doubt(ran) // until the others are gone too
		hits += t.matched
		return nil
	})
	if err == nil {
		_, err = d.deleteMatches(ctx, rows, rows)
	}
	if err != nil {
		return err
	}
	for _, row := range rows {
		d.batch.settle(row, countDown(&hits, Deleted), nil)
	}
	return nil
}

// given returns a row's document without the _id that we generated.
func (d *directWrite) given(row int32) []byte {
	doc := d.batch.doc(row)
	if d.batch.Rows[row].ownID {
		return doc
	}
	rest := afterID(doc)
	return bsoncore.BuildDocument(nil, rest[:len(rest)-1])
}

func (d *directWrite) upsertReplacement(row int32) ([]byte, error) {
	doc := d.given(row)
	return d.statement(doc, nil, replaceWith(keepingID(doc)), true), nil
}

func (d *directWrite) insertIfAbsent(row int32) ([]byte, error) {
	doc := d.given(row)
	// An upsert that finds nothing starts from the key's fields alone.
	seeded := map[string]bool{}
	for _, path := range d.cfg.key() {
		seeded[path[0]] = true
	}
	size := operator("$size", operator("$objectToArray", text("$$ROOT")))
	isNew := operator("$eq", array(size, bsoncore.Value{Type: bsoncore.TypeInt32, Data: bsoncore.AppendInt32(nil, int32(len(seeded)))}))
	return d.statement(doc, nil, replaceWith(operator("$cond", array(isNew, literal(doc), text("$$ROOT")))), true), nil
}

func (d *directWrite) changeIfPresent(row int32) ([]byte, error) {
	doc := d.given(row)
	if !d.cfg.mode().byLeaf {
		return d.statement(doc, d.cfg.Newer, replaceWith(keepingID(doc)), false), nil
	}
	leaves, err := appendLeaves(nil, nil, doc)
	return d.statement(doc, d.cfg.Newer, operator("$set", document(bsoncore.BuildDocument(nil, leaves))), false), err
}

func (d *directWrite) statement(doc []byte, newer []string, update bsoncore.Value, upsert bool) []byte {
	start, dst := bsoncore.ReserveLength(nil)
	filter, dst := bsoncore.AppendDocumentElementStart(dst, "q")
	dst = closeDocument(appendNotNewer(appendKeyEquals(dst, doc, d.cfg.key()), doc, newer), filter)
	dst = bsoncore.AppendBooleanElement(bsoncore.AppendValueElement(dst, "u", update), "upsert", upsert)
	if d.plan.upserts && d.wireVersion >= wire80 { // the key has an index, but may be stored twice
		dst = bsoncore.AppendDocumentElement(dst, "sort", bsoncore.BuildDocument(nil, bsoncore.AppendInt32Element(nil, "_id", 1)))
		dst = bsoncore.AppendStringElement(dst, "hint", d.index)
	}
	return closeDocument(dst, start)
}

// The rest builds pipeline updates, in which a row is a literal and can never
// act as an operator or a path.

func replaceWith(expression bsoncore.Value) bsoncore.Value {
	return array(operator("$replaceWith", expression))
}

// keepingID is doc behind the stored _id, so that an equal row modifies nothing.
func keepingID(doc []byte) bsoncore.Value {
	return operator("$mergeObjects", array(operator("_id", text("$_id")), literal(doc)))
}

func literal(doc []byte) bsoncore.Value { return operator("$literal", document(doc)) }

func operator(name string, operand bsoncore.Value) bsoncore.Value {
	return document(bsoncore.BuildDocument(nil, bsoncore.AppendValueElement(nil, name, operand)))
}

func document(doc []byte) bsoncore.Value {
	return bsoncore.Value{Type: bsoncore.TypeEmbeddedDocument, Data: doc}
}

func array(items ...bsoncore.Value) bsoncore.Value {
	return bsoncore.Value{Type: bsoncore.TypeArray, Data: bsoncore.BuildArray(nil, items...)}
}

func text(s string) bsoncore.Value {
	return bsoncore.Value{Type: bsoncore.TypeString, Data: bsoncore.AppendString(nil, s)}
}
