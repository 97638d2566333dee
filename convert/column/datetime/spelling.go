package datetime

import (
	"bytes"
	"math"
)

// Parse reads a date, with or without a time and an offset, in any spelling
// that has only one reading.
func Parse(text []byte) (Stamp, error) {
	r := reader{text: text}
	if r.isoDateTime() {
		if r.done() || r.afterSeconds() && r.done() {
			return r.stamp()
		}
	} else if r.date() && r.timeOfDay() && r.done() {
		return r.stamp()
	}
	if r = (reader{text: text}); r.yearAfterTime() && r.done() {
		return r.stamp()
	}
	return Stamp{}, ErrSyntax
}

// isoDateTime is a shortcut for the start of most dates: 2024-01-02 03:04:05.
func (r *reader) isoDateTime() bool {
	const length = len("2024-01-02 03:04:05")
	t := r.text
	if len(t) < length || t[4] != '-' || t[7] != '-' || t[10] != ' ' && t[10] != 'T' || t[13] != ':' || t[16] != ':' {
		return false
	}
	century, year, month, day := pair(t[0], t[1]), pair(t[2], t[3]), pair(t[5], t[6]), pair(t[8], t[9])
	hour, minute, second := pair(t[11], t[12]), pair(t[14], t[15]), pair(t[17], t[18])
	if century|year|month|day|hour|minute|second < 0 {
		return false
	}
	r.year, r.month, r.day = century*100+year, month, day
	r.hour, r.minute, r.second = hour, minute, second
	r.hasTime, r.pos = true, length
	return true
}

// pair returns the number that two digits make, or -1.
func pair(tens, ones byte) int {
	if tens-'0' > 9 || ones-'0' > 9 {
		return -1
	}
	return int(tens-'0')*10 + int(ones-'0')
}

func (r *reader) date() bool {
	if !r.atDigit() {
		r.leadingWeekday()
		if !r.atDigit() {
			return r.monthAndDay() && r.gap() && r.number(&r.year, 4, 4)
		}
	}
	var first int
	start := r.pos
	r.number(&first, 1, 4)
	switch r.pos - start {
	case 4:
		r.year = first
		return r.afterYear()
	case 1, 2:
		r.day = first
		return r.afterDay()
	}
	return false
}

func (r *reader) leadingWeekday() {
	if r.name(&r.weekday, weekdayNames) {
		r.gap()
	}
}

// gap reads what may part a month's name from the numbers around it.
func (r *reader) gap() bool {
	start := r.pos
	_ = r.char(',') || r.char('.') || r.char('-') || r.char('/')
	r.spaces()
	return r.pos > start
}

func (r *reader) ordinalSuffix() {
	_ = r.word("th") || r.word("st") || r.word("nd") || r.word("rd")
}

// monthAndDay reads Jan 2 or January 2nd.
func (r *reader) monthAndDay() bool {
	ok := r.name(&r.month, monthNames) && r.gap() && r.number(&r.day, 1, 2)
	r.ordinalSuffix()
	return ok
}

// afterYear reads the rest of 2024-01-02, 2024/1/2, 2024-Jan-02, 20240102 or 2024年1月2日.
func (r *reader) afterYear() bool {
	switch separator := r.peek(); {
	case separator == '-' || separator == '/' || separator == '.':
		r.pos++
		return (r.number(&r.month, 1, 2) || r.name(&r.month, monthNames)) && r.char(separator) && r.number(&r.day, 1, 2)
	case r.atDigit():
		return r.number(&r.month, 2, 2) && r.number(&r.day, 2, 2) && (!r.atDigit() || r.compactClock(2))
	}
	ok := r.literal("年") && r.number(&r.month, 1, 2) && r.literal("月") && r.number(&r.day, 1, 2) && r.literal("日")
	return ok && (r.done() || r.peek() == ' ' || r.clock())
}

