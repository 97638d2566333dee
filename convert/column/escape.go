package column

import (
	"fmt"
	"strconv"
	"strings"

	"mongo-sink/internal/advice"
)

// Unescape decodes the escapes in a delimiter or splitter: \t, \n, \r, \\, \0,
// \x01, \001 and \u0001. A backslash on its own is itself.
func Unescape(text string) (string, error) {
	if text == `\` {
		return text, nil
	}
	var out []byte
	for rest := text; rest != ""; {
		if rest[0] != '\\' {
			out, rest = append(out, rest[0]), rest[1:]
			continue
		}
		r, isRune, tail, err := strconv.UnquoteChar(rest, 0)
		switch {
		case rest == `\0`:
			out = append(out, 0)
		case err != nil:
			return "", advice.Hint(advice.Usagef("%s holds an unknown escape", advice.Quote(text)),
				`write other characters as they are; the escapes are \t, \n, \r, \\, \x01, \001 and \u0001`)
		case isRune:
			out = append(out, string(r)...)
		default:
			out = append(out, byte(r))
		}
		rest = tail
	}
	return string(out), nil
}

// escape is the inverse of Unescape.
func escape(text string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		switch {
		case b == '\\':
			out.WriteString(`\\`)
		case b < ' ' || b == 0x7f:
			fmt.Fprintf(&out, `\x%02x`, b)
		default:
			out.WriteByte(b)
		}
	}
	return out.String()
}
