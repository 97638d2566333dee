package convert

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mongo-sink/internal/advice"
)

const byPositionHint = "name the columns by position with --columns, --header no and --skip-lines"

// foldName returns what is left of a name when case and spacing are ignored.
func foldName(name string) string {
	return strings.ToLower(strings.Join(strings.Fields(name), " "))
}

// skeleton returns a name's letters and digits, by which user_id resembles "User ID".
func skeleton(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// nameMatch is how the cells of one row compare with the spec's source names.
type nameMatch struct {
	cells   [][]int  // for each column of the spec, the cells that have its name
	missing []string // names that no cell has, but must
	wanted  int      // names that a cell must have
}

func matchNames(o *Options, cells []string) nameMatch {
	sources := map[string]bool{}
	for _, c := range o.Columns {
		sources[c.Source] = true
	}
	exact, folded := map[string][]int{}, map[string][]int{}
	for i, name := range trimNames(cells) {
		if sources[name] {
			exact[name] = append(exact[name], i)
		} else {
			folded[foldName(name)] = append(folded[foldName(name)], i)
		}
	}
	m := nameMatch{cells: make([][]int, len(o.Columns))}
	for i, c := range o.Columns {
		if m.cells[i] = exact[c.Source]; m.cells[i] == nil {
			m.cells[i] = folded[foldName(c.Source)]
			exact[c.Source] = m.cells[i] // for another column with this source
			delete(folded, foldName(c.Source))
		}
		if o.ReaderColumns != nil && len(o.ReaderColumns) <= i {
			continue
		}
		if m.wanted++; m.cells[i] == nil {
			m.missing = append(m.missing, c.Source)
		}
	}
	return m
}

// partialError returns an error if a row that lacks some names has, or nearly
// has, at least half of them.
func (m nameMatch) partialError(row *sampleRow) error {
	similar := map[string]string{}
	for _, cell := range row.cells {
		similar[skeleton(cell)] = strings.TrimSpace(cell)
	}
	delete(similar, "")
	found := m.wanted - len(m.missing)
	for _, name := range m.missing {
		if similar[skeleton(name)] != "" {
			found++
		}
	}
	if 2*found < m.wanted {
		return nil
	}
	if err := checkHeaderText(row); err != nil {
		return err
	}
	err := advice.Usagef("the header on line %d lacks %s", row.line, quoteNames(m.missing))
	if cell := similar[skeleton(m.missing[0])]; cell != "" {
		return advice.Hint(err, "did you mean %s?", advice.Quote(cell))
	}
	err = advice.Hint(err, "take a column from another name with FIELD=SOURCE; or match by position with --header no, and --skip-lines %d if that line is no data", row.line)
	return advice.Suggest(err, m.missing[0], m.unclaimed(row.cells))
}

// unclaimed returns the names that no column of the spec has taken.
func (m nameMatch) unclaimed(cells []string) []string {
	names := trimNames(cells)
	for _, i := range slices.Concat(m.cells...) {
		names[i] = ""
	}
	return names
}

func trimNames(cells []string) []string {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = strings.TrimSpace(cell)
	}
	return names
}

func quoteNames(names []string) string {
	const most = 10
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, advice.Quote(name))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-most)
	}
	return strings.Join(quoted, ", ")
}

// checkHeaderText returns an error if a row cannot hold names at all.
func checkHeaderText(row *sampleRow) error {
	if row.err != nil {
		return advice.Usagef("the header on line %d is broken: %w", row.line, row.err)
	}
	if len(row.cells) > maxColumns {
		return advice.Hint(advice.Usagef("the header on line %d has more than %d columns", row.line, maxColumns), "check --row-delimiter")
	}
	for i, cell := range row.cells {
		if len(cell) > maxName {
			return advice.Hint(advice.Usagef("column %d of the header on line %d is longer than %d bytes", i+1, row.line, maxName),
				"check --delimiter and --row-delimiter, or %s", byPositionHint)
		}
		if !utf8.ValidString(cell) {
			return advice.Hint(advice.Usagef("the header on line %d is not valid text: %s", row.line, advice.Quote(cell)),
				"give the input's --encoding, such as gbk or windows-1252")
		}
	}
	return nil
}
