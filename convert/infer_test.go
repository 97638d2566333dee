package convert_test

import (
	"strings"
	"testing"

	"mongo-sink/convert"
)

func TestInfer(t *testing.T) {
	for _, tt := range []loadTest{
		{"csv", options{}, "n,zip,big,day,x.y,v1.2\n1,007,9999999999,2024-01-02,true,a\n,1,1,,false,b\n",
			`n:int, zip, big:long, day:date, x.y:bool, "v1.2"`},
		{"nulls", options{Format: "mysql"}, "a\tb\n1\tx\nNULL\tNULL\n", "a:int, b"},
		{"given names and types", options{Columns: spec("a, b:long, c:skip")}, "1,2,3\n", "a:int, b:long, c:skip"},
		{"json", options{}, `{"n":1,"text":"1","mixed":1,"day":"2024-01-02","a.b":[1]}` + "\n" + `{"n":9999999999,"mixed":"x","day":null,"ok":true}`,
			`n:long, text, mixed, day:date, "a.b", ok:bool`},
		{"points beside semicolons", options{}, "n;p\n1.200;1.5\n", "n, p:double"},
		{"json null words", options{}, `{"c":"NULL"}{"c":"2024-01-02"}`, "c"},
		{"json beyond a double", options{}, `{"price":0.12345678901234567890123}`, "price:decimal"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, err := convert.Infer(strings.NewReader(tt.text), &tt.options, func(text string) { t.Errorf("notice: %s", text) })
			if err != nil || got.String() != tt.want {
				t.Fatalf("got %v, %v; want %s", got, err, tt.want)
			}
			tt.options.Columns = spec(got.String())
			for _, row := range loadEveryWay(t, tt.text, tt.options).rows {
				if row.Err != nil {
					t.Errorf("line %d: %v", row.Line, row.Err)
				}
			}
		})
	}
}

func TestInferNamesWhatItLeftOut(t *testing.T) {
	var notices []string
	got, err := convert.Infer(strings.NewReader("id,n\n1,a\nA7,b,c\nA8\n"), &convert.Options{}, func(text string) { notices = append(notices, text) })
	const want = "broken rows were left out, 2 in all; the first is on line 3: the row has 3 cells, not 2"
	if err != nil || got.String() != "id:int, n" || strings.Join(notices, "\n") != want {
		t.Errorf("got %v, %v, %q", got, err, notices)
	}
}
