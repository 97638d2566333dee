package convert

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-json/jsontext"

	"mongo-sink/convert/record"
	"mongo-sink/internal/advice"
)

// A screen sees each delimited row in order. It picks out those that are not
// data, and stops the load at a row which shows that the start of the input was
// misjudged, as every later row would be misread too. Being serial, it must
// dismiss an ordinary row within a few bytes.
type screen struct {
	options  *Options
	splitter record.Splitter
	passed   []string // rows that are passed over wherever they are: titles and the like
	header   headerPattern
	seen     int // rows that were let through

	lateHeader  bool        // no header was found, though one was looked for
	nullMarkers bool        // tabs were detected, and may come from a database
	title       *titleWatch // nil unless the header could be a title
}

// admit reports whether a row is data.
func (s *screen) admit(rec *record.Record) (bool, error) {
	body := s.splitter.Body(rec.Raw, rec.Terminated)
	if isBlank(&s.splitter.Dialect, body) {
		return false, nil
	}
	for _, p := range s.passed {
		if string(body) == p {
			return false, nil
		}
	}
	if s.seen < sampleRows {
		if err := s.checkEarly(body, rec.Line); err != nil {
			return false, err
		}
	}
	if s.header.couldMatch(body) {
		if repeat, err := s.isRepeat(body, rec.Line); repeat || err != nil {
			return false, err
		}
	}
	if s.nullMarkers && bytes.IndexByte(body, 'N') >= 0 {
		if err := checkNullMarkers(body, rec.Line); err != nil {
			return false, err
		}
	}
	s.seen++
	return true, nil
}

// checkEarly looks among the first rows for the real start of the data.
func (s *screen) checkEarly(body []byte, line int64) error {
	if s.title == nil && !s.lateHeader {
		return nil
	}
	if s.options.detectsJSON() && looksLikeJSON(body) {
		return advice.Hint(fmt.Errorf("line %d looks like JSON, but what is above it does not", line),
			"give --skip-lines %d if it is JSON, or --format csv if it is not", line-1)
	}
	if s.title != nil {
		return s.title.check(s.splitter.Dialect, body, line)
	}
	for _, delimiter := range s.options.delimiters(s.splitter.Delimiter) {
		if len(matchNames(s.options, splitAt(s.splitter.Dialect, delimiter, body)).missing) > 0 {
			continue
		}
		if s.seen == 0 {
			return advice.Hint(fmt.Errorf("the header on line %d has %s between its names, not %s",
				line, advice.Quote(delimiter), advice.Quote(s.splitter.Delimiter)), "give --delimiter, or --format auto")
		}
		return advice.Hint(fmt.Errorf("line %d looks like the header, but what is above it looks like data", line),
			"give --skip-lines %d if it is the header, or --header no if it is data", line-1)
	}
	return nil
}

func looksLikeJSON(row []byte) bool {
	return string(row) == "{" || string(row) == "[" || bytes.HasPrefix(row, []byte(`{"`)) && jsontext.Value(row).IsValid()
}

// splitAt returns the cells of a row under another delimiter, without the empty ones at its end.
func splitAt(d record.Dialect, delimiter string, body []byte) []string {
	s := record.Splitter{Dialect: d}
	s.Delimiter = delimiter
	split, _ := s.Split(body, maxColumns) // a broken row has no cells
	return cellTexts(split.Cells[:min(split.Filled, len(split.Cells))])
}

// isRepeat reports whether a row repeats the header, as when files are joined.
func (s *screen) isRepeat(body []byte, line int64) (bool, error) {
	want := s.header.names
	split, err := s.splitter.Split(bytes.TrimPrefix(body, []byte(record.BOM)), len(want))
	if err != nil || split.Filled > len(want) || len(split.Cells) < len(want) {
		return false, nil //nolint:nilerr // conversion reports a broken row
	}
	if len(want) == 1 { // so short a header must match exactly, or it could be a value
		return string(split.Cells[0].Text) == s.header.first, nil
	}
	for _, cell := range split.Cells {
		if !s.header.couldBeName(bytes.TrimSpace(cell.Text)) {
			return false, nil
		}
	}
	got := foldNames(cellTexts(split.Cells))
	if slices.Equal(got, want) {
		return true, nil
	}
	if slices.Sort(got); !slices.Equal(got, s.header.sorted) {
		return false, nil
	}
	return false, advice.Hint(fmt.Errorf("line %d repeats the header with the columns in another order", line),
		"give each file as a FILE of its own; if that line is data, %s", byPositionHint)
}

