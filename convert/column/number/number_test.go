package number

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"
)

func TestIntAgreesWithBigIntegers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[+-]?0{0,3}([0-9]{1,22}|922337203685477580[0-9])`).Draw(t, "text")
		want, _ := new(big.Int).SetString(text, 10)
		got, err := Int([]byte(text), 0)
		if (err == nil) != want.IsInt64() || err == nil && got != want.Int64() {
			t.Fatalf("got %d, %v", got, err)
		}
	})
}

func TestDoubleAgreesWithStrconv(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[+-]?[0-9]{1,12}(\.[0-9]{0,12})?([eE][+-]?[0-9]{1,2})?`).Draw(t, "text")
		want, _ := strconv.ParseFloat(text, 64)
		if got, err := Double([]byte(text), 0); err != nil || math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	})
}

func TestDecimalAgreesWithTheDriver(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?[0-9]{1,25}0{0,20}(\.[0-9]{1,20}0{0,20})?(E[+-](6[01][0-9]{2}|[0-9]))?`).Draw(t, "text")
		want, wantErr := bson.ParseDecimal128(text)
		if got, err := Decimal([]byte(text), 0); (err == nil) != (wantErr == nil) || err == nil && got != want {
			t.Fatalf("got %v, %v; want %v, %v", got, err, want, wantErr)
		}
	})
}

func TestGroupedThousandsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.Int64().Draw(t, "number")
		marks := rapid.SampledFrom([]string{".,", ",.", ". ", ",\u00a0"}).Draw(t, "marks")
		text := strconv.FormatInt(want, 10)
		for i := len(text) - 3; i > strings.Count(text, "-"); i -= 3 {
			text = text[:i] + marks[1:] + text[i:]
		}
		if got, err := Int([]byte(text+marks[:1]+"000"), marks[0]); err != nil || got != want {
			t.Fatalf("%s: got %d, %v", text, got, err)
		}
	})
}
