package load

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/cespare/xxhash/v2"

	"mongo-sink/convert"
	"mongo-sink/convert/column"
	"mongo-sink/internal/advice"
	"mongo-sink/internal/checkpoint"
	"mongo-sink/internal/report"
	"mongo-sink/sink"
)

// marks tracks a load's place in its input for the checkpoint. With no
// checkpoint it never catches up, and must not be told of a send.
type marks struct {
	file *checkpoint.File // nil for none

	// The feeder's own.
	earlier checkpoint.State // where the run being continued stopped
	seen    int64            // rows in hash
	hash    *xxhash.Digest
	origin  *origin // of the last of them
	held    []heldRow

	mu      sync.Mutex
	state   checkpoint.State
	saved   bool
	unsaved bool // state is ahead of the file
}

type heldRow struct {
	convert.Row
	origin *origin
}

// openMarks also tells the sink which run this is.
func (l *load) openMarks() (*marks, error) {
	l.Sink.Run = sink.NewRun()
	if l.Checkpoint == "" {
		return &marks{}, nil
	}
	file, earlier, err := checkpoint.Open(l.Checkpoint)
	if err != nil {
		return nil, err
	}
	m := &marks{file: file, hash: xxhash.New()}
	m.state = checkpoint.State{Settings: l.settingsHash(), Started: l.Sink.Run.Started, Nonce: l.Sink.Run.Nonce}
	l.Sink.Resumable = true
	if earlier == nil {
		return m, nil
	}
	if earlier.Settings != m.state.Settings {
		m.close()
		return nil, mismatch("the checkpoint is from a run with another target, format, columns or mode")
	}
	m.earlier, m.state = *earlier, *earlier
	l.Sink.Run = sink.Run{Started: earlier.Started, Nonce: earlier.Nonce}
	l.Sink.Resumed, l.Sink.Resume = true, earlier.Target
	if l.Rejects != "" && earlier.RejectsSizes == nil && earlier.Rejected > 0 {
		l.report.Note(fmt.Sprintf("the earlier run had no --rejects, so its %s will not be in that file", report.Plural(earlier.Rejected, "rejected row")))
	}
	return m, nil
}

func mismatch(what string) error {
	return advice.Hint(advice.Usagef("%s", what), "run what was run before, or remove the checkpoint file to start afresh")
}

// settingsHash covers what decides the documents and their effect, and nothing
// that a user may change to get a stopped load through, such as a budget.
// Stored checkpoints hold it, so a new setting may enter it only when set.
func (l *load) settingsHash() string {
	c, s := &l.Convert, &l.Sink
	h := sha256.New()
	fmt.Fprintf(h, "%q %q %q %q %q %t %x\n", s.Database, s.Collection, s.Mode, s.Key, s.Newer, s.Overwrite, []byte(s.DeleteFirst))
	fmt.Fprintf(h, "%q %d %t %t\n", c.Columns.String(), len(c.ReaderColumns), c.Only, c.OmitNull)
	fmt.Fprintf(h, "%q %q %q %q %q %q %d %q\n", c.Format, c.Delimiter, c.RowDelimiter, c.Quote, c.Null, c.Header, c.SkipLines, c.Encoding)
	fmt.Fprintf(h, "%q %d %q\n", c.Values.Zone.String(), c.Values.DecimalMark, c.Values.DatePatterns)
	for _, constant := range c.Set {
		fmt.Fprintf(h, "%q %q\n", column.Spec{constant.Column}.String(), constant.Value)
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:16])
}

// see adds the next row to the hash, and before an input's first, its header.
func (m *marks) see(from *origin, row *convert.Row) {
	if m.file == nil {
		return
	}
	if from != m.origin {
		m.origin = from
		m.write([]byte(from.layout.Preamble))
	}
	m.write(row.Raw)
	m.seen++
}

func (m *marks) write(data []byte) {
	var length [4]byte
	binary.LittleEndian.PutUint32(length[:], uint32(len(data)))
	_, _ = m.hash.Write(length[:])
	_, _ = m.hash.Write(data)
}

// checked is how many rows a first reading has judged, and named if bad. It is
// set before any row is fed, so it needs no lock.
func (m *marks) checked() int64 { return m.state.Checked }

// catchingUp reports whether the next row is one that an earlier run has sent.
func (m *marks) catchingUp() bool { return m.seen < m.earlier.Sent }

// hold takes such a row. With the last of them it checks the hash, and returns
// those whose fate is unknown.
func (m *marks) hold(from *origin, row *convert.Row) ([]heldRow, error) {
	if m.seen >= m.earlier.Done {
		kept := *row
		kept.Raw, kept.Doc = bytes.Clone(row.Raw), bytes.Clone(row.Doc)
		m.held = append(m.held, heldRow{kept, from})
	}
	if m.see(from, row); m.catchingUp() {
		return nil, nil
	}
	if m.hash.Sum64() != m.earlier.Hash {
		return nil, mismatch(fmt.Sprintf("the input's first %d rows are not the ones that the checkpoint's run read", m.seen))
	}
	held := m.held
	m.held = nil
	return held, nil
}

// checkReached is for the end of the input.
func (m *marks) checkReached() error {
	if m.catchingUp() {
		return mismatch(fmt.Sprintf("the input has %d rows, but the checkpoint's run read at least %d", m.seen, m.earlier.Sent))
	}
	return nil
}

// send records, before they leave, that the rows up to end may be stored.
func (m *marks) send(end int64, target string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if end <= m.state.Sent {
		return nil
	}
	m.state.Target, m.state.Sent, m.state.Hash = target, end, m.hash.Sum64()
	return m.save()
}

// done records that the rows up to end are settled. Saving that can wait, as it
// only spares the next run some work.
func (m *marks) done(end, rejected int64, rejectsSizes []int64, now bool) error {
	m.mu.Lock()
	m.state.Done, m.state.Rejected, m.state.RejectsSizes, m.unsaved = end, rejected, rejectsSizes, true
	m.mu.Unlock()
	if now {
		return m.flush()
	}
	return nil
}

func (m *marks) flush() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.unsaved {
		return nil
	}
	return m.save()
}

func (m *marks) save() error {
	err := m.file.Save(m.state)
	m.saved, m.unsaved = m.saved || err == nil, false
	return err
}

func (m *marks) remove() error {
	if m.file == nil {
		return nil
	}
	return m.file.Remove()
}

func (m *marks) close() {
	if m.file != nil {
		m.file.Close()
	}
}
