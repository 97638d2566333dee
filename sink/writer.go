package sink

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"mongo-sink/internal/advice"
)

// A writer stores its share of each batch, one command at a time.
type writer struct {
	*Sink
	number int
	queue  chan *Batch

	// The session is ours for the whole run and the driver never numbers a
	// command on it, so we do. The server refuses a lower number than it has
	// seen, which keeps an abandoned update from landing after a later one.
	session   *mongo.Session
	txnNumber int64
	abandoned bool // the last command may still be running

	batch      *Batch
	limit      int // most statements in one command; falls when a reply overflows
	command    []byte
	statements []statement
	list       []*statement
	plan       plan
	index      string   // the one that serves the key, or ""
	leading    []string // its first field, while that alone will do for a look-up
	guarded    bool     // a unique index refuses the insert of a stored key
	skipLookUp bool     // it does, and the last look-up found nothing
}

func newWriter(s *Sink) (*writer, error) {
	session, err := s.client.StartSession(options.Session().SetCausalConsistency(false))
	return &writer{Sink: s, number: len(s.writers), queue: make(chan *Batch, InFlight), session: session, limit: MaxBatchSize}, err
}

func (w *writer) run() {
	for w.batch = range w.queue {
		rows := w.batch.shares[w.number]
		if w.Err() == nil {
			var err error
			if rows, err = w.store(rows); err != nil {
				w.stop(w.explain(err))
			}
		}
		for _, i := range w.batch.unsettled(rows) {
			outcome := Unsent
			if w.batch.Rows[i].doubt {
				outcome = Unconfirmed
			}
			w.batch.settle(i, outcome, nil)
		}
		w.batch.pending.Done()
	}
}

// store settles rows, through passing faults, and returns those that it could not.
func (w *writer) store(rows []int32) ([]int32, error) {
	for {
		before := len(rows)
		err := w.retryUntil(context.Background(), w.stopped, func(ctx context.Context) error {
			for {
				err := w.attempt(ctx, rows)
				if rows = w.batch.unsettled(rows); !errors.Is(err, errSplit) {
					return err
				}
			}
		})
		// The time to retry starts afresh while rows are getting through.
		if err == nil || !passing(err) || len(rows) == before || w.retryFor == 0 || w.Err() != nil {
			return rows, err
		}
	}
}

func (w *writer) attempt(ctx context.Context, rows []int32) error {
	if err := w.endAbandoned(ctx); err != nil {
		return err
	}
	ctx = mongo.NewSessionContext(ctx, w.session)
	if w.cfg.mode().keyed {
		return w.storeByKey(ctx, rows)
	}
	return w.insert(ctx, rows)
}

// endAbandoned makes sure that the server is no longer at work on a command
// that we gave up on. ctx must not carry the writer's session.
func (w *writer) endAbandoned(ctx context.Context) error {
	if !w.abandoned {
		return nil
	}
	id := w.session.ID()
	err := w.client.Database("admin").RunCommand(ctx, bson.D{{Key: "killSessions", Value: []bson.Raw{id}}}).Err()
	if err != nil && passing(err) {
		return err
	}
	err = w.awaitQuiet(ctx, bson.D{{Key: "lsid.id", Value: id.Lookup("id")}, {Key: "active", Value: true}})
	w.abandoned = err != nil
	return err
}

// eachRow returns one statement for each of rows, valid until the next call.
// A row for which body fails is rejected instead.
func (w *writer) eachRow(rows []int32, body func(row int32) ([]byte, error)) []*statement {
	w.statements, w.list = slices.Grow(w.statements[:0], len(rows)), w.list[:0]
	for i, row := range rows {
		encoded, err := body(row)
		if err != nil {
			w.batch.settle(row, Rejected, err)
			continue
		}
		w.statements = append(w.statements, statement{body: encoded, rows: rows[i : i+1]})
		w.list = append(w.list, &w.statements[len(w.statements)-1])
	}
	return w.list
}

func (w *writer) explain(err error) error {
	if hasCode(err, codeUUIDMismatch) {
		return ErrOvertaken
	}
	return fmt.Errorf("cannot write to %s: %w", advice.Quote(w.cfg.Collection), err)
}
