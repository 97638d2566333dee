package column

import (
	"strings"
	"testing"
)

func TestGuessLosesNothing(t *testing.T) {
	for _, test := range []struct {
		cells, want string
		mark        byte
	}{
		{cells: "1|-2| 0 ||NULL", want: "v:int"},
		{cells: "1|3000000000", want: "v:long"},
		{cells: "1|2.5|1.0|1e-05|NaN|0.30000000000000004", want: "v:double"},
		{cells: "1.5|9.90", want: "v:decimal"},
		{cells: "0.5|9007199254740993", want: "v:decimal"},
		{cells: "1,5|1.234,25", mark: ',', want: "v:double"},
		{cells: "1.000", mark: ',', want: "v:int"},
		{cells: "true|FALSE", want: "v:bool"},
		{cells: "2024-01-02|2024-01-02T03:04:05.120000Z|0000-00-00", want: "v:date"},
		{cells: "20240102", want: "v:int"},
		{cells: oid, want: "v:objectid"},
		{cells: uuid, want: "v:uuid"},
		{cells: `{"a":1}|[2]`, want: "v:json"},
		{cells: "1|007", want: "v"},
		{cells: "+4930123456", want: "v"},
		{cells: "12345678901234567890", want: "v"},
		{cells: "12E3", want: "v"},
		{cells: "1,5", want: "v"},
		{cells: "Nan|Inf", want: "v"},
		{cells: "F|T", want: "v"},
		{cells: "1|true", want: "v"},
		{cells: "03/04/2024", want: "v"},
		{cells: "2024-01-02 03:04:05.123456", want: "v"},
		{cells: strings.ToUpper(uuid), want: "v"},
		{cells: "d41d8cd98f00b204e9800998ecf8427e", want: "v"},
		{cells: "{a,b}", want: "v"},
		{cells: "|NULL", want: "v"},
	} {
		var g Guess
		for cell := range strings.SplitSeq(test.cells, "|") {
			g.Add([]byte(cell), Settings{DecimalMark: test.mark})
		}
		if got := (Spec{g.Column("v")}).String(); got != test.want {
			t.Errorf("%s: got %s, want %s", test.cells, got, test.want)
		}
	}
}
