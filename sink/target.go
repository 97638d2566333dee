package sink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"mongo-sink/internal/advice"
)

// target is what is known of a collection.
type target struct {
	name    string
	exists  bool
	uuid    bson.Binary
	options bson.Raw // nil where the user may not see them
	indexes []index  // likewise

	view, timeSeries, capped, sharded bool

	collation  bson.Raw // nil for none
	unreadable bool     // the user may not read documents
}

// foldsText reports whether the server may hold different strings equal.
func (t *target) foldsText() bool {
	return t.collation != nil || t.exists && t.unreadable && t.options == nil && t.indexes == nil
}

// checksRows reports whether the server may refuse one version of a document
// and take the next.
func (t *target) checksRows(key [][]string) bool {
	if !t.exists {
		return false
	}
	if t.options == nil || t.indexes == nil || t.options.Lookup("validator").Type != 0 {
		return true
	}
	return slices.ContainsFunc(t.indexes, func(ix index) bool {
		return ix.Name != idIndex && !ix.guards(key, t) && (ix.Unique || !ix.takesAnyDocument())
	})
}

func (s *Sink) inspect(ctx context.Context, name string) (*target, error) {
	var t *target
	err := s.retry(ctx, func(ctx context.Context) (err error) {
		if t, err = s.describe(ctx, name); err != nil || !t.exists || t.view {
			return err
		}
		if err := s.listIndexes(ctx, t); err != nil {
			return err
		}
		if s.mongos && !t.timeSeries {
			if err := s.askIfSharded(ctx, t); err != nil {
				return err
			}
		}
		if s.cfg.mode().keyed {
			return s.tryReading(ctx, t)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("cannot inspect %s: %w", advice.Quote(name), err)
	}
	return t, nil
}

// describe reads the collection's own entry in the catalogue.
func (c *connection) describe(ctx context.Context, name string) (*target, error) {
	filter := bson.D{{Key: "name", Value: name}}
	list, err := c.db.ListCollectionSpecifications(ctx, filter)
	if hasCode(err, codeUnauthorized) { // a user with rights on this collection alone
		list, err = c.db.ListCollectionSpecifications(ctx, filter, options.ListCollections().SetNameOnly(true).SetAuthorizedCollections(true))
	}
	t := &target{name: name, exists: len(list) > 0}
	if !t.exists {
		return t, err
	}
	entry := list[0]
	t.view, t.timeSeries, t.options = entry.Type == "view", entry.Type == "timeseries", entry.Options
	if entry.UUID != nil {
		t.uuid = *entry.UUID
	}
	t.capped, _ = t.options.Lookup("capped").BooleanOK()
	t.collation = collationIn(t.options)
	return t, nil
}

func collationIn(doc bson.Raw) bson.Raw {
	collation, _ := doc.Lookup("collation").DocumentOK()
	if locale, _ := collation.Lookup("locale").StringValueOK(); locale == "simple" {
		return nil
	}
	return collation
}

func (c *connection) listIndexes(ctx context.Context, t *target) error {
	cursor, err := c.db.Collection(t.name).Indexes().List(ctx)
	if hasCode(err, codeUnauthorized) {
		return nil
	}
	var specs []bson.Raw
	if err == nil {
		err = cursor.All(ctx, &specs)
	}
	t.indexes = make([]index, len(specs))
	for i, spec := range specs {
		t.indexes[i].spec = spec
		err = errors.Join(err, bson.Unmarshal(spec, &t.indexes[i]))
		if t.indexes[i].Name == idIndex && t.options == nil {
			t.collation = collationIn(spec)
		}
	}
	return err
}

// askIfSharded takes the collection to be sharded where it may not ask.
func (c *connection) askIfSharded(ctx context.Context, t *target) error {
	stats, err := c.db.RunCommand(ctx, bson.D{{Key: "collStats", Value: t.name}}).Raw()
	if hasCode(err, codeUnauthorized) {
		t.sharded = true
		return nil
	}
	t.sharded, _ = stats.Lookup("sharded").BooleanOK()
	return err
}

// tryReading learns whether the user may read, and the collation if the
// catalogue did not show it.
func (c *connection) tryReading(ctx context.Context, t *target) error {
	plan, err := c.db.RunCommand(ctx, bson.D{
		{Key: "explain", Value: bson.D{{Key: "find", Value: t.name}}},
		{Key: "verbosity", Value: "queryPlanner"},
	}).Raw()
	if hasCode(err, codeUnauthorized) {
		t.unreadable = true
		return nil
	}
	for _, path := range [][]string{{"queryPlanner"}, {"queryPlanner", "winningPlan", "shards", "0"}} {
		if planner, ok := plan.Lookup(path...).DocumentOK(); ok && t.collation == nil {
			t.collation = collationIn(planner)
		}
	}
	return err
}

// alter runs a command that changes the catalogue or deletes, at our write
// concern.
func (c *connection) alter(ctx context.Context, db *mongo.Database, command bson.D) (bson.Raw, error) {
	// Such a command may have no deadline, but its wait for other members must.
	var concern bson.D
	if err := bson.Unmarshal(c.writeConcern, &concern); err != nil {
		return nil, err
	}
	if c.replicated {
		concern = append(concern, bson.E{Key: "wtimeout", Value: max(c.retryFor, firstContact).Milliseconds()})
	}
	return db.RunCommand(ctx, append(command, bson.E{Key: "writeConcern", Value: concern})).Raw()
}

// create makes the collection that rows go to, and inspects it anew.
func (s *Sink) create(ctx context.Context, collectionOptions bson.D) error {
	command := append(bson.D{{Key: "create", Value: s.target.name}}, collectionOptions...)
	err := s.retry(ctx, func(ctx context.Context) error {
		_, err := s.alter(ctx, s.db, command)
		return err
	})
	if err != nil && !hasCode(err, codeNamespaceExists) {
		return fmt.Errorf("cannot create %s: %w", advice.Quote(s.target.name), err)
	}
	return s.reinspect(ctx)
}

func (s *Sink) reinspect(ctx context.Context) error {
	t, err := s.inspect(ctx, s.target.name)
	if err != nil {
		return err
	}
	// Building an index brings back a dropped collection, but not its options.
	replaced := s.target.exists && !bytes.Equal(t.uuid.Data, s.target.uuid.Data)
	if s.staging && (replaced || !t.exists && !s.cfg.Resumed) {
		return ErrOvertaken
	}
	s.target = t
	return nil
}

func (c *connection) drop(ctx context.Context, name string) error {
	_, err := c.alter(ctx, c.db, bson.D{{Key: "drop", Value: name}})
	if hasCode(err, codeNamespaceNotFound) {
		return nil
	}
	return err
}

// barrier is a write that matches nothing. The server acknowledges it only
// when every write before it meets our write concern.
func (c *connection) barrier(ctx context.Context, collection string) error {
	id := bson.D{{Key: "_id", Value: bson.NewObjectID()}}
	_, err := c.alter(ctx, c.db, bson.D{
		{Key: "update", Value: collection},
		{Key: "updates", Value: []bson.D{{
			{Key: "q", Value: id},
			{Key: "u", Value: bson.D{{Key: "$setOnInsert", Value: id}}},
			{Key: "multi", Value: true}, // to reach every shard
		}}},
	})
	return err
}