// headerPattern knows a header again. Its zero value matches nothing.
type headerPattern struct {
	names, sorted     []string // folded
	first             string   // as it came
	shortest, longest int      // bytes in a row that could match

	// The bytes that a matching row can hold, and that its names can start and end with.
	alphabet, initials, finals [256]bool
}

func newHeaderPattern(d *record.Dialect, cells []string) headerPattern {
	for len(cells) > 0 && strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	if len(cells) == 0 {
		return headerPattern{}
	}
	p := headerPattern{names: foldNames(cells), first: cells[0], longest: 64}
	p.sorted = slices.Sorted(slices.Values(p.names))
	alphabet := []byte(d.Delimiter + record.BOM + " \t\r\n\u00A0" + string(d.Quote))
	for i, name := range p.names {
		for _, spelling := range []string{name, strings.ToUpper(name), strings.TrimSpace(cells[i])} {
			if alphabet = append(alphabet, spelling...); spelling != "" {
				p.initials[spelling[0]], p.finals[spelling[len(spelling)-1]] = true, true
			}
		}
		p.shortest += utf8.RuneCountInString(name) + len(d.Delimiter)
		p.longest += 2*len(cells[i]) + len(d.Delimiter) + len(` "" `)
	}
	p.shortest -= len(d.Delimiter)
	for _, c := range alphabet {
		p.alphabet[c] = true
	}
	return p
}

func (p *headerPattern) couldMatch(body []byte) bool {
	if len(body) < p.shortest || len(body) >= p.longest {
		return false
	}
	for _, c := range body {
		if !p.alphabet[c] {
			return false
		}
	}
	return true
}

func (p *headerPattern) couldBeName(text []byte) bool {
	return len(text) == 0 || p.initials[text[0]] && p.finals[text[len(text)-1]]
}

func foldNames(cells []string) []string {
	folded := make([]string, len(cells))
	for i, cell := range cells {
		folded[i] = foldName(cell)
	}
	return folded
}

func checkNullMarkers(body []byte, line int64) error {
	for cell := range bytes.SplitSeq(body, []byte{'\t'}) {
		if string(cell) == `\N` || string(cell) == "NULL" {
			return advice.Hint(fmt.Errorf("line %d has the cell %s between tabs, which could be a null or text", line, cell),
				`give --format postgres (\N is null), --format mysql (NULL is null) or --format tsv (both are text)`)
		}
	}
	return nil
}

// titleWatch tells that the row taken as the header, with no spec to go by,
// was a title: two rows of a wider table follow it.
type titleWatch struct {
	header     *sampleRow
	width      int
	delimiters []string
	settled    bool     // a row has had the header's several cells
	previous   []string // the delimiters by which the last row looked like a header
	line       int64    // of the last row
}

func (t *titleWatch) check(d record.Dialect, body []byte, line int64) error {
	if own := splitAt(d, d.Delimiter, body); t.settled || t.width > 1 && len(own) == t.width {
		t.settled = true
		return nil
	}
	var current []string
	for _, delimiter := range t.delimiters {
		cells := splitAt(d, delimiter, body)
		if len(cells) < 2 || delimiter == d.Delimiter && len(cells) <= t.width {
			continue
		}
		if slices.Contains(t.previous, delimiter) {
			return advice.Hint(fmt.Errorf("line %d (%s) looks like a title above a table that starts on line %d",
				t.header.line, advice.Quote(t.header.text), t.line),
				"give --skip-lines %d, or --header yes if line %d is the header", t.line-1, t.header.line)
		}
		if delimiter != d.Delimiter || !slices.ContainsFunc(cells, isNumber) {
			current = append(current, delimiter)
		}
	}
	t.previous, t.line = current, line
	return nil
}

func isNumber(cell string) bool {
	_, err := strconv.ParseFloat(strings.TrimSpace(cell), 64)
	return err == nil && strings.ContainsAny(cell, "0123456789")
}
