package datetime

import (
	"fmt"
	"time"

	"mongo-sink/internal/advice"
)

// Zone turns stamps into instants. It is for one goroutine.
type Zone struct {
	location *time.Location
	used     bool
	blocks   *[blockCount]block // made on first need
}

// A block is three days of local time through which one offset holds. Asking
// the time package costs more than the rest of a date's conversion, so a Zone
// remembers 68 years of blocks.
type block struct {
	number int32 // counted from before the year 0, so never 0
	offset int32
}

const (
	blockBits  = 18
	blockCount = 1 << 13
	firstBlock = startOfYear0/1000>>blockBits - 1
)

// NewZone returns the Zone for a location; nil is UTC.
func NewZone(location *time.Location) *Zone {
	if location == nil {
		location = time.UTC
	}
	return &Zone{location: location}
}

// Used reports whether any stamp has needed the zone, for want of an offset.
func (z *Zone) Used() bool { return z.used }

// Millis returns the milliseconds since 1970. A time that the clocks showed
// twice is the earlier instant, and one that they skipped is an error. A day
// with no time starts at its first instant.
func (z *Zone) Millis(s Stamp) (int64, error) {
	if !s.absolute {
		z.used = true
		if z.location != time.UTC {
			offset, ok := z.offset(s)
			if !ok {
				err := fmt.Errorf("the clocks in %s skipped that time", z.location)
				return 0, advice.Hint(err, "if the times are in another zone, name it with --timezone")
			}
			s.seconds -= offset
		}
	}
	return s.seconds*1000 + int64(s.millis), nil
}

func (z *Zone) offset(s Stamp) (int64, bool) {
	if z.blocks == nil {
		z.blocks = new([blockCount]block)
	}
	number := int32(s.seconds>>blockBits - firstBlock)
	b := &z.blocks[number%blockCount]
	if b.number != number {
		// No offset is as long as a day.
		start := s.seconds >> blockBits << blockBits
		early := time.Unix(start-secondsPerDay, 0).In(z.location)
		if _, end := early.ZoneBounds(); !end.IsZero() && end.Unix() <= start+1<<blockBits+secondsPerDay {
			return z.offsetNearChange(s)
		}
		_, offset := early.Zone()
		*b = block{number, int32(offset)}
	}
	return int64(b.offset), true
}

func (z *Zone) offsetNearChange(s Stamp) (int64, bool) {
	before, after := z.offsetAt(s.seconds-secondsPerDay), z.offsetAt(s.seconds+secondsPerDay)
	switch {
	case z.offsetAt(s.seconds-before) == before:
		return before, true
	case z.offsetAt(s.seconds-after) == after:
		return after, true
	}
	return before, s.wholeDay && after-before < secondsPerDay
}

func (z *Zone) offsetAt(instant int64) int64 {
	_, offset := time.Unix(instant, 0).In(z.location).Zone()
	return int64(offset)
}
