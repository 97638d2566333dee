package sink

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"mongo-sink/internal/advice"
)

const (
	idIndex = "_id_"
	// autoIndexLimit is the most documents over which `auto` builds an index.
	autoIndexLimit = 100_000
)

// index is one entry of listIndexes.
type index struct {
	Name      string   `bson:"name"`
	Key       bson.Raw `bson:"key"`
	Unique    bool     `bson:"unique"`
	Hidden    bool     `bson:"hidden"`
	Clustered bool     `bson:"clustered"`
	Partial   bson.Raw `bson:"partialFilterExpression"`
	spec      bson.Raw
}

func (ix index) paths() [][]string {
	var paths [][]string
	for e := range elements(ix.Key) {
		paths = append(paths, strings.Split(e.Key(), "."))
	}
	return paths
}

// takesAnyDocument is false of geo, text and hashed indexes, which refuse some.
func (ix index) takesAnyDocument() bool {
	for e := range elements(ix.Key) {
		if !e.Value().IsNumber() {
			return false
		}
	}
	return true
}

// coversAll reports whether equality queries on t can use ix for any value.
func (ix index) coversAll(t *target) bool {
	return !ix.Hidden && ix.Partial == nil && (ix.Name == idIndex || bytes.Equal(collationIn(ix.spec), t.collation))
}

// guards reports whether ix refuses a second document with the same key.
func (ix index) guards(key [][]string, t *target) bool {
	return (ix.Unique || ix.Name == idIndex) && ix.coversAll(t) && containsAll(key, ix.paths())
}

// serves reports whether ix finds a key without a scan.
func (ix index) serves(key [][]string, t *target) bool {
	if ix.guards(key, t) {
		return true
	}
	for e := range elements(ix.Key) {
		if method, named := e.Value().StringValueOK(); named && method != "hashed" {
			return false
		}
	}
	paths := ix.paths()
	return ix.coversAll(t) && len(paths) >= len(key) && containsAll(paths[:len(key)], key)
}

func containsAll(paths, wanted [][]string) bool {
	return !slices.ContainsFunc(wanted, func(w []string) bool {
		return !slices.ContainsFunc(paths, func(p []string) bool { return slices.Equal(p, w) })
	})
}

// keyIndex returns the name of an index that serves key, or "", and whether
// one guards it.
func (t *target) keyIndex(key [][]string) (name string, guarded bool) {
	for _, ix := range t.indexes {
		if ix.guards(key, t) {
			return ix.Name, true
		}
		if name == "" && ix.serves(key, t) {
			name = ix.Name
		}
	}
	if containsAll(key, idKey) {
		return idIndex, true
	}
	return name, false
}

func (s *Sink) needsIndex() bool {
	name, _ := s.target.keyIndex(s.cfg.key())
	m := s.cfg.mode()
	return m.keyed && name == "" && s.cfg.Index != "none" && (s.target.exists || !m.deletes)
}

func (s *Sink) keyNames() []string {
	var names []string
	for _, path := range s.cfg.key() {
		names = append(names, dotted(path))
	}
	return names
}

// checkIndex refuses to build an index unasked where that would be a burden.
func (s *Sink) checkIndex(ctx context.Context) error {
	if !s.needsIndex() || s.cfg.Index == "build" || s.target.indexes == nil {
		return nil
	}
	var size int64
	err := s.retry(ctx, func(ctx context.Context) (err error) {
		size, err = s.db.Collection(s.target.name).EstimatedDocumentCount(ctx)
		return err
	})
	if err != nil && !hasCode(err, codeUnauthorized) {
		return err
	}
	if err == nil && size <= autoIndexLimit {
		return nil
	}
	return advice.Hint(
		advice.Usagef("%s has no index on %s, and may hold over 100,000 documents", advice.Quote(s.target.name), strings.Join(s.keyNames(), ", ")),
		"--index build makes one first; --index none scans the collection for each batch")
}

// buildIndex gives the key an index if it needs one: unique on a collection
// that this makes.
func (s *Sink) buildIndex(ctx context.Context) error {
	if !s.needsIndex() {
		return nil
	}
	fields := strings.Join(s.keyNames(), ", ")
	if s.target.exists && s.target.indexes == nil && s.cfg.Index != "build" {
		s.notify(fmt.Sprintf("this user may not list indexes; without one on %s, the collection is scanned again and again", fields))
		return nil
	}
	unique := !s.target.exists || s.staging && s.fresh
	err := s.createIndexes(ctx, []bson.D{s.keyIndexSpec(unique)})
	switch {
	case hasCode(err, codeUnauthorized):
		s.notify(fmt.Sprintf("this user may not build an index on %s, so the collection is scanned again and again", fields))
	case hasCode(err, codeIndexOptionsConflict, codeIndexKeyConflict): // another sink was quicker, or one is hidden
		if err := s.reinspect(ctx); err != nil || !s.needsIndex() {
			return err
		}
		return advice.Hint(fmt.Errorf("cannot build an index on %s: %w", fields, err), "unhide the one that is there, or give --index none")
	case err != nil:
		return fmt.Errorf("cannot build an index on %s: %w", fields, err)
	case unique:
		s.notify("built a unique index on " + fields)
	default:
		s.notify("built an index on " + fields)
	}
	return s.reinspect(ctx)
}

func (s *Sink) keyIndexName() string { return strings.Join(s.keyNames(), "_1_") + "_1" }

func (s *Sink) keyIndexSpec(unique bool) bson.D {
	var key bson.D
	for _, field := range s.keyNames() {
		key = append(key, bson.E{Key: field, Value: 1})
	}
	name := s.keyIndexName()
	if slices.ContainsFunc(s.target.indexes, func(ix index) bool { return ix.Name == name }) {
		name += "_all"
	}
	return bson.D{{Key: "key", Value: key}, {Key: "name", Value: name}, {Key: "unique", Value: unique}}
}

func (s *Sink) createIndexes(ctx context.Context, specs []bson.D) error {
	if len(specs) == 0 {
		return nil
	}
	command := bson.D{{Key: "createIndexes", Value: s.target.name}, {Key: "indexes", Value: specs}}
	if s.replicated {
		// By default the build waits for every member, even one that is down.
		command = append(command, bson.E{Key: "commitQuorum", Value: "majority"})
	}
	return s.patiently(ctx, func(ctx context.Context) error {
		_, err := s.alter(ctx, s.db, command)
		return err
	})
}

// shardKeyCandidates lists fields among which the shard key is, since it has an
// index. An ordinary user may not read the key itself.
func (t *target) shardKeyCandidates() [][]string {
	var paths [][]string
	for _, ix := range t.indexes {
		for _, path := range ix.paths() {
			plain := !slices.ContainsFunc(path, func(name string) bool { return !addressable([]byte(name)) })
			if t.sharded && plain && !containsAll(append(paths, idPath), [][]string{path}) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