// afterDay reads the rest of 2.1.2024, 2 Jan 2024, 02-JAN-2024 or 02JAN2024.
func (r *reader) afterDay() bool {
	start := r.pos
	if r.char('.') && r.number(&r.month, 1, 2) {
		return r.char('.') && r.number(&r.year, 4, 4)
	}
	r.pos = start
	r.ordinalSuffix()
	r.gap()
	if !r.name(&r.month, monthNames) {
		return false
	}
	r.gap()
	return r.number(&r.year, 4, 4)
}

// timeOfDay reads what follows the date, if anything does.
func (r *reader) timeOfDay() bool {
	switch {
	case r.done():
		return true
	case r.hasTime:
		return false
	case r.word("t"):
		start := r.pos
		if r.clock() {
			return true
		}
		r.pos = start
		return r.compactClock(0)
	}
	// A colon comes before the time in the logs of web servers.
	parted := r.char(',') || r.char(':')
	return (r.spaces() || parted) && r.clock()
}

// compactClock reads 030405, with at least so many digits of seconds.
func (r *reader) compactClock(secondDigits int) bool {
	r.hasTime = true
	if !r.number(&r.hour, 2, 2) || !r.number(&r.minute, 2, 2) {
		return false
	}
	if secondDigits == 0 && !r.atDigit() {
		return r.afterClock()
	}
	return r.number(&r.second, 2, 2) && r.afterSeconds()
}

// clock reads 3:04, 03:04:05.678 PM +08:00 or 下午3时4分5秒.
func (r *reader) clock() bool {
	r.hasTime = true
	if !r.atDigit() && r.amOrPM() {
		r.spaces()
	}
	switch {
	case !r.number(&r.hour, 1, 2):
		return false
	case !r.char(':'):
		return r.chineseClock()
	case !r.number(&r.minute, 2, 2):
		return false
	}
	if !r.char(':') {
		return r.afterClock()
	}
	return r.number(&r.second, 2, 2) && r.afterSeconds()
}

func (r *reader) chineseClock() bool {
	return (r.literal("时") || r.literal("点") || r.literal("時")) &&
		(!r.number(&r.minute, 1, 2) || r.literal("分") && (!r.number(&r.second, 1, 2) || r.literal("秒")))
}

func (r *reader) afterSeconds() bool {
	if (r.char('.') || r.char(',')) && !r.fraction(1, math.MaxInt) {
		return false
	}
	return r.afterClock()
}

// afterClock reads AM or PM and a zone, where they are written.
func (r *reader) afterClock() bool {
	r.spaces()
	if c := r.peek() | 0x20; (c == 'a' || c == 'p') && r.meridiem == 0 && r.amOrPM() {
		r.spaces()
	}
	if r.done() || r.atDigit() {
		return true
	}
	if !r.zone() {
		return false
	}
	if !r.done() {
		r.zoneRemark()
	}
	return true
}

// zoneRemark passes over the name that Java, JavaScript or Go add to an offset.
func (r *reader) zoneRemark() {
	rest := r.text[r.pos:]
	last := rest[len(rest)-1]
	switch {
	case r.text[r.pos-1]-'0' > 9 && rest[0] != '[':
	case rest[0] == '[' && last == ']', bytes.HasPrefix(rest, []byte(" (")) && last == ')',
		rest[0] == ' ' && isZoneAbbreviation(rest[1:]):
		r.pos = len(r.text)
	}
}

func isZoneAbbreviation(text []byte) bool {
	for _, c := range text {
		if c < 'A' || c > 'Z' {
			return false
		}
	}
	return len(text) >= 3 && len(text) <= 5 && text[len(text)-1] == 'T' || string(text) == "UTC"
}

// yearAfterTime reads Tue Jan 2 03:04:05 UTC 2024, as date(1) and Java print it.
func (r *reader) yearAfterTime() bool {
	r.leadingWeekday()
	if !r.monthAndDay() || !r.spaces() || !r.clock() {
		return false
	}
	r.spaces()
	return r.pos > 0 && r.text[r.pos-1] == ' ' && r.number(&r.year, 4, 4)
}
