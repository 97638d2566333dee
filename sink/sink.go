// Package sink stores BSON documents in one MongoDB collection and says what
// became of each. It knows no input format.
//
// The caller fills a Batch with consecutive rows, submits it, and later waits
// for its outcomes. Each batch is shared out among a fixed set of writers. A
// key always goes to the same writer, and a writer has one command in flight,
// so the rows of one key take effect in input order.
package sink

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"mongo-sink/internal/advice"
)

// InFlight is how many batches keep every writer busy: one being written, one
// waiting, and one being filled. Submit may block when more are outstanding.
const InFlight = 3

// Config describes one load.
type Config struct {
	Server
	Collection string
	Rules

	Index       string   // "auto", "build" or "none"
	Overwrite   bool     // load a staging collection, for Swap
	DeleteFirst bson.Raw // the filter for Clear; nil for none

	Workers   int           // 0 to suit the server
	BatchSize int           // most rows in one write
	RetryFor  time.Duration // how long one batch keeps trying

	Run       Run
	Resumable bool   // a checkpoint records this load
	Resumed   bool   // it continues an earlier run,
	Resume    string // whose Identity this was

	// Notify is told what the user should know. Any goroutine may call it.
	Notify func(notice string)
}

// Sink is an open load. Begin, Submit, Clear, Swap and Close belong to one
// goroutine.
type Sink struct {
	cfg Config
	*connection
	target  *target // the collection that rows go to: under Overwrite, staging
	staging bool    // target is ours alone, and not yet swapped in
	fresh   bool    // staging stands in for a collection that does not exist
	route   [][]string

	writers   []*writer
	running   sync.WaitGroup
	turn      int // the writer that gets the next keyless rows
	submitted bool

	stopped    context.Context // done once no further command should start
	stop       context.CancelCauseFunc
	duplicated atomic.Int64 // keys found in several stored documents
}

