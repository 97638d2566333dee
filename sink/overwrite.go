package sink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"mongo-sink/internal/advice"
)

const stagingMark = ".mongo-sink-"

func (s *Sink) stagingName() string { return s.cfg.Collection + stagingMark + s.cfg.Run.tag() }

func (s *Sink) cannotSwap(reason string) error {
	return advice.Hint(advice.Usagef("--overwrite cannot swap %s: %s", advice.Quote(s.cfg.Collection), reason),
		"--delete-first '{}' empties it in place")
}

// stage makes s.target a staging collection that is like the real one.
func (s *Sink) stage(ctx context.Context) error {
	final := s.target
	if s.cfg.Resumed && s.Identity() == s.cfg.Resume {
		return nil // the run that this continues got as far as the swap
	}
	if err := s.checkSwappable(ctx, final); err != nil {
		return err
	}
	s.target, s.fresh = &target{name: s.stagingName()}, !final.exists
	if s.cfg.Resumed {
		s.staging = true
		return s.reinspect(ctx)
	}
	// Rights are checked before names, so renaming nothing shows whether we may.
	if err := s.retry(ctx, s.rename); hasCode(err, codeUnauthorized) {
		return s.cannotSwap("this user may not create and rename collections")
	}
	if err := s.retry(ctx, s.dropEarlierStaging); err != nil {
		return fmt.Errorf("cannot drop an earlier run's staging collection: %w", err)
	}
	var options bson.D
	if final.exists {
		if err := bson.Unmarshal(final.options, &options); err != nil {
			return err
		}
	}
	s.staging = true
	if err := s.create(ctx, options); err != nil {
		return err
	}
	// Those that can refuse a row, serve the key or clash with an index on it
	// come first. The others are quicker to build once the rows are in.
	err := s.copyIndexes(ctx, final, func(ix index) bool {
		onKey := containsAll(ix.paths(), s.cfg.key()) || ix.Name == s.keyIndexName()
		return ix.Unique || !ix.takesAnyDocument() || s.cfg.mode().keyed && onKey
	})
	if err != nil {
		return err
	}
	return s.reinspect(ctx)
}

func (s *Sink) checkSwappable(ctx context.Context, final *target) error {
	switch {
	case !final.exists:
		return nil
	case final.options == nil || final.indexes == nil:
		return s.cannotSwap("this user may not see its options and indexes")
	case final.sharded:
		return s.cannotSwap("it is sharded")
	}
	var found []bson.Raw
	err := s.retry(ctx, func(ctx context.Context) error {
		cursor, err := s.db.Collection(final.name).SearchIndexes().List(ctx, nil)
		if err != nil {
			return err
		}
		return cursor.All(ctx, &found)
	})
	switch {
	case len(found) > 0:
		return s.cannotSwap("it has search indexes")
	case err != nil && (passing(err) || ctx.Err() != nil):
		return err
	}
	return nil // any other refusal comes from a server that has no search
}

func (s *Sink) dropEarlierStaging(ctx context.Context) error {
	pattern := bson.Regex{Pattern: "^" + regexp.QuoteMeta(s.cfg.Collection+stagingMark) + "[0-9a-f]{16}$"}
	names, err := s.db.ListCollectionNames(ctx, bson.D{{Key: "name", Value: pattern}})
	for _, name := range names {
		err = errors.Join(err, s.drop(ctx, name))
	}
	return err
}

// copyIndexes gives staging those of final's indexes that it lacks and that
// are wanted.
func (s *Sink) copyIndexes(ctx context.Context, final *target, wanted func(index) bool) error {
	var specs []bson.D
	for _, ix := range final.indexes {
		has := slices.ContainsFunc(s.target.indexes, func(have index) bool { return have.Name == ix.Name })
		if has || ix.Name == idIndex || ix.Clustered || !wanted(ix) {
			continue
		}
		var spec bson.D
		if err := bson.Unmarshal(ix.spec, &spec); err != nil {
			return err
		}
		spec = slices.DeleteFunc(spec, func(e bson.E) bool { return e.Key == "ns" })
		if final.collation != nil && ix.spec.Lookup("collation").Type == 0 { // or it would take the collection's
			spec = append(spec, bson.E{Key: "collation", Value: bson.D{{Key: "locale", Value: "simple"}}})
		}
		specs = append(specs, spec)
	}
	if err := s.createIndexes(ctx, specs); err != nil {
		return fmt.Errorf("cannot give the new data the indexes of %s: %w", advice.Quote(final.name), err)
	}
	return nil
}

func (s *Sink) rename(ctx context.Context) error {
	_, err := s.alter(ctx, s.client.Database("admin"), bson.D{
		{Key: "renameCollection", Value: s.db.Name() + "." + s.stagingName()},
		{Key: "to", Value: s.db.Name() + "." + s.cfg.Collection},
		{Key: "dropTarget", Value: true},
	})
	return err
}

// ErrOvertaken fails an Overwrite that can never be swapped in.
var ErrOvertaken = errors.New("a later --overwrite of the same collection dropped this run's staging collection")

// ErrSwapUnknown wraps a failure of Swap after which the target holds either
// all the old data or all the new. After any other, it holds the old.
var ErrSwapUnknown = errors.New("the swap was sent but not confirmed")

// Swap puts the staging collection in the target's place. Call it after the
// last batch's Wait. The end of ctx stops it only until the rename is sent.
func (s *Sink) Swap(ctx context.Context) error {
	if !s.staging {
		return s.commitEarlierWrites(ctx)
	}
	final, err := s.inspect(ctx, s.cfg.Collection)
	if err != nil {
		return err
	}
	if final.sharded || final.view || final.timeSeries {
		return fmt.Errorf("%s became another kind of collection during the load", advice.Quote(final.name))
	}
	if err := s.copyIndexes(ctx, final, func(index) bool { return true }); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	sent := false
	err = s.retry(context.WithoutCancel(ctx), func(ctx context.Context) error {
		if ours, err := s.isOurs(ctx, s.target.name); err != nil {
			return err
		} else if ours {
			err := s.rename(ctx)
			sent = sent || !wroteNothing(err)
			if !hasCode(err, codeNamespaceNotFound) {
				return err
			}
		}
		// Staging is gone: either an earlier attempt renamed it, or it was dropped.
		if ours, err := s.isOurs(ctx, s.cfg.Collection); err != nil {
			return err
		} else if !ours {
			return ErrOvertaken
		}
		return s.barrier(ctx, s.cfg.Collection)
	})
	if err != nil && sent && !errors.Is(err, ErrOvertaken) {
		return fmt.Errorf("%w: %w", ErrSwapUnknown, err)
	}
	s.staging = err != nil
	return err
}

// isOurs reports whether the collection called name is the one that we loaded.
func (s *Sink) isOurs(ctx context.Context, name string) (bool, error) {
	t, err := s.describe(ctx, name)
	return err == nil && t.exists && bytes.Equal(t.uuid.Data, s.target.uuid.Data), err
}
