package convert

import (
	"fmt"
	"slices"

	"mongo-sink/convert/record"
	"mongo-sink/internal/advice"
)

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
		// Under a title of one cell, later names may be years.
		if delimiter != d.Delimiter || !slices.ContainsFunc(cells, isNumber) || t.width == 1 && !isNumber(cells[0]) {
			current = append(current, delimiter)
		}
	}
	t.previous, t.line = current, line
	return nil
}
