// Package number reads decimal text as BSON's numbers. It refuses text that
// has two readings, and values that the wanted type would change.
//
// Each function takes the decimal mark that the user gave, '.' or ',', or 0
// for none. With a mark, the other mark or spaces may group thousands.
package number

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"strconv"
	"unsafe"

	"mongo-sink/internal/advice"
)

const markHint = "say which mark starts the decimals, with --decimal-mark . or --decimal-mark ,"

// ErrSyntax means that the text is no number of the wanted kind. The other
// errors give a reason, in words that can follow `"1.000" is not an int: `.
var ErrSyntax = errors.New("not a number")

// ErrRange means that the type is too small for the number.
var ErrRange = errors.New("it is out of range")

var (
	errComma    = advice.Hint(errors.New("its comma could mark decimals or thousands"), markHint)
	errPoint    = advice.Hint(errors.New("its point could mark decimals or thousands"), markHint)
	errExponent = advice.Hint(errors.New("a number with an exponent may have lost digits"),
		"export the column with all its digits (in a spreadsheet, as text), or use the type double")
)

// literal is a number in plain notation, such as -12.5e3, taken apart.
type literal struct {
	negative        bool
	whole, fraction []byte // digits; at most one of them is empty
	exponent        int
	hasExponent     bool
}

func scan(text []byte) (n literal, ok bool) {
	n.negative, text = cutSign(text)
	n.whole, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.fraction, text = cutDigits(text[1:])
	}
	if len(n.whole)+len(n.fraction) == 0 {
		return n, false
	}
	ok = len(text) == 0 || text[0]|0x20 == 'e' && n.scanExponent(text[1:])
	return n, ok
}

func (n *literal) scanExponent(text []byte) bool {
	const beyondAnyType = 1 << 27 // even after as many leading zeros as a row can hold
	negative, text := cutSign(text)
	digits, rest := cutDigits(text)
	for _, d := range digits {
		n.exponent = min(n.exponent*10+int(d-'0'), beyondAnyType)
	}
	if negative {
		n.exponent = -n.exponent
	}
	n.hasExponent = true
	return len(digits) > 0 && len(rest) == 0
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

func trimZeros(digits []byte) []byte {
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	return digits
}

// read takes text apart, and returns it in plain notation. If that is not how
// it came, it is rewritten into buf.
func read(text []byte, mark byte, buf []byte) (n literal, plain []byte, err error) {
	var ok bool
	if mark != ',' || bytes.IndexByte(text, '.') < 0 {
		if n, ok = scan(text); ok {
			return n, text, nil
		}
	}
	if plain, err = Plain(buf, text, mark); err != nil {
		return n, nil, err
	}
	if n, ok = scan(plain); !ok {
		return n, nil, ErrSyntax
	}
	return n, plain, nil
}

// Int reads a whole number. Decimals may follow if they are all zeros.
func Int(text []byte, mark byte) (int64, error) {
	const alwaysFits = 18
	negative, digits := cutSign(text)
	if len(digits) == 0 || len(digits) > alwaysFits {
		return unusualInt(text, mark)
	}
	var value int64
	for _, d := range digits {
		if d-'0' > 9 {
			return unusualInt(text, mark)
		}
		value = value*10 + int64(d-'0')
	}
	if negative {
		value = -value
	}
	return value, nil
}

func unusualInt(text []byte, mark byte) (int64, error) {
	var buf [64]byte
	n, _, err := read(text, mark, buf[:0])
	if err != nil {
		return 0, err
	}
	switch {
	case n.hasExponent:
		return 0, errExponent
	case mark == 0 && len(n.fraction) == 3 && isFirstGroup(n.whole):
		return 0, errPoint
	case len(trimZeros(n.fraction)) > 0:
		return 0, ErrSyntax
	}
	const fitsUnsigned = 19
	digits := trimZeros(n.whole)
	if len(digits) > fitsUnsigned {
		return 0, ErrRange
	}
	var size uint64
	for _, d := range digits {
		size = size*10 + uint64(d-'0')
	}
	switch {
	case n.negative && size <= -math.MinInt64:
		return int64(-size), nil
	case size <= math.MaxInt64 && !n.negative:
		return int64(size), nil
	}
	return 0, ErrRange
}

// Double reads a number, NaN or an infinity. A finite number that would become
// infinite, or one that would become zero, is out of range.
func Double(text []byte, mark byte) (float64, error) {
	n, ok := scanShort(text, mark)
	switch {
	case ok && n.digits <= 1<<53:
		// The digits and the power of ten are both exact, so one division rounds correctly.
		value := float64(n.digits) / math.Pow10(n.decimals)
		if n.negative {
			value = -value
		}
		return value, nil
	case ok && mark != ',':
		return parseFloat(text)
	}
	return unusualDouble(text, mark)
}

func unusualDouble(text []byte, mark byte) (float64, error) {
	var buf [64]byte
	n, plain, err := read(text, mark, buf[:0])
	if err != nil {
		if value, ok := special(text); ok {
			return value, nil
		}
		return 0, err
	}
	value, err := parseFloat(plain)
	if err != nil || value == 0 && len(trimZeros(n.whole))+len(trimZeros(n.fraction)) > 0 {
		return 0, ErrRange
	}
	return value, nil
}

func parseFloat(plain []byte) (float64, error) {
	// The string does not outlive the call, and a copy would be an allocation for each long number.
	return strconv.ParseFloat(unsafe.String(&plain[0], len(plain)), 64)
}

// short is a number of the most common kind: up to 19 digits, perhaps with a
// decimal mark among them.
type short struct {
	negative bool
	digits   uint64
	decimals int
}

func scanShort(text []byte, mark byte) (n short, ok bool) {
	if n.negative, text = cutSign(text); len(text) == 0 || len(text) > 19 {
		return n, false
	}
	mark, marked := cmp.Or(mark, '.'), false
	for i, b := range text {
		switch {
		case b-'0' <= 9:
			n.digits = n.digits*10 + uint64(b-'0')
		case b == mark && !marked && len(text) > 1:
			n.decimals, marked = len(text)-1-i, true
		default:
			return n, false
		}
	}
	return n, true
}

// quietNaN has the bits that MongoDB's own NaN has; Go's has a payload.
var quietNaN = math.Float64frombits(0x7ff8 << 48)

func special(text []byte) (float64, bool) {
	negative, word := cutSign(text)
	switch {
	case bytes.EqualFold(word, []byte("nan")):
		return quietNaN, true
	case !bytes.EqualFold(word, []byte("inf")) && !bytes.EqualFold(word, []byte("infinity")):
		return 0, false
	case negative:
		return math.Inf(-1), true
	}
	return math.Inf(1), true
}
