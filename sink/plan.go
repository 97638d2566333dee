package sink

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"mongo-sink/internal/advice"
)

// A plan turns rows, and the stored documents that have their keys, into
// statements. It talks to no server. One plan serves a writer again and again.
type plan struct {
	rules *Rules
	// upserts says that a new key must be written as an upsert, since nothing
	// else would notice that another program has just stored it.
	upserts bool
	// folds says that only the last version of a document need be sent.
	folds bool
	// shardKey lists the fields that, with _id, tell a document's shard.
	shardKey [][]string

	batch  *Batch
	chains []chain
	byKey  map[string]int32 // places in chains
	steps  []step

	rows     []int32 // backs every chain's rows
	bodies   []byte  // backs the statements
	versions [2][]byte
	key      []byte
}

// A chain is the rows of one key, in input order.
type chain struct {
	rows       []int32
	first, end int32          // its steps
	matches    int            // stored documents with the key
	id         bsoncore.Value // the lowest _id among them
}

// A step settles some of a chain's rows, once the steps before it have.
type step struct {
	statement
	action action
}

type action uint8

const (
	actNone action = iota
	actInsert
	actUpsert
	actUpdate
	actDelete // has no body: the keys of many go in one statement
)

// reset starts a plan for rows.
func (p *plan) reset(b *Batch, rows []int32) {
	if p.byKey == nil {
		p.byKey = make(map[string]int32, len(rows))
	}
	if cap(p.bodies) > 2*commandBytes {
		p.bodies, p.versions = nil, [2][]byte{}
	}
	clear(p.byKey)
	p.batch, p.chains, p.steps, p.bodies = b, p.chains[:0], p.steps[:0], p.bodies[:0]
	p.rows = append(p.rows[:0], rows...)
	for i, row := range rows {
		if place, ok := p.byKey[b.key(row)]; ok {
			p.chains[place].rows = append(p.chains[place].rows, row)
			continue
		}
		p.byKey[b.key(row)] = int32(len(p.chains))
		p.chains = append(p.chains, chain{rows: p.rows[i : i+1 : i+1]})
	}
}

// found plans the chain that has stored's key. It returns false if there is
// none: the server then matched in a way that we do not mirror, as in an array.
func (p *plan) found(stored []byte) bool {
	p.key = appendKey(p.key[:0], stored, p.rules.key())
	place, ok := p.byKey[string(p.key)]
	if !ok {
		return false
	}
	c, id := &p.chains[place], valueAt(stored, idPath)
	if c.matches++; c.matches == 1 || compare(id, c.id) < 0 {
		c.id = bsoncore.Value{Type: id.Type, Data: p.keep(id.Data)}
		p.planChain(c, stored)
	} else if p.rules.mode().deletes && p.carriesID(c, id) {
		p.planChain(c, stored)
	}
	return true
}

// carriesID reports whether c's first row has id as its own _id.
func (p *plan) carriesID(c *chain, id bsoncore.Value) bool {
	return compare(valueAt(p.batch.doc(c.rows[0]), idPath), id) == 0
}

// finish plans the chains whose key was not found.
func (p *plan) finish() {
	for i := range p.chains {
		if c := &p.chains[i]; c.matches == 0 {
			p.planChain(c, nil)
		}
	}
}

func (p *plan) keep(data []byte) []byte {
	start := len(p.bodies)
	p.bodies = append(p.bodies, data...)
	return p.bodies[start:]
}

// planChain plays c's rows over stored, which is nil for none.
func (p *plan) planChain(c *chain, stored []byte) {
	b := p.batch
	c.first = int32(len(p.steps))
	folds := p.folds && !slices.ContainsFunc(c.rows, func(i int32) bool { return b.Rows[i].alone })
	before, current, from, landed := stored, stored, 0, true
	for i, number := range c.rows {
		row := &b.Rows[number]
		current, row.planned, row.Err = p.apply(current, number)
		if folds && i < len(c.rows)-1 {
			continue
		}
		if from == 0 && stored != nil && b.Rows[c.rows[0]].sentAs == Inserted {
			// An insert that was sent without a look-up may have met another document.
			landed = p.carriesID(c, c.id) && bytes.Equal(stored, current) &&
				(p.rules.mode().change != nil || bytes.Equal(stored, b.doc(c.rows[0])))
		}
		if landed {
			b.recallOutcomes(c.rows[from : i+1])
		}
		p.addStep(c.rows[from:i+1], before, current)
		before, from = current, i+1
	}
	c.end = int32(len(p.steps))
}

// apply returns what current becomes under a row. nil stands for no document.
func (p *plan) apply(current []byte, number int32) ([]byte, Outcome, error) {
	m, doc := p.rules.mode(), p.batch.doc(number)
	switch {
	case current == nil && m.deletes:
		return nil, Unchanged, nil
	case current == nil:
		return doc, Inserted, nil
	}
	if p.batch.Rows[number].ownID {
		if own, stored := valueAt(doc, idPath), valueAt(current, idPath); compare(own, stored) != 0 {
			return current, Rejected, fmt.Errorf("the row's _id %s differs from the stored document's, %s", show(own), show(stored))
		}
	}
	switch {
	case m.deletes:
		return nil, Deleted, nil
	case m.change == nil:
		return current, Unchanged, nil
	}
	if older, err := p.isOlder(doc, current); err != nil {
		return current, Rejected, err
	} else if older {
		return current, Unchanged, nil
	}
	next, err := m.change(p.versions[0][:0], current, doc)
	p.versions[0] = next
	switch {
	case err != nil:
		return current, Rejected, err
	case bytes.Equal(next, current):
		return current, Unchanged, nil
	}
	p.versions[0], p.versions[1] = p.versions[1], next
	return next, Updated, nil
}

