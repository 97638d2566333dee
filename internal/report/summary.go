package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/goccy/go-json"
)

// Counts says what became of the rows that were read.
type Counts struct {
	Inserted    int64 `json:"inserted"`
	Updated     int64 `json:"updated"`
	Unchanged   int64 `json:"unchanged"`
	Deleted     int64 `json:"deleted"`
	Rejected    int64 `json:"rejected"`
	Unconfirmed int64 `json:"unconfirmed"`
	Unsent      int64 `json:"unsent"`
	Skipped     int64 `json:"skipped"`
	Retries     int64 `json:"retries"`
}

// Read is the number of rows, each of which has exactly one outcome.
func (c Counts) Read() int64 {
	return c.Inserted + c.Updated + c.Unchanged + c.Deleted + c.Rejected + c.Unconfirmed + c.Unsent + c.Skipped
}

// Update replaces the counts that progress and the summary show.
func (r *Reporter) Update(c Counts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.Read() != r.counts.Read() {
		r.moved = time.Now()
	}
	r.counts = c
}

// Status is how a run ended.
type Status string

// The statuses.
const (
	OK          Status = "ok"
	Rejects     Status = "rejects"
	Failed      Status = "failed"
	Interrupted Status = "interrupted"
)

// Styles of summary: the values of --stats.
const (
	Text = "text"
	JSON = "json"
	None = "none"
)

// Summarize ends the report. dryRun says that no row was meant to be sent.
func (r *Reporter) Summarize(style string, status Status, dryRun bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hideLive()
	r.ended = true
	if style == None && status == OK && r.counts.Rejected == 0 {
		return
	}
	for _, note := range r.notes {
		r.printLine(note)
	}
	seconds := time.Since(r.started).Seconds()
	switch {
	case style == JSON:
		line, _ := json.Marshal(struct { // numbers and a fixed word cannot fail
			Status Status `json:"status"`
			Read   int64  `json:"read"`
			Counts
			Bytes   int64   `json:"bytes"`
			Seconds float64 `json:"seconds"`
		}{status, r.counts.Read(), r.counts, r.Bytes.Load(), math.Round(seconds*1000) / 1000})
		fmt.Fprintf(r.out, "%s\n", line)
	case r.counts.Read() == 0: // the problem or notice has said it all
	case dryRun:
		r.printLine(fmt.Sprintf("dry run: read %s, %s rejected", Plural(r.counts.Read(), "row"), humanize.Comma(r.counts.Rejected)))
	default:
		r.printLine(r.counts.sentence(status, seconds))
	}
}

func (c Counts) sentence(status Status, seconds float64) string {
	var parts []string
	for _, part := range []struct {
		n    int64
		word string
	}{
		{c.Inserted, "inserted"}, {c.Updated, "updated"}, {c.Unchanged, "unchanged"}, {c.Deleted, "deleted"},
		{c.Skipped, "skipped"}, {c.Rejected, "rejected"}, {c.Unconfirmed, "unconfirmed"}, {c.Unsent, "unsent"},
	} {
		if part.n > 0 {
			parts = append(parts, humanize.Comma(part.n)+" "+part.word)
		}
	}
	text := fmt.Sprintf("read %s in %.2fs: %s", Plural(c.Read(), "row"), seconds, strings.Join(parts, ", "))
	if c.Retries > 0 {
		text += "; retries: " + humanize.Comma(c.Retries)
	}
	if status == Failed || status == Interrupted {
		text = string(status) + ": " + text
	}
	return text
}

// Plural returns "1 row" or "1,000 rows".
func Plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}
