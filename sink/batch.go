package sink

import (
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// Outcome is what became of a row.
type Outcome uint8

// The outcomes.
const (
	Unsent Outcome = iota
	Inserted
	Updated
	Unchanged
	Deleted
	Rejected
	Unconfirmed // sent, and never acknowledged
	Skipped     // stored by the run that this one continues
)

const (
	// batchBytes bounds the documents in one Batch, whatever the number of
	// writers, and shareBytes those of one writer.
	batchBytes = 7 << 19
	shareBytes = 1 << 20
	// MaxBatchSize keeps a reply that refuses every row as a duplicate within
	// the server's limit.
	MaxBatchSize = 10_000
	// batchRows bounds the bookkeeping for very narrow rows.
	batchRows = 20_000
)

// Row is one row of a Batch. Its fields are final once Wait has returned.
type Row struct {
	Err     error // why it was Rejected
	Outcome Outcome

	planned Outcome // what Outcome will be once the row's write is acknowledged
	sentAs  Outcome // what was planned when it was first sent to an unknown fate
	ownID   bool    // the _id is the user's, not generated
	doubt   bool    // an earlier attempt may have written it
	alone   bool    // it must not be folded with other rows of its key
	clashed bool    // an insert was refused although a look-up found no key

	docEnd, keyEnd uint32 // in Batch.docs and Batch.keys
}

// Batch holds consecutive rows of the input. It is reused after Wait and Reset.
type Batch struct {
	Rows []Row

	sink      *Sink
	limit     int   // for len(docs)
	shareRows int   // most rows for one writer
	first     int64 // the number of Rows[0] in the input
	replay    bool

	docs    []byte // each with _id first
	keyBuf  []byte
	keys    string    // keyBuf once sealed
	shares  [][]int32 // for each writer, its places in Rows
	keyless int       // bytes in the share whose turn it is
	full    bool
	pending sync.WaitGroup
}

// NewBatch returns a batch, which needs a Reset before its first row.
func (s *Sink) NewBatch() *Batch {
	n := len(s.writers)
	return &Batch{sink: s, limit: s.byteLimit(), shareRows: min(s.cfg.BatchSize, MaxBatchSize, batchRows/n), shares: make([][]int32, n)}
}

// Reset empties b for rows that are numbered from first. replay says that the
// run being continued may have written them.
func (b *Batch) Reset(first int64, replay bool) {
	const slack = 64 << 10 // room for the row that crosses the limit
	if cap(b.docs) == 0 || cap(b.docs) > 2*b.limit {
		b.docs = make([]byte, 0, b.limit+slack)
	}
	clear(b.Rows)
	b.Rows, b.docs, b.keyBuf = b.Rows[:0], b.docs[:0], b.keyBuf[:0]
	b.first, b.replay, b.full = first, replay, false
	b.emptyShares()
	b.nextTurn()
}

func (b *Batch) emptyShares() {
	for i := range b.shares {
		b.shares[i] = b.shares[i][:0]
	}
}

func (s *Sink) byteLimit() int {
	most := batchBytes
	if s.cfg.mode().keyed { // writers then hold the stored documents and a plan as well
		most = 2 << 20
	}
	return min(most, shareBytes*len(s.writers))
}

func (b *Batch) nextTurn() {
	b.sink.turn = (b.sink.turn + 1) % len(b.shares)
	b.keyless = 0
}

// Full reports whether b must be submitted before another row is added.
func (b *Batch) Full() bool {
	return b.full || len(b.docs) >= b.limit || len(b.Rows) >= batchRows
}

// Add copies in a document, whose _id, if it has one, is its first field.
func (b *Batch) Add(doc []byte) {
	s := b.sink
	if err := s.cfg.Admit(doc); err != nil {
		b.Reject(err)
		return
	}
	row := Row{ownID: startsWithID(doc), doubt: b.replay}
	if row.ownID {
		b.docs = append(b.docs, doc...)
	} else {
		b.docs = bsoncore.AppendInt32(b.docs, int32(len(doc)+idElementSize))
		b.docs = append(s.cfg.Run.appendID(b.docs, b.first+int64(len(b.Rows))), doc[4:]...)
	}
	route, keyStart := s.route, len(b.keyBuf)
	if row.ownID && s.cfg.Key == nil {
		route = idKey
	}
	b.keyBuf = appendKey(b.keyBuf, doc, route)
	b.assign(b.keyBuf[keyStart:], len(doc)+idElementSize)
	b.push(row)
}

// assign gives the next row to a writer: by its key, or else in runs.
func (b *Batch) assign(key []byte, size int) {
	s := b.sink
	writer := s.turn
	if len(key) > 0 {
		writer = int(xxhash.Sum64(key) % uint64(len(b.shares)))
	}
	b.shares[writer] = append(b.shares[writer], int32(len(b.Rows)))
	filled := len(b.shares[writer]) >= b.shareRows
	if len(key) > 0 {
		b.full = filled
		return
	}
	if b.keyless += size; filled || b.keyless >= b.limit/len(b.shares) {
		b.nextTurn()
		b.full = len(b.shares[s.turn]) > 0
	}
}

// Reject adds a row that is rejected already, so that it keeps its place and
// its number.
func (b *Batch) Reject(reason error) { b.push(Row{Outcome: Rejected, Err: reason}) }

func (b *Batch) push(row Row) {
	row.docEnd, row.keyEnd = uint32(len(b.docs)), uint32(len(b.keyBuf))
	b.Rows = append(b.Rows, row)
}

// seal readies b for the writers. The only batch of a small load goes to one of
// them, which saves connections.
func (b *Batch) seal(only bool) {
	b.keys = string(b.keyBuf)
	if !only || len(b.Rows) > min(b.shareRows, 500) || len(b.docs) > shareBytes {
		return
	}
	b.emptyShares()
	for i, row := range b.Rows {
		if row.Outcome == Unsent {
			b.shares[0] = append(b.shares[0], int32(i))
		}
	}
}

// Wait returns once every row has its outcome. A row is left Unsent or
// Unconfirmed only if the Sink's Err is set.
func (b *Batch) Wait() { b.pending.Wait() }

// starts returns where row i begins in docs and in keys. It reads only fields
// that writers never change.
func (b *Batch) starts(i int32) (doc, key uint32) {
	if i == 0 {
		return 0, 0
	}
	return b.Rows[i-1].docEnd, b.Rows[i-1].keyEnd
}

func (b *Batch) doc(i int32) []byte {
	start, _ := b.starts(i)
	return b.docs[start:b.Rows[i].docEnd]
}

func (b *Batch) key(i int32) string {
	_, start := b.starts(i)
	return b.keys[start:b.Rows[i].keyEnd]
}

func (b *Batch) settle(i int32, outcome Outcome, reason error) {
	b.Rows[i].Outcome, b.Rows[i].Err = outcome, reason
}

// unsettled filters rows, in place, to those that have no outcome yet.
func (b *Batch) unsettled(rows []int32) []int32 {
	kept := rows[:0]
	for _, i := range rows {
		if b.Rows[i].Outcome == Unsent {
			kept = append(kept, i)
		}
	}
	return kept
}

func (b *Batch) anyDoubt(rows []int32) bool {
	return slices.ContainsFunc(rows, func(i int32) bool { return b.Rows[i].doubt })
}

func (b *Batch) markDoubt(rows []int32) {
	for _, i := range rows {
		row := &b.Rows[i]
		if row.doubt = true; row.sentAs == Unsent && row.planned != Rejected {
			row.sentAs = row.planned
		}
	}
}

// recallOutcomes plans for rows in doubt what was planned when they were sent,
// since planned anew they would only find their own effect.
func (b *Batch) recallOutcomes(rows []int32) {
	for _, i := range rows {
		if row := &b.Rows[i]; row.sentAs != Unsent {
			row.planned, row.Err = row.sentAs, nil
		}
	}
}
