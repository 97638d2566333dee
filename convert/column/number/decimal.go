package number

import (
	"errors"
	"math"
	"math/bits"

	"go.mongodb.org/mongo-driver/v2/bson"

	"mongo-sink/internal/advice"
)

// The layout of an IEEE 754 decimal128 with a binary significand.
const (
	decimalDigits = 34
	exponentShift = 49
	signBit       = 1 << 63
	infinityBits  = 0x78 << 56
	nanBits       = 0x7c << 56
)

var errTooManyDigits = advice.Hint(errors.New("it has more than 34 significant digits"),
	"use the type string to keep every digit, or double to round")

// Decimal reads a number, NaN or an infinity, and keeps its trailing zeros as
// far as they fit. It gives what bson.ParseDecimal128 gives, without that
// function's regular expression and big integers.
func Decimal(text []byte, mark byte) (bson.Decimal128, error) {
	var n literal
	var buf [64]byte
	_, err := n.read(text, mark, buf[:0])
	if err == nil {
		return n.decimal()
	}
	switch value, ok := special(text); {
	case !ok:
		return bson.Decimal128{}, err
	case math.IsNaN(value):
		return bson.NewDecimal128(nanBits, 0), nil
	case value < 0:
		return bson.NewDecimal128(signBit|infinityBits, 0), nil
	}
	return bson.NewDecimal128(infinityBits, 0), nil
}

func (n *literal) decimal() (bson.Decimal128, error) {
	exponent := n.exponent - len(n.fraction)
	if n.whole = trimZeros(n.whole); len(n.whole) == 0 {
		n.fraction = trimZeros(n.fraction)
	}
	digits := len(n.whole) + len(n.fraction)
	if digits == 0 {
		exponent = min(max(exponent, bson.MinDecimal128Exp), bson.MaxDecimal128Exp)
	}
	for ; digits > decimalDigits || exponent < bson.MinDecimal128Exp; digits, exponent = digits-1, exponent+1 {
		switch {
		case n.dropZero():
		case digits > decimalDigits:
			return bson.Decimal128{}, errTooManyDigits
		default:
			return bson.Decimal128{}, ErrRange
		}
	}
	s := significand{}.followedBy(n.whole).followedBy(n.fraction)
	for ; exponent > bson.MaxDecimal128Exp; digits, exponent = digits+1, exponent-1 {
		if digits == decimalDigits {
			return bson.Decimal128{}, ErrRange
		}
		s = s.followedBy([]byte("0"))
	}
	s.high |= uint64(exponent-bson.MinDecimal128Exp) << exponentShift
	if n.negative {
		s.high |= signBit
	}
	return bson.NewDecimal128(s.high, s.low), nil
}

// dropZero removes the last digit of a number that is not zero, if that digit is 0.
func (n *literal) dropZero() bool {
	digits := &n.fraction
	if len(n.fraction) == 0 {
		digits = &n.whole
	}
	last := len(*digits) - 1
	if (*digits)[last] != '0' {
		return false
	}
	*digits = (*digits)[:last]
	return true
}

type significand struct{ high, low uint64 }

func (s significand) followedBy(digits []byte) significand {
	for _, d := range digits {
		over, low := bits.Mul64(s.low, 10)
		low, carry := bits.Add64(low, uint64(d-'0'), 0)
		s = significand{s.high*10 + over + carry, low}
	}
	return s
}
