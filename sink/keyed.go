package sink

import (
	"context"
	"slices"
)

// storeByKey settles rows in a keyed mode. It looks their keys up first, so
// that a new row is a plain insert and an equal one is never written. Rows
// whose write did not go as planned are looked up and planned again.
func (w *writer) storeByKey(ctx context.Context, rows []int32) error {
	// After this many plans that others' writes overtook, the server decides.
	const mostMisses = 3
	if w.plan.rules == nil {
		w.adaptPlan()
	}
	direct := w.target.foldsText() || w.target.unreadable
	rows = slices.Clone(rows)
	for misses := 0; len(rows) > 0; rows = w.batch.unsettled(rows) {
		w.plan.reset(w.batch, rows)
		if direct || misses == mostMisses {
			return w.storeDirectly(ctx, rows)
		}
		guessed := w.skipLookUp && !w.batch.anyDoubt(rows)
		if !guessed {
			var err error
			if direct, err = w.lookUp(ctx); err != nil {
				return err
			} else if direct {
				continue
			}
			// A unique index tells us as surely if a key is there after all.
			w.skipLookUp = w.guarded && !slices.ContainsFunc(w.plan.chains, func(c chain) bool { return c.matches > 0 })
		}
		w.plan.finish()
		run := planRun{writer: w, guessed: guessed}
		if err := run.all(ctx); err != nil {
			return err
		}
		if run.missed {
			misses++
		}
	}
	return nil
}

func (w *writer) adaptPlan() {
	t, key := w.target, w.cfg.key()
	var guarded bool
	w.index, guarded = t.keyIndex(key)
	w.plan = plan{
		rules: &w.cfg.Rules,
		// With no index each upsert would be a scan, and on shards a broadcast.
		upserts:  w.index != "" && !guarded && !t.sharded && !w.staging,
		folds:    !t.checksRows(key),
		shardKey: t.shardKeyCandidates(),
	}
	if i := slices.IndexFunc(t.indexes, func(ix index) bool { return ix.Name == w.index }); i >= 0 && len(key) > 1 {
		w.leading = t.indexes[i].paths()[0]
	}
	w.guarded = guarded && !t.sharded && !w.cfg.mode().deletes
	w.skipLookUp = w.guarded && w.staging
}
