package convert

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"

	"mongo-sink/convert/column"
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

func checkNullMarkers(body []byte, line int64) error {
	for cell := range bytes.SplitSeq(body, []byte{'\t'}) {
		if column.IsNullWord(cell) {
			return advice.Hint(fmt.Errorf("line %d has the cell %s between tabs, which could be a null or text", line, cell),
				`give --format postgres (\N is null), --format mysql (NULL is null) or --format tsv (both are text)`)
		}
	}
	return nil
}

func isNumber(cell string) bool {
	_, err := strconv.ParseFloat(strings.TrimSpace(cell), 64)
	return err == nil && strings.ContainsAny(cell, "0123456789")
}
