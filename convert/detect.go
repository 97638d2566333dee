package convert

import (
	"slices"

	"mongo-sink/convert/column"
	"mongo-sink/internal/advice"
)

// A verdict is what the first rows of delimited text turned out to be.
type verdict struct {
	reading *reading
	header  *sampleRow // nil if there is none
	byName  bool       // cells go by the header's names, not by their position
}

// detect chooses among readings and finds the header. unsplit, if not nil, is
// the reading for a one-column spec with no header.
func detect(o *Options, readings []*reading, unsplit *reading) (verdict, error) {
	if len(o.Columns) == 0 {
		r, err := chooseByHeader(readings)
		if err != nil {
			return verdict{}, err
		}
		return verdict{reading: r, header: r.row(0), byName: true}, nil
	}
	positional := readings
	if unsplit != nil {
		positional = []*reading{unsplit}
	}
	if o.Header == headerNo && len(positional) == 1 && len(positional[0].shapes) == 1 { // nothing is left to detect
		return verdict{reading: positional[0]}, nil
	}
	var partial error
	for i := range sampleRows {
		if o.Header != headerNo {
			v, err := findHeader(o, readings, i)
			if v.header != nil {
				return v, nil
			}
			if partial == nil {
				partial = err
			}
		}
		if i == 0 && o.Header == headerYes {
			continue
		}
		if data := keep(positional, func(r *reading) bool { return isData(o.Columns, r.row(i)) }); len(data) > 0 {
			if partial != nil {
				return verdict{}, partial
			}
			r, err := chooseByData(o.Columns, data, i)
			if err != nil {
				return verdict{}, err
			}
			return byPosition(o, r)
		}
	}
	if partial != nil {
		return verdict{}, partial
	}
	return byPosition(o, leastBad(positional))
}

// findHeader looks for the spec's names in row i. The error is for a row that
// has many of them but not all.
func findHeader(o *Options, readings []*reading, i int) (verdict, error) {
	var partial error
	for _, r := range readings {
		row := r.row(i)
		if row == nil {
			continue
		}
		m := matchNames(o, row.cells)
		if len(m.missing) == 0 {
			return verdict{reading: r, header: row, byName: true}, nil
		}
		if o.ReaderColumns != nil && slices.Equal(foldNames(row.cells), foldNames(o.ReaderColumns)) {
			return verdict{reading: r, header: row}, nil
		}
		if partial == nil {
			partial = m.partialError(row)
		}
	}
	if slices.ContainsFunc(readings, func(r *reading) bool { return hasTypedNumber(o.Columns, r.row(i)) }) {
		return verdict{}, nil
	}
	return verdict{}, partial
}

// hasTypedNumber reports whether a row converts with a number in a typed
// column, and so is data even if another of its values is a column's name.
func hasTypedNumber(spec column.Spec, row *sampleRow) bool {
	for i := 0; row != nil && row.converts && i < row.width && i < len(row.cells); i++ {
		if !spec[i].IsText() && !spec[i].IsSkip() && isNumber(row.cells[i]) {
			return true
		}
	}
	return false
}

// isData reports whether a row shows that no header is to come: it converts,
// and is not a title that a spreadsheet has padded with empty cells.
func isData(spec column.Spec, row *sampleRow) bool {
	if row == nil || !row.converts {
		return false
	}
	return row.width == 1 || row.filled != 1 || !spec[0].IsText() && !spec[0].IsSkip()
}

func byPosition(o *Options, r *reading) (verdict, error) {
	if o.Header != headerYes {
		return verdict{reading: r}, nil
	}
	first, second := r.row(0), r.row(1)
	if second != nil && second.width > 1 && first.err == nil && first.lone() {
		return verdict{}, advice.Hint(
			advice.Usagef("line %d (%s) looks like a title, not the header", first.line, advice.Quote(first.text)),
			"pass over titles with --skip-lines N")
	}
	return verdict{reading: r, header: first}, nil
}

// chooseByData chooses among readings that all convert row i.
func chooseByData(spec column.Spec, readings []*reading, i int) (*reading, error) {
	readings = narrow(readings, func(r *reading) bool {
		return !slices.ContainsFunc(spec, func(c column.Column) bool { return c.SplitsAt(r.splitter.Delimiter) })
	})
	readings = narrow(readings, isTabs)
	for j := i + 1; j < sampleRows && len(readings) > 1; j++ {
		readings = narrow(readings, func(r *reading) bool { return isData(spec, r.row(j)) })
	}
	if len(readings) > 1 {
		return nil, ambiguousError(readings)
	}
	return readings[0], nil
}

// leastBad chooses among readings that convert none of their rows.
func leastBad(readings []*reading) *reading {
	score := func(r *reading) (n int) {
		for _, row := range r.rows {
			if row.width > 0 {
				n += sampleRows
			} else if len(row.cells) > 1 {
				n++
			}
		}
		return n
	}
	return slices.MaxFunc(readings, func(a, b *reading) int { return score(a) - score(b) })
}

// chooseByHeader chooses the reading that splits the first row, and the next
// rows in the same way.
func chooseByHeader(readings []*reading) (*reading, error) {
	width := func(r *reading, i int) int {
		if row := r.row(i); row != nil {
			return len(row.cells)
		}
		return 0
	}
	first := readings[0]
	if readings = keep(readings, func(r *reading) bool { return width(r, 0) > 1 }); len(readings) == 0 {
		return first, nil
	}
	// Under another delimiter a row of bare delimiters is not blank, and can come first.
	top := slices.MinFunc(readings, func(a, b *reading) int { return a.rows[0].position - b.rows[0].position })
	readings = keep(readings, func(r *reading) bool { return r.rows[0].position == top.rows[0].position })
	for i := 1; i < sampleRows && len(readings) > 1; i++ {
		readings = narrow(readings, func(r *reading) bool { return width(r, i) == width(r, 0) })
		readings = narrow(readings, isTabs)
	}
	widest := slices.MaxFunc(readings, func(a, b *reading) int { return width(a, 0) - width(b, 0) })
	if readings = keep(readings, func(r *reading) bool { return width(r, 0) == width(widest, 0) }); len(readings) > 1 {
		return nil, ambiguousError(readings)
	}
	return widest, nil
}

// isTabs settles a tie, since values seldom hold tabs.
func isTabs(r *reading) bool { return r.splitter.Delimiter == "\t" }

func ambiguousError(readings []*reading) error {
	a, b := readings[0].splitter.Delimiter, readings[1].splitter.Delimiter
	return advice.Hint(advice.Usagef("the delimiter could be %s or %s", advice.Quote(a), advice.Quote(b)), "give --delimiter")
}

func keep(readings []*reading, test func(*reading) bool) []*reading {
	return slices.DeleteFunc(slices.Clone(readings), func(r *reading) bool { return !test(r) })
}

// narrow keeps the readings that pass a test, unless none does.
func narrow(readings []*reading, test func(*reading) bool) []*reading {
	if kept := keep(readings, test); len(kept) > 0 {
		return kept
	}
	return readings
}