// Open connects and checks that the target suits cfg. It writes nothing to the
// target. The Rules must have passed their Check.
func Open(ctx context.Context, cfg Config) (*Sink, error) {
	conn, err := connect(ctx, cfg.Server, cfg.RetryFor, cfg.Notify)
	if err != nil {
		return nil, err
	}
	s := &Sink{cfg: cfg, connection: conn}
	s.stopped, s.stop = context.WithCancelCause(context.Background())
	if err := s.open(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Sink) open(ctx context.Context) (err error) {
	if s.cfg.Resumed {
		// The server goes on with a command after its client has died.
		err := s.patiently(ctx, func(ctx context.Context) error { return s.awaitQuiet(ctx, commented(s.cfg.Run.comment())) })
		if err != nil {
			return err
		}
	}
	if s.target, err = s.inspect(ctx, s.cfg.Collection); err != nil {
		return err
	}
	if err := s.checkKind(); err != nil {
		return err
	}
	if s.cfg.DeleteFirst != nil {
		if err := s.checkFilter(ctx); err != nil {
			return err
		}
	}
	if s.cfg.Overwrite {
		err = s.stage(ctx)
	} else {
		err = s.checkIndex(ctx)
	}
	if err != nil {
		return err
	}
	if s.cfg.Resumed && s.Identity() != s.cfg.Resume {
		return errOtherTarget
	}
	s.route = s.routingKey()
	return s.startWriters(ctx)
}

var errOtherTarget = advice.Hint(
	advice.Usagef("the collection that the checkpoint was loading is gone, or this is another server"),
	"remove the checkpoint file to start afresh")

// checkKind refuses the kinds of collection on which a promise cannot be kept.
func (s *Sink) checkKind() error {
	t, name := s.target, advice.Quote(s.cfg.Collection)
	switch {
	case s.cfg.Overwrite && (t.view || t.timeSeries):
		return s.cannotSwap("it is not an ordinary collection")
	case t.view:
		return advice.Usagef("%s is a view, which cannot be written to", name)
	case t.timeSeries && s.cfg.mode().keyed:
		return advice.Usagef("%s is a time-series collection, which takes only --mode insert", name)
	case s.cfg.Resumable && (t.timeSeries || t.capped):
		return advice.Usagef("--checkpoint cannot tell which rows %s holds, as it is time-series or capped", name)
	}
	return nil
}

// routingKey is what sends a row to its writer. Plain inserts are routed by a
// unique index too, so that of two rows that clash the first is stored.
func (s *Sink) routingKey() [][]string {
	if s.cfg.mode().keyed || s.cfg.Key != nil {
		return s.cfg.key()
	}
	for _, ix := range s.target.indexes {
		if ix.Unique && ix.Name != idIndex {
			return ix.paths()
		}
	}
	return nil
}

// defaultWorkers is enough to cover the waits for a distant server and its
// journal. On this host there is little to wait for, and the storage engine
// spends what writers it has beyond its cores on switching between them.
func (s *Sink) defaultWorkers(ctx context.Context) int {
	const usual, near = 4, 5 * time.Millisecond
	// A loopback address may also be a tunnel's.
	if asked := time.Now(); s.loopback && s.client.Ping(ctx, nil) == nil && time.Since(asked) < near {
		return min(max(2, runtime.NumCPU()), usual)
	}
	return usual
}

func (s *Sink) startWriters(ctx context.Context) error {
	n := s.cfg.Workers
	if n == 0 {
		n = s.defaultWorkers(ctx)
	}
	// Only the server knows which keys a collation holds equal, and the order
	// of a capped collection is part of its data.
	if s.target.capped || s.cfg.mode().keyed && s.target.foldsText() {
		n = 1
	}
	for range n {
		w, err := newWriter(s)
		if err != nil {
			return err
		}
		s.writers = append(s.writers, w)
		s.running.Go(w.run)
	}
	return nil
}

// Begin readies the target, and checks first's keys against the stored ones.
// Call it once, just before submitting the first batch that has rows to send.
func (s *Sink) Begin(ctx context.Context, first *Batch) error {
	if s.cfg.mode().keyed {
		if err := s.checkKeyKinds(ctx, first); err != nil {
			return err
		}
		if err := s.buildIndex(ctx); err != nil {
			return err
		}
		if err := s.commitEarlierWrites(ctx); err != nil {
			return err
		}
	}
	if s.cfg.Resumable && !s.target.exists && !s.cfg.mode().deletes {
		return s.create(ctx, nil)
	}
	return nil
}

// commitEarlierWrites waits until what is stored meets our write concern, so
// that a row is never passed over for equalling a write that may roll back.
func (s *Sink) commitEarlierWrites(ctx context.Context) error {
	if !s.target.exists || s.staging {
		return nil
	}
	err := s.retry(ctx, func(ctx context.Context) error { return s.barrier(ctx, s.target.name) })
	if hasCode(err, codeUnauthorized) { // the mode may need no right to update
		return nil
	}
	return err
}

// Identity tells the collection that rows go to from any other, also from a
// later one of the same name. It is "" where the user may not see it.
func (s *Sink) Identity() string {
	return fmt.Sprintf("%x", s.target.uuid.Data)
}

// Submit hands b to the writers. last says that no batch will follow.
func (s *Sink) Submit(b *Batch, last bool) {
	b.seal(last && !s.submitted)
	s.submitted = true
	for i, share := range b.shares {
		if len(share) > 0 {
			b.pending.Add(1)
			s.writers[i].queue <- b
		}
	}
}

var errAborted = errors.New("the load was stopped")

// Abort lets commands in flight end, and leaves every other row unsent. Any
// goroutine may call it.
func (s *Sink) Abort() { s.stop(errAborted) }

// Err returns what stopped the writers, or nil.
func (s *Sink) Err() error { return context.Cause(s.stopped) }

// Retries counts the attempts that failed and were made again.
func (s *Sink) Retries() int64 { return s.retries.Load() }

// Close waits for the writers and disconnects. Staging that was not swapped in
// is dropped, unless a checkpoint can continue it.
func (s *Sink) Close() {
	for _, w := range s.writers {
		close(w.queue)
	}
	s.running.Wait()
	if n := s.duplicated.Load(); n > 0 {
		s.notify(fmt.Sprintf("%d keys are each in several stored documents; the one with the lowest _id was taken", n))
	}
	// The server may be gone, and the next run cleans up in any case.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if s.staging && (!s.cfg.Resumable || !s.cfg.Resumed && !s.submitted) {
		_ = s.drop(ctx, s.target.name)
	}
	for _, w := range s.writers {
		w.session.EndSession(ctx)
	}
	_ = s.client.Disconnect(ctx)
}
