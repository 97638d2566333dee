package convert

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"mongo-sink/convert/record"
)

const (
	maxTitles  = 10
	sampleRows = maxTitles + 1
	maxColumns = 100_000
	maxName    = 1024 // bytes in a header's name
)

// A reading is one guess at the dialect, with the first rows as it sees them.
// Rows are read only when asked for, and choices rest only on those, so that
// they neither hold back a quiet pipe nor depend on what else has arrived.
type reading struct {
	format   format
	splitter record.Splitter
	scanner  *record.Scanner
	shapes   shapes
	rows     []*sampleRow
	records  int   // read so far, blank ones too
	err      error // what ended the rows, if not the end of the input
	ended    bool
}

// A sampleRow is a row that is not blank.
type sampleRow struct {
	line     int64
	position int      // among all the records
	text     string   // its start, for messages
	cells    []string // each cut after maxName bytes; nil if err is set
	filled   int
	err      error
	width    int  // that of the shape that it fits, or 0
	converts bool // by position
	spaced   bool // a space follows each delimiter, and cells is without it
}

func newReading(in *record.Input, f format, d record.Dialect, s shapes) *reading {
	return &reading{format: f, splitter: record.Splitter{Dialect: d}, scanner: record.NewScanner(in, d).Peeking(), shapes: s}
}

// row waits for row i of the sample, and returns nil if there is none.
func (r *reading) row(i int) *sampleRow {
	for len(r.rows) <= i && len(r.rows) < sampleRows && !r.ended {
		r.read()
	}
	if i < len(r.rows) {
		return r.rows[i]
	}
	return nil
}

func (r *reading) read() {
	d := &r.splitter.Dialect
	rec, err := r.scanner.Next()
	if err == nil && d.Strict && !rec.Terminated {
		err = cutError(rec.Line)
	}
	if r.ended = err != nil; r.ended {
		if !errors.Is(err, io.EOF) {
			r.err = err
		}
		return
	}
	r.records++
	body := d.Body(rec.Raw, rec.Terminated)
	if isBlank(d, body) {
		return
	}
	split, err := r.splitter.Split(body, maxColumns+1)
	row := &sampleRow{line: rec.Line, position: r.records - 1, text: clip(body), err: err}
	row.cells, row.filled = cellTexts(split.Cells), min(split.Filled, len(split.Cells))
	if shape := r.shapes.fitting(split, d.Strict); shape != nil && err == nil {
		_, err = shape.encoder.append(nil, split.Cells[:shape.width])
		row.width, row.converts = shape.width, err == nil
	}
	if row.spaced = isSpaced(d, row.cells); row.spaced {
		spaced := *d
		spaced.Spaced = true
		row.cells = splitAt(spaced, d.Delimiter, body)
	}
	r.rows = append(r.rows, row)
}

// isSpaced reports whether a row is typed as in prose: a, b, c.
func isSpaced(d *record.Dialect, cells []string) bool {
	if d.Strict || len(cells) < 2 || d.Delimiter != "," && d.Delimiter != ";" || strings.HasPrefix(cells[0], " ") {
		return false
	}
	return !slices.ContainsFunc(cells[1:], func(cell string) bool { return len(cell) < 2 || cell[0] != ' ' })
}

func clip(text []byte) string { return string(text[:min(len(text), maxName+1)]) }

func cellTexts(cells []record.Cell) []string {
	texts := make([]string, len(cells))
	for i, c := range cells {
		texts[i] = clip(c.Text)
	}
	return texts
}

// isBlank reports whether a row is to be passed over for holding nothing but
// delimiters, or nothing but white space where that cannot be a row.
func isBlank(d *record.Dialect, body []byte) bool {
	switch {
	case d.Strict:
		return false
	case len(body) == 0:
		return true
	case body[0] <= ' ' && d.Width != 1 && len(bytes.TrimLeft(body, " \t")) == 0 && !bytes.Contains(body, []byte(d.Delimiter)):
		return true
	}
	for len(body) >= len(d.Delimiter) && body[0] == d.Delimiter[0] && string(body[:len(d.Delimiter)]) == d.Delimiter {
		body = body[len(d.Delimiter):]
	}
	return len(body) == 0
}

// lone reports whether a row has at most one value, as a title has.
func (r *sampleRow) lone() bool {
	hasValue := func(cell string) bool { return strings.TrimSpace(cell) != "" }
	first := slices.IndexFunc(r.cells, hasValue)
	return first < 0 || !slices.ContainsFunc(r.cells[first+1:], hasValue)
}

// A shape is a width that rows may have when they match the spec by position.
type shape struct {
	width   int
	encoder *rowEncoder
}

// shapes lists the likeliest first.
type shapes []shape

func newShapes(o *Options) (shapes, error) {
	widths := []int{len(o.Columns)}
	if len(o.Columns) == 0 {
		return nil, nil
	} else if n := len(o.ReaderColumns); 0 < n && n < len(o.Columns) {
		widths = []int{n, len(o.Columns)}
	}
	var all shapes
	for _, width := range widths {
		encoder, err := newRowEncoder(o, o.Columns[:width])
		if err != nil {
			return nil, err
		}
		all = append(all, shape{width, encoder})
	}
	return all, nil
}

// fitting returns the shape of a row, or nil.
func (s shapes) fitting(row record.Split, strict bool) *shape {
	for _, exact := range []bool{true, strict} {
		for i := range s {
			if fits(row, s[i].width, exact) && s[i].width <= len(row.Cells) {
				return &s[i]
			}
		}
	}
	return nil
}

// takeWords reports whether the shape of a width would convert a header.
func (s shapes) takeWords(width int) bool {
	words := slices.Repeat([]record.Cell{{Text: []byte("word")}}, width)
	_, err := s[slices.IndexFunc(s, func(s shape) bool { return s.width == width })].encoder.append(nil, words)
	return err == nil
}

// fits reports whether a row has the given number of cells; unless it must be
// exact, empty ones may follow.
func fits(row record.Split, width int, exact bool) bool {
	return row.Count == width || !exact && row.Count > width && row.Filled <= width
}
