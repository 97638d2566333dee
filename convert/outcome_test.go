package convert_test

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"mongo-sink/convert"
	"mongo-sink/convert/column"
	"mongo-sink/internal/advice"
)

type options = convert.Options

func spec(text string) column.Spec {
	s, err := column.ParseSpec(text)
	if err != nil {
		panic(err)
	}
	return s
}

// outcome is all that a Reader gave.
type outcome struct {
	rows     []convert.Row
	notices  []string
	passed   int
	err      error
	preamble string
	flags    string
	ending   string
}

func load(in io.Reader, o options) outcome {
	r, err := convert.NewReader(in, &o)
	if err != nil {
		return outcome{err: err}
	}
	out := outcome{notices: r.Notices(), preamble: string(r.Preamble()), flags: strings.Join(r.Flags(), " "), ending: string(r.Terminator())}
	for {
		var c convert.Chunk
		if err := r.Next(&c); err != nil {
			if !errors.Is(err, io.EOF) {
				out.err = err
			}
			return out
		}
		r.Convert(&c)
		out.rows, out.passed = append(out.rows, c.Rows...), out.passed+c.Passed
	}
}

// lines shows each row, as relaxed Extended JSON with single quotes or as its error.
func (o outcome) lines() []string {
	var lines []string
	for _, row := range o.rows {
		if row.Err != nil {
			lines = append(lines, fmt.Sprintf("line %d: %v", row.Line, row.Err))
			continue
		}
		text, err := bson.MarshalExtJSON(bson.Raw(row.Doc), false, false)
		if err != nil {
			text = []byte(err.Error())
		}
		lines = append(lines, strings.ReplaceAll(string(text), `"`, `'`))
	}
	return lines
}

// String shows the notices, the rows, and how the input ended.
func (o outcome) String() string {
	var lines []string
	for _, notice := range o.notices {
		lines = append(lines, "notice: "+notice)
	}
	lines = append(lines, o.lines()...)
	if o.passed > 0 {
		lines = append(lines, fmt.Sprint("passed ", o.passed))
	}
	if advice.IsUsage(o.err) {
		lines = append(lines, "usage: "+o.err.Error())
	} else if o.err != nil {
		lines = append(lines, "failed: "+o.err.Error())
	}
	return strings.Join(lines, "\n")
}

// pieces returns at most size bytes a read.
type pieces struct {
	io.Reader
	size int
}

func (p pieces) Read(b []byte) (int, error) { return p.Reader.Read(b[:min(len(b), p.size)]) }

// loadEveryWay loads text whole and in small reads, and fails unless all agree.
// An input that fails may be refused sooner when more of it has arrived.
func loadEveryWay(t rapid.TB, text string, o options) outcome {
	t.Helper()
	want := load(strings.NewReader(text), o)
	for _, size := range []int{1, 3} {
		got := load(pieces{strings.NewReader(text), size}, o)
		if advice.IsUsage(want.err) && got.err != nil && got.err.Error() == want.err.Error() {
			continue
		}
		sameRow := func(i int) bool {
			a, b := got.rows[i], want.rows[i]
			a.Err, b.Err = nil, nil
			return reflect.DeepEqual(a, b)
		}
		same := got.String() == want.String() && got.preamble == want.preamble && got.flags == want.flags
		for i := 0; same && i < len(want.rows); i++ {
			same = sameRow(i)
		}
		if !same {
			t.Fatalf("%q in reads of %d gives\n%v\nbut whole\n%v", text, size, got, want)
		}
	}
	return want
}

type loadTest struct {
	name    string
	options options
	text    string
	want    string
}

func runLoadTests(t *testing.T, tests []loadTest) {
	t.Helper()
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := loadEveryWay(t, tt.text, tt.options).String(); got != tt.want {
				t.Errorf("got\n%s\nwant\n%s", got, tt.want)
			}
		})
	}
}
