// Package advice lets an error say what the user should do about it: whether
// the command line is to blame, and a hint with the fix.
package advice

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usagef formats an error that the flags, spec, job file, header or choice of
// target are to blame for.
func Usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// IsUsage reports whether err came from Usagef.
func IsUsage(err error) bool {
	_, ok := errors.AsType[usageError](err)
	return ok
}

type hintError struct {
	error
	hint string
}

func (e hintError) Unwrap() error { return e.error }

// Hint attaches the fix to err. It is printed on a line of its own.
func Hint(err error, format string, args ...any) error {
	return hintError{err, fmt.Sprintf(format, args...)}
}

// HintOf returns the outermost hint attached to err, or "".
func HintOf(err error) string {
	e, _ := errors.AsType[hintError](err)
	return e.hint
}

// Suggest attaches a hint that names the known word nearest to a mistyped
// one. It returns err unchanged when none is near.
func Suggest(err error, word string, known []string) error {
	best, bestDistance := "", max(2, len(word)/3)+1
	for _, k := range known {
		d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(k))
		if d < bestDistance && d < utf8.RuneCountInString(k) {
			best, bestDistance = k, d
		}
	}
	if best == "" {
		return err
	}
	return Hint(err, "did you mean %s?", Quote(best))
}

// Quote renders a user's value for a message: quoted, with control characters
// escaped, and cut short when long.
func Quote[T string | []byte](value T) string {
	const most = 60
	if len(value) <= most {
		return strconv.Quote(string(value))
	}
	end := most
	for end > most-utf8.UTFMax && !utf8.RuneStart(value[end]) {
		end--
	}
	return strconv.Quote(string(value[:end])) + "..."
}
