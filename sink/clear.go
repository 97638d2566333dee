package sink

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"mongo-sink/internal/advice"
)

// CountOld counts the documents that Swap or Clear would remove.
func (s *Sink) CountOld(ctx context.Context) (n int64, err error) {
	filter := s.cfg.DeleteFirst
	if filter == nil {
		filter = emptyDocument
	}
	err = s.patiently(ctx, func(ctx context.Context) (err error) {
		// The server's quick estimate can be far off after a crash.
		n, err = s.db.Collection(s.cfg.Collection).CountDocuments(ctx, filter)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("cannot count the old documents: %w", err)
	}
	return n, nil
}

// checkFilter has the server read the DeleteFirst filter.
func (s *Sink) checkFilter(ctx context.Context) error {
	err := s.retry(ctx, func(ctx context.Context) error {
		return s.db.RunCommand(ctx, bson.D{
			{Key: "explain", Value: deleteCommand(s.cfg.Collection, s.cfg.DeleteFirst)},
			{Key: "verbosity", Value: "queryPlanner"},
		}).Err()
	})
	if err == nil || hasCode(err, codeNamespaceNotFound) {
		return nil
	}
	if passing(err) || ctx.Err() != nil {
		return err
	}
	return advice.Usagef("the server refuses --delete-first: %w", err)
}

func deleteCommand(collection string, filter bson.Raw) bson.D {
	return bson.D{{Key: "delete", Value: collection}, {Key: "deletes", Value: []bson.Raw{appendDelete(nil, filter, 0)}}}
}

// Clear deletes the documents that match the DeleteFirst filter, and counts
// them. Call it after Begin, before any row is sent.
func (s *Sink) Clear(ctx context.Context) (int64, error) {
	comment := "mongo-sink clears " + s.db.Name() + "." + s.cfg.Collection
	var deleted int64
	err := s.patiently(ctx, func(ctx context.Context) error {
		// A delete that an earlier attempt or run left going would take our rows too.
		if err := s.awaitQuiet(ctx, commented(comment)); err != nil {
			return err
		}
		reply, err := s.alter(ctx, s.db, append(deleteCommand(s.cfg.Collection, s.cfg.DeleteFirst), bson.E{Key: "comment", Value: comment}))
		n, _ := reply.Lookup("n").AsInt64OK()
		deleted += n
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("--delete-first failed, and may have deleted some documents: %w", err)
	}
	return deleted, nil
}

// CheckConstants returns a usage error if a document with the fields of
// constants cannot match filter, so that a rerun would not clear what this
// run stores.
func CheckConstants(filter, constants bson.Raw) error {
	for e := range elements(filter) {
		if e.Key() == "$and" && e.Value().Type == bsoncore.TypeArray {
			for clause := range elements(e.Value().Data) {
				if doc, ok := clause.Value().DocumentOK(); ok {
					if err := CheckConstants(bson.Raw(doc), constants); err != nil {
						return err
					}
				}
			}
		}
		if v := valueAt(constants, strings.Split(e.Key(), ".")); v.Type != 0 && contradicts(e.Value(), v) {
			return advice.Usagef("--delete-first wants %s to be %s, but --set makes it %s (%s)", e.Key(), show(e.Value()), show(v), kindName(v))
		}
	}
	return nil
}

// contradicts reports whether v surely fails a filter's condition on its field.
func contradicts(condition, v bsoncore.Value) bool {
	if v.Type == bsoncore.TypeArray {
		return false
	}
	if condition.Type != bsoncore.TypeEmbeddedDocument || condition.Data[4] == 0 || condition.Data[5] != '$' {
		return differs(condition, v)
	}
	for e := range elements(condition.Data) {
		operand := e.Value()
		order, alike := compare(v, operand), sameKind(v, operand)
		var fails bool
		switch e.Key() {
		case "$eq":
			fails = order != 0
		case "$ne":
			fails = order == 0
		case "$gt":
			fails = !alike || order <= 0
		case "$gte":
			fails = !alike || order < 0
		case "$lt":
			fails = !alike || order >= 0
		case "$lte":
			fails = !alike || order > 0
		case "$in":
			fails = operand.Type == bsoncore.TypeArray &&
				!slices.ContainsFunc(slices.Collect(elements(operand.Data)), func(item bsoncore.Element) bool { return !differs(item.Value(), v) })
		}
		if fails {
			return true
		}
	}
	return false
}

// differs reports whether v surely does not match wanted, which may be a pattern.
func differs(wanted, v bsoncore.Value) bool {
	if wanted.Type == bsoncore.TypeRegex {
		return v.Type != bsoncore.TypeString
	}
	return compare(wanted, v) != 0
}
