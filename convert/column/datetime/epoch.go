package datetime

import (
	"errors"

	"mongo-sink/internal/advice"
)

// A count outside these years is in another unit than the pattern says.
const (
	startOfYear0     = -62167219200_000
	startOfYear10000 = 253402300800_000
)

var errEpochRange = advice.Hint(errors.New("it falls outside the years 0 to 9999"),
	"date(unix) counts seconds, and date(unix_ms) milliseconds")

// parseEpoch reads a count since 1970, of which so many decimals make milliseconds.
func parseEpoch(text []byte, decimals int) (Stamp, error) {
	r := reader{text: text}
	negative := r.char('-')
	if !r.atDigit() {
		return Stamp{}, ErrSyntax
	}
	var millis int64
	for ; r.atDigit(); r.pos++ {
		millis = min(millis*10+int64(r.text[r.pos]-'0'), startOfYear10000)
	}
	if r.char('.') && !r.atDigit() {
		return Stamp{}, ErrSyntax
	}
	for range decimals {
		if millis *= 10; r.atDigit() {
			millis += int64(r.text[r.pos] - '0')
			r.pos++
		}
	}
	for ; r.atDigit(); r.pos++ {
		r.truncated = r.truncated || r.text[r.pos] != '0'
	}
	if !r.done() {
		return Stamp{}, ErrSyntax
	}
	if negative {
		// Cutting digits moves a date back, however it is written.
		if millis = -millis; r.truncated {
			millis--
		}
	}
	if millis < startOfYear0 || millis >= startOfYear10000 {
		return Stamp{}, errEpochRange
	}
	return Stamp{seconds: millis / 1000, millis: int16(millis % 1000), absolute: true, Truncated: r.truncated}, nil
}
