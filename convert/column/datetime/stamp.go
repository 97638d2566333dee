// Package datetime reads dates and times: every spelling that has one reading,
// Java's patterns, and counts since 1970. Nothing here allocates for a value
// that it accepts.
package datetime

import (
	"errors"
	"time"
)

const secondsPerDay = 24 * 60 * 60

var (
	// ErrSyntax means that the text does not have the form asked for. The other
	// errors give a reason, in words that can follow `"x" is not a date: `.
	ErrSyntax = errors.New("not a date")
	// ErrZero marks 0000-00-00, which MySQL writes for no date at all.
	ErrZero = errors.New("it is all zeros")

	errNoSuchDay    = errors.New("there is no such day")
	errNoSuchTime   = errors.New("there is no such time of day")
	errWrongWeekday = errors.New("that day falls on another weekday")
)

// Stamp is a date as it was written. A Zone turns it into an instant.
type Stamp struct {
	seconds   int64 // since 1970, on the writer's clock unless absolute
	millis    int16
	absolute  bool
	wholeDay  bool // no time of day was written
	Truncated bool // digits other than 0 followed the millisecond
}

// reader consumes text from the left, and collects the fields of a date.
type reader struct {
	text []byte
	pos  int

	year, month, day     int
	hour, minute, second int
	millis               int
	offset               int  // seconds east of Greenwich
	weekday              int  // 1 is Sunday; 0 when not written
	meridiem             byte // 'a', 'p', or 0 on a 24-hour clock
	hasTime, hasOffset   bool
	ordinal              bool // day counts from the start of the year
	truncated            bool
}

// stamp checks the fields and sums them up.
func (r *reader) stamp() (Stamp, error) {
	if r.year|r.month|r.day|r.hour|r.minute|r.second|r.millis == 0 {
		return Stamp{}, ErrZero
	}
	for r.ordinal && r.month < 12 && r.day > daysIn(r.year, r.month) {
		r.day, r.month = r.day-daysIn(r.year, r.month), r.month+1
	}
	if r.month < 1 || r.month > 12 || r.day < 1 || r.day > daysIn(r.year, r.month) {
		return Stamp{}, errNoSuchDay
	}
	if r.hour > 23 || r.minute > 59 || r.second > 59 || r.meridiem != 0 && r.hour > 12 {
		return Stamp{}, errNoSuchTime
	}
	days := daysSince1970(r.year, r.month, r.day)
	if r.weekday != 0 && r.weekday != int(time.Unix(days*secondsPerDay, 0).UTC().Weekday())+1 {
		return Stamp{}, errWrongWeekday
	}
	switch r.meridiem {
	case 'a':
		r.hour %= 12
	case 'p':
		r.hour = r.hour%12 + 12
	}
	return Stamp{
		seconds:   days*secondsPerDay + int64(r.hour*3600+r.minute*60+r.second-r.offset),
		millis:    int16(r.millis),
		absolute:  r.hasOffset,
		wholeDay:  !r.hasTime,
		Truncated: r.truncated,
	}, nil
}

var monthLengths = [13]int{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func daysIn(year, month int) int {
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return monthLengths[month]
}

// daysSince1970 counts in years that start in March, so that a leap day is the
// last of its year, and from 400 years early, so that nothing is negative.
func daysSince1970(year, month, day int) int64 {
	const daysBefore1970 = 719468 + 146097
	y, m := uint32(year+400), uint32(month-3)
	if month < 3 {
		y, m = y-1, m+12
	}
	return int64(y*365+y/4-y/100+y/400+(153*m+2)/5) + int64(day-1) - daysBefore1970
}
