package record

import (
	"cmp"
	"strings"
)

// lineEndSample is how far LineEnd looks.
const lineEndSample = 1 << 20

// LineEnd returns how the lines of in end, "\n", "\r\n" or "\r", going by the
// first line end outside quotes. One bare CR could be data, so that takes two.
func LineEnd(in *Input, quote byte, allowBareCR bool) string {
	var (
		quoted   bool
		bare     string // "\r" once one has been seen
		inQuotes string // the first line end, for when the quote never closes
		last     = byte('\n')
	)
	for i := 0; i < lineEndSample && i < len(in.Peek(i+1)); i++ {
		c := in.Peek(0)[i]
		switch {
		case c == '\n':
			end := "\n"
			if last == '\r' {
				end = "\r\n"
			}
			if !quoted {
				return end
			}
			inQuotes = cmp.Or(inQuotes, end)
		case last == '\r' && c != '\r' && !quoted && allowBareCR:
			if bare != "" {
				return bare
			}
			bare = "\r"
		}
		if c == quote && quote != 0 {
			quoted = !quoted && (last == quote || strings.IndexByte(",;|\t\r\n", last) >= 0 || i == len(BOM) && in.HasPrefix(BOM))
		}
		last = c
	}
	if last == '\r' && allowBareCR {
		bare = "\r"
	}
	return cmp.Or(bare, inQuotes, "\n")
}
