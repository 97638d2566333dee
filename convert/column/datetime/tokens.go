package datetime

import "strings"

// The methods here each read one piece of a date, and report whether it was next.

func (r *reader) done() bool { return r.pos == len(r.text) }

func (r *reader) peek() byte {
	if r.pos < len(r.text) {
		return r.text[r.pos]
	}
	return 0
}

func (r *reader) atDigit() bool { return r.peek()-'0' <= 9 }

func (r *reader) char(c byte) bool {
	if r.pos < len(r.text) && r.text[r.pos] == c {
		r.pos++
		return true
	}
	return false
}

func (r *reader) literal(text string) bool {
	if end := r.pos + len(text); end <= len(r.text) && string(r.text[r.pos:end]) == text {
		r.pos = end
		return true
	}
	return false
}

// word reads ASCII letters in any case. It takes them in lower case.
func (r *reader) word(letters string) bool {
	if len(r.text)-r.pos < len(letters) {
		return false
	}
	for i := range len(letters) {
		if r.text[r.pos+i]|0x20 != letters[i] {
			return false
		}
	}
	r.pos += len(letters)
	return true
}

// spaces includes the narrow one that recent Java and ICU put before AM and PM.
func (r *reader) spaces() bool {
	start := r.pos
	for r.char(' ') || r.peek() == 0xe2 && r.literal("\u202f") {
		continue
	}
	return r.pos > start
}

// number reads as many digits as there are, up to most, and wants least.
func (r *reader) number(into *int, least, most int) bool {
	value, n := 0, 0
	for _, d := range r.text[r.pos:] {
		if d-'0' > 9 || n == most {
			break
		}
		value, n = value*10+int(d-'0'), n+1
	}
	*into, r.pos = value, r.pos+n
	return n >= least
}

// fraction reads the decimals of a second, and cuts them to milliseconds.
func (r *reader) fraction(least, most int) bool {
	start := r.pos
	r.number(&r.millis, 0, min(most, 3))
	for n := r.pos - start; n < 3; n++ {
		r.millis *= 10
	}
	for ; r.pos-start < most && r.atDigit(); r.pos++ {
		r.truncated = r.truncated || r.text[r.pos] != '0'
	}
	return r.pos-start >= least
}

var (
	monthNames   = strings.Fields("january february march april may june july august september october november december")
	weekdayNames = strings.Fields("sunday monday tuesday wednesday thursday friday saturday")
)

// name reads one of names, whole or as its first three letters, and numbers it from 1.
func (r *reader) name(into *int, names []string) bool {
	if len(r.text)-r.pos < 3 {
		return false
	}
	a, b, c := r.text[r.pos]|0x20, r.text[r.pos+1]|0x20, r.text[r.pos+2]|0x20
	for i, name := range names {
		if name[2] == c && name[1] == b && name[0] == a {
			*into, r.pos = i+1, r.pos+3
			_ = r.word(name[3:]) || name == "september" && r.word("t")
			return true
		}
	}
	return false
}

func (r *reader) amOrPM() bool {
	switch {
	case r.word("am") || r.literal("上午"):
		r.meridiem = 'a'
	case r.word("pm") || r.literal("下午"):
		r.meridiem = 'p'
	default:
		return false
	}
	return true
}

// zone reads Z, UTC, GMT, or an offset: +08, +0800, +08:00, +08:05:43, GMT+8.
// Other abbreviations each stand for several zones.
func (r *reader) zone() bool {
	if r.word("z") {
		r.hasOffset = true
		return true
	}
	r.hasOffset = r.word("utc") || r.word("gmt")
	west := r.char('-')
	if !west && !r.char('+') {
		return r.hasOffset
	}
	var hours, minutes, seconds int
	start := r.pos
	ok := r.number(&hours, 1, 2)
	switch {
	case r.char(':'):
		ok = ok && r.number(&minutes, 2, 2) && (!r.char(':') || r.number(&seconds, 2, 2))
	case r.atDigit():
		ok = r.number(&minutes, 2, 2)
	case r.pos-start == 1:
		ok = r.hasOffset
	}
	r.offset, r.hasOffset = hours*3600+minutes*60+seconds, true
	if west {
		r.offset = -r.offset
	}
	return ok && hours <= 18 && minutes <= 59 && seconds <= 59
}
