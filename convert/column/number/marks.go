package number

import (
	"bytes"
	"errors"
	"unicode/utf8"
)

var (
	errGroupsBesidePoint = errors.New(`with --decimal-mark . commas and spaces may only group thousands, in threes`)
	errGroupsBesideComma = errors.New(`with --decimal-mark , points and spaces may only group thousands, in threes`)
)

// Plain appends text to buf without its thousands separators, and with a point
// for its decimal mark. It checks the separators, and nothing else.
func Plain(buf, text []byte, mark byte) ([]byte, error) {
	if mark == 0 {
		if bytes.IndexByte(text, ',') >= 0 && looksNumeric(text) {
			return nil, errComma
		}
		return append(buf, text...), nil
	}
	_, unsigned := cutSign(text)
	group, rest := cutDigits(unsigned)
	buf = append(buf, text[:len(text)-len(rest)]...)
	if separator := leadingSeparator(rest, mark); len(separator) > 0 {
		if !isFirstGroup(group) {
			return nil, groupError(text, mark)
		}
		for bytes.HasPrefix(rest, separator) {
			if group, rest = cutDigits(rest[len(separator):]); len(group) != 3 {
				return nil, groupError(text, mark)
			}
			buf = append(buf, group...)
		}
	}
	if len(rest) > 0 && rest[0] == mark {
		buf, rest = append(buf, '.'), rest[1:]
	}
	for _, b := range rest {
		if b == '.' || b == ',' {
			return nil, groupError(text, mark)
		}
	}
	return append(buf, rest...), nil
}

func leadingSeparator(text []byte, mark byte) []byte {
	const noBreak, thin, narrowNoBreak = '\u00a0', '\u2009', '\u202f'
	switch r, size := utf8.DecodeRune(text); r {
	case rune(mark):
	case '.', ',', ' ', noBreak, thin, narrowNoBreak:
		return text[:size]
	}
	return nil
}

// isFirstGroup reports whether digits can stand before a thousands separator.
func isFirstGroup(digits []byte) bool {
	return len(digits) >= 1 && len(digits) <= 3 && digits[0] != '0'
}

func looksNumeric(text []byte) bool {
	return bytes.ContainsAny(text, "0123456789") && len(bytes.Trim(text, "0123456789+-.,eE \u00a0\u2009\u202f")) == 0
}

func groupError(text []byte, mark byte) error {
	switch {
	case !looksNumeric(text):
		return ErrSyntax
	case mark == ',':
		return errGroupsBesideComma
	}
	return errGroupsBesidePoint
}
