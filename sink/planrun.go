package sink

import (
	"context"
	"errors"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// A planRun carries out a writer's plan.
type planRun struct {
	*writer
	guessed bool // the plan takes every key to be absent, without a look-up
	missed  bool // a document was no longer as the look-up had shown it
}

func (r *planRun) all(ctx context.Context) error {
	p := &r.plan
	var inserts, updates []*statement
	var deletes []int32
	doomed := 0
	for _, c := range p.chains {
		switch s := &p.steps[c.first]; s.action {
		case actNone:
			r.confirm(s.rows)
		case actInsert:
			inserts = append(inserts, &s.statement)
		case actUpsert, actUpdate:
			updates = append(updates, &s.statement)
		case actDelete:
			deletes = append(deletes, s.rows[0])
			doomed += c.matches
		}
	}
	if err := r.write(ctx, verbUpdate, updates, r.settleUpdates); err != nil {
		return err
	}
	err := r.write(ctx, verbInsert, inserts, func(ran []*statement, _ tally) error {
		for _, s := range ran {
			r.settle(s)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := r.deleteKeys(ctx, deletes, doomed); err != nil {
		return err
	}
	err = r.laterSteps(ctx)
	r.countDuplicated()
	return err
}

// confirm gives rows their planned outcomes.
func (r *planRun) confirm(rows []int32) {
	for _, i := range rows {
		row := &r.batch.Rows[i]
		row.Outcome = row.planned
	}
}

// settle deals with one statement that ran. Rows that it leaves unsettled are
// planned again.
func (r *planRun) settle(s *statement) {
	if s.refusal == nil {
		r.confirm(s.rows)
		return
	}
	row := &r.batch.Rows[s.rows[0]]
	raced := row.planned == Inserted && (s.refusal.Code == codeDuplicateKey || s.refusal.Code == codeImmutableField)
	switch {
	case r.guessed:
		r.skipLookUp = false
	case len(s.rows) > 1: // which of the folded rows is at fault?
		for _, i := range s.rows {
			r.batch.Rows[i].alone = true
		}
	case raced && !row.clashed:
		row.clashed = true
	default:
		r.batch.settle(s.rows[0], Rejected, refusalReason(s.refusal))
	}
}

func (r *planRun) settleUpdates(ran []*statement, t tally) error {
	expected := 0
	for _, s := range ran {
		if s.refusal == nil {
			expected++
		}
	}
	if t.matched < expected { // and the reply does not say which
		r.missed = true
		r.doubt(ran)
		return nil
	}
	for _, s := range ran {
		r.settle(s)
	}
	return nil
}

// deleteKeys deletes every document with the key of one of heads, each of which
// is the first row of a chain. The look-up found doomed of them.
func (r *planRun) deleteKeys(ctx context.Context, heads []int32, doomed int) error {
	var rows []int32
	for _, head := range heads {
		c := r.plan.chains[r.plan.byKey[r.batch.key(head)]]
		rows = append(rows, r.plan.steps[c.first].rows...)
	}
	deleted, err := r.deleteMatches(ctx, heads, rows)
	if err == nil && deleted >= doomed {
		r.confirm(rows)
	} else if deleted > 0 || err == nil {
		r.missed = true
		r.batch.markDoubt(rows)
	}
	return err
}

// deleteMatches deletes every document with the key of one of heads, on behalf
// of rows, and counts them.
func (w *writer) deleteMatches(ctx context.Context, heads, rows []int32) (deleted int, err error) {
	if len(heads) == 0 {
		return 0, nil
	}
	var list []*statement
	for filter := range keyFilters(w.batch, heads, w.cfg.key()) {
		list = append(list, &statement{body: appendDelete(nil, filter, 0), rows: rows})
	}
	err = w.write(ctx, verbDelete, list, func(ran []*statement, t tally) error {
		deleted += t.matched
		for _, s := range ran {
			if s.refusal != nil {
				return refusalReason(s.refusal)
			}
		}
		return nil
	})
	return deleted, err
}

// appendDelete appends a statement that deletes limit matches, or all for 0.
func appendDelete(dst, filter []byte, limit int32) []byte {
	start, dst := bsoncore.ReserveLength(dst)
	dst = bsoncore.AppendDocumentElement(dst, "q", filter)
	return closeDocument(bsoncore.AppendInt32Element(dst, "limit", limit), start)
}

var errReplan = errors.New("the plan no longer holds")

// laterSteps runs, in order, the steps that follow a chain's first. They count
// on the steps before them, so the first surprise ends the plan.
func (r *planRun) laterSteps(ctx context.Context) error {
	p := &r.plan
	var updates []*statement
	for _, c := range p.chains {
		if c.end-c.first == 1 || !r.wentAsPlanned(&p.steps[c.first]) {
			continue
		}
		for i := c.first + 1; i < c.end; i++ {
			if p.steps[i].action == actUpdate {
				updates = append(updates, &p.steps[i].statement)
			} else if p.steps[i].action != actNone {
				break // it will be the first of the next plan
			}
		}
	}
	err := r.write(ctx, verbUpdateEach, updates, func(ran []*statement, t tally) error {
		if err := r.settleUpdates(ran, t); err != nil || r.missed || ran[len(ran)-1].refusal != nil {
			return errReplan
		}
		return nil
	})
	for _, c := range p.chains {
		for i := c.first + 1; i < c.end && r.wentAsPlanned(&p.steps[i-1]); i++ {
			if p.steps[i].action == actNone {
				r.confirm(p.steps[i].rows)
			}
		}
	}
	if errors.Is(err, errReplan) {
		return nil
	}
	return err
}

func (r *planRun) wentAsPlanned(s *step) bool {
	return s.refusal == nil && r.batch.Rows[s.rows[0]].Outcome != Unsent
}

func (r *planRun) countDuplicated() {
	if r.cfg.mode().change == nil {
		return
	}
	for _, c := range r.plan.chains {
		if c.matches > 1 && r.batch.Rows[c.rows[len(c.rows)-1]].Outcome != Unsent {
			r.duplicated.Add(1)
		}
	}
}
