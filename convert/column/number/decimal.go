package number

import (
	"bytes"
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
	if n, ok := scanShort(text, mark); ok {
		return significand{low: n.digits}.decimal(n.negative, -n.decimals), nil
	}
	var buf [64]byte
	n, _, err := read(text, mark, buf[:0])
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

func (n literal) decimal() (bson.Decimal128, error) {
	exponent := n.exponent - len(n.fraction)
	if n.whole = trimZeros(n.whole); len(n.whole) == 0 {
		n.fraction = trimZeros(n.fraction)
	}
	digits := len(n.whole) + len(n.fraction)
	if digits == 0 {
		exponent = min(max(exponent, bson.MinDecimal128Exp), bson.MaxDecimal128Exp)
	}
	if surplus := max(digits-decimalDigits, bson.MinDecimal128Exp-exponent); surplus > 0 {
		switch zeros := n.trailingZeros(); {
		case digits-zeros > decimalDigits:
			return bson.Decimal128{}, errTooManyDigits
		case zeros < surplus:
			return bson.Decimal128{}, ErrRange
		}
		digits, exponent = digits-surplus, exponent+surplus
		n.whole = n.whole[:min(digits, len(n.whole))]
		n.fraction = n.fraction[:digits-len(n.whole)]
	}
	s := significand{}.followedBy(n.whole).followedBy(n.fraction)
	for ; exponent > bson.MaxDecimal128Exp; digits, exponent = digits+1, exponent-1 {
		if digits == decimalDigits {
			return bson.Decimal128{}, ErrRange
		}
		s = s.followedBy([]byte("0"))
	}
	return s.decimal(n.negative, exponent), nil
}

func (n *literal) trailingZeros() int {
	if kept := len(bytes.TrimRight(n.fraction, "0")); kept > 0 {
		return len(n.fraction) - kept
	}
	return len(n.fraction) + len(n.whole) - len(bytes.TrimRight(n.whole, "0"))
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

func (s significand) decimal(negative bool, exponent int) bson.Decimal128 {
	s.high |= uint64(exponent-bson.MinDecimal128Exp) << exponentShift
	if negative {
		s.high |= signBit
	}
	return bson.NewDecimal128(s.high, s.low)
}
