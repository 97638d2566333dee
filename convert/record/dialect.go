package record

import "bytes"

// Dialect describes one kind of delimited text.
type Dialect struct {
	Delimiter  string
	Terminator string
	TrimCR     bool     // carriage returns before the Terminator belong to it
	Quote      byte     // 0: cells are never quoted
	Loose      bool     // a quote that does not properly enclose a cell is data
	Spaced     bool     // one space after a Delimiter, of one byte, belongs to it
	Escapes    bool     // a backslash escapes the next byte; not with Quote
	Null       []string // unquoted cells that are null

	// Strict text comes from a program, which ends every row and closes every
	// quote. Text that is not may have a byte order mark before any row.
	Strict bool

	// Width is the number of cells in a row, or 0 if that is unknown. It tells
	// two stray quotes from a cell of several lines.
	Width int
}

// Body returns a row without its terminator or byte order mark.
func (d *Dialect) Body(raw []byte, terminated bool) []byte {
	if terminated {
		raw = raw[:len(raw)-len(d.Terminator)]
	}
	raw = d.trimCR(raw)
	return raw[d.bodyStart(raw):]
}

func (d *Dialect) bodyStart(row []byte) int {
	if !d.Strict && hasPrefix(row, BOM) {
		return len(BOM)
	}
	return 0
}

func (d *Dialect) trimCR(line []byte) []byte {
	for d.TrimCR && len(line) > 0 && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	return line
}

// closingQuote returns the index of the first quote at or after from that is
// not doubled, or -1. It also reports whether it passed any that was.
func (d *Dialect) closingQuote(text []byte, from int) (at int, doubled bool) {
	for {
		i := bytes.IndexByte(text[from:], d.Quote)
		if i < 0 {
			return -1, doubled
		}
		from += i + 1
		if from == len(text) || text[from] != d.Quote {
			return from - 1, doubled
		}
		from, doubled = from+1, true
	}
}

// endsCell reports whether a cell may end where the rest of its row starts.
func (d *Dialect) endsCell(rest []byte) bool {
	return len(rest) == 0 || rest[0] == d.Delimiter[0] && (len(d.Delimiter) == 1 || hasPrefix(rest, d.Delimiter))
}

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

func index(b []byte, s string) int {
	if len(s) == 1 {
		return bytes.IndexByte(b, s[0])
	}
	return bytes.Index(b, []byte(s))
}
