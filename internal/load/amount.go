package load

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Amount is a number of rows, or a percentage of some whole.
type Amount struct {
	text    string
	rows    int64
	percent *big.Rat // nil for a number of rows
}

var percentage = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)%$`)

// ParseAmount reads "100" or "2.5%".
func ParseAmount(text string) (*Amount, error) {
	if percentage.MatchString(text) {
		percent, _ := new(big.Rat).SetString(strings.TrimSuffix(text, "%"))
		return &Amount{text: text, percent: percent}, nil
	}
	rows, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return nil, errors.New("want a number of rows, or a percentage such as 5%")
	}
	return &Amount{text: text, rows: int64(rows)}, nil
}

// IsPercent reports whether a is a share of a whole.
func (a *Amount) IsPercent() bool { return a.percent != nil }

func (a *Amount) String() string { return a.text }

// compare orders n against a, exactly. A percentage is of whole.
func (a *Amount) compare(n, whole int64) int {
	limit := big.NewRat(a.rows, 1)
	if a.IsPercent() {
		limit.Mul(a.percent, big.NewRat(whole, 100))
	}
	return big.NewRat(n, 1).Cmp(limit)
}

// Rate caps a load. The zero value is no cap.
type Rate struct {
	perSecond int
	inBytes   bool // of input; otherwise rows
}

// ParseRate reads "5000", which is rows, or "5MiB".
func ParseRate(text string) (Rate, error) {
	n, err := strconv.ParseUint(text, 10, 64)
	inBytes := strings.HasSuffix(strings.ToUpper(text), "B")
	if inBytes {
		n, err = humanize.ParseBytes(text)
	}
	if err != nil || n == 0 {
		return Rate{}, errors.New("want rows a second, or bytes with a unit such as 5MiB")
	}
	return Rate{perSecond: int(min(n, 1<<31-1)), inBytes: inBytes}, nil
}