// isOlder applies Rules.Newer.
func (p *plan) isOlder(doc, stored []byte) (bool, error) {
	path := p.rules.Newer
	if path == nil {
		return false, nil
	}
	ours, theirs := valueAt(doc, path), valueAt(stored, path)
	if isNull(theirs) {
		return false, nil
	}
	if !sameKind(ours, theirs) {
		return false, fmt.Errorf("--newer field %s is %s, which cannot be compared with the stored one, %s", dotted(path), kindName(ours), kindName(theirs))
	}
	order := compare(ours, theirs)
	if x, ok := numberIn(ours); ok {
		if y, ok := numberIn(theirs); ok && (x < y) != (order < 0) && x != y {
			err := fmt.Errorf("--newer field %s is text, in which %s and the stored %s sort otherwise than as numbers", dotted(path), show(ours), show(theirs))
			return false, advice.Hint(err, "give the column a type, as in %s:long", dotted(path))
		}
	}
	return order < 0, nil
}

// numberIn returns the number that a string spells.
func numberIn(v bsoncore.Value) (float64, bool) {
	if v.Type != bsoncore.TypeString || len(bytes.Trim(v.Data[4:len(v.Data)-1], "0123456789.-")) > 0 {
		return 0, false
	}
	n, err := strconv.ParseFloat(v.StringValue(), 64)
	return n, err == nil
}

// addStep adds the step by which rows take a document from before to after.
func (p *plan) addStep(rows []int32, before, after []byte) {
	// A write that may have landed is confirmed only by another.
	doubt := p.batch.anyDoubt(rows)
	s := step{statement: statement{rows: rows}}
	start := len(p.bodies)
	switch {
	case after == nil:
		if before != nil || doubt {
			s.action = actDelete
		}
	case before == nil && p.upserts:
		s.action, p.bodies = actUpsert, appendUpsert(p.bodies, after, p.rules.key())
		s.body = p.bodies[start:]
	case before == nil && len(rows) == 1:
		s.action, s.body = actInsert, after
	case before == nil:
		s.action, s.body = actInsert, p.keep(after)
	case doubt || !bytes.Equal(before, after):
		s.action, p.bodies = actUpdate, p.appendUpdate(p.bodies, before, after)
		s.body = p.bodies[start:]
	}
	p.steps = append(p.steps, s)
}

// appendUpsert stores doc if its key is absent. If the key has just appeared
// under another _id, the server refuses the statement.
func appendUpsert(dst, doc []byte, key [][]string) []byte {
	start, dst := bsoncore.ReserveLength(dst)
	filter, dst := bsoncore.AppendDocumentElementStart(dst, "q")
	dst = closeDocument(appendKeyEquals(dst, doc, key), filter)
	dst = bsoncore.AppendDocumentElement(dst, "u", doc)
	return closeDocument(bsoncore.AppendBooleanElement(dst, "upsert", true), start)
}

func (p *plan) appendUpdate(dst, before, after []byte) []byte {
	id := valueAt(before, idPath)
	changes := !bytes.Equal(before, after)
	start, dst := bsoncore.ReserveLength(dst)
	filter, dst := bsoncore.AppendDocumentElementStart(dst, "q")
	dst = p.appendShardKey(bsoncore.AppendValueElement(dst, "_id", id), before)
	if changes {
		dst = appendNotNewer(dst, after, p.rules.Newer)
	}
	dst = closeDocument(dst, filter)
	if changes && !p.rules.mode().byLeaf {
		return closeDocument(bsoncore.AppendDocumentElement(dst, "u", after), start)
	}
	var fields int32
	update, dst := bsoncore.AppendDocumentElementStart(dst, "u")
	if changes {
		fields, dst = bsoncore.AppendDocumentElementStart(dst, "$set")
		dst = appendChanges(dst, nil, before, after)
	} else {
		fields, dst = bsoncore.AppendDocumentElementStart(dst, "$setOnInsert")
		dst = bsoncore.AppendValueElement(dst, "_id", id)
	}
	return closeDocument(closeDocument(closeDocument(dst, fields), update), start)
}

// appendShardKey pins doc's shard, as an _id is unique only within one.
func (p *plan) appendShardKey(dst, doc []byte) []byte {
	for _, path := range p.shardKey {
		v := valueAt(doc, path)
		if v.Type == 0 && valueAt(doc, path[:1]).Type == 0 {
			v.Type = bsoncore.TypeNull
		}
		if v.Type != 0 && v.Type != bsoncore.TypeArray && v.Type != bsoncore.TypeUndefined {
			dst = appendCondition(dst, dotted(path), "$eq", v)
		}
	}
	return dst
}
