package convert

import (
	"fmt"
	"strings"
	"testing"

	"mongo-sink/convert/column"
	"mongo-sink/convert/record"
)

const (
	tagColumns = `unique_id, sid, user_id, auction_id, content_type, pool_type, frontcat_id:array(" "), ` +
		`categoryid:array(" "), gmt_create, taglist:array(" "), property, scorea:int, scoreb:int, scorec:int`
	tagCells = `u506bf2efc6f87718|s764878|6222695482|129163414222|post|new|76750 59399 47393|24127884|` +
		`2026-03-25 10:09:59|cotton 夏季 kids sale 图书|k8011:v6909;k642:v1271|97|9143|12`
	tagObject = `{"unique_id":"u506bf2efc6f87718","sid":"s764878","user_id":"6222695482","auction_id":"129163414222",` +
		`"content_type":"post","pool_type":"new","frontcat_id":["76750","59399","47393"],"categoryid":["24127884"],` +
		`"gmt_create":"2026-03-25 10:09:59","taglist":["cotton","夏季","kids","sale","图书"],` +
		`"property":"k8011:v6909;k642:v1271","scorea":97,"scoreb":9143,"scorec":12}`
	exportedObject = `{"_id":{"$oid":"65937d25a1b2c3d4e5f60718"},"at":{"$date":"2024-01-02T03:04:05.678Z"},` +
		`"total":{"$numberDecimal":"1234.50"},"lines":[{"n":{"$numberLong":"9007199254740993"},"price":9.75,` +
		`"key":{"$binary":{"base64":"AQIDBAUGBwg=","subType":"00"}},"sent":{"$date":{"$numberLong":"-1000"}}}]}`
)

// workload is one row that is encoded again and again.
type workload struct{ name, columns, row string }

func cellWorkloads() []workload {
	loads := []workload{{"tags", tagColumns, tagCells}}
	for _, w := range []workload{
		{"string", "string", "u506bf2efc6f8771"},
		{"long", "long", "129163414222"},
		{"double", "double", "12345.6789"},
		{"double17", "double", "0.30000000000000004"},
		{"decimal", "decimal", "1234567.89"},
		{"bool", "bool", "false"},
		{"date", "date", "2026-03-25 10:09:59"},
		{"date-offset", "date", "2026-03-25T10:09:59.123+08:00"},
		{"date-zone", "date(zone=Europe/Berlin)", "2026-03-25 10:09:59"},
		{"date-words", "date", "Mar 25, 2026 10:09 PM"},
		{"date-pattern", `date("dd/MM/yyyy HH:mm:ss")`, "25/03/2026 10:09:59"},
		{"date-unix", "date(unix_ms)", "1704164645678"},
		{"objectid", "objectid", "65937d25a1b2c3d4e5f60718"},
		{"uuid", "uuid", "123e4567-e89b-12d3-a456-426614174000"},
		{"base64", "bytes(base64)", "dGhlIHF1aWNrIGJyb3duIGZveA=="},
		{"json", "json", `{"city":"Hangzhou","zip":310000}`},
		{"split", `array(" ", int)`, "76750 59399 47393"},
		{"split-regex", `array(regex="\s+")`, "76750  59399 47393"},
		{"literal-odps", "array(long)", `["76750","59399","47393"]`},
		{"literal-postgres", "array", `{cotton,"kids sale",outdoor}`},
	} {
		var columns, cells []string
		for i := range 10 {
			columns, cells = append(columns, fmt.Sprintf("c%d:%s", i, w.columns)), append(cells, w.row)
		}
		loads = append(loads, workload{w.name, strings.Join(columns, ","), strings.Join(cells, "|")})
	}
	return loads
}

func objectWorkloads() []workload {
	return []workload{
		{"tags", "", tagObject},
		{"tags-typed", tagColumns, tagObject},
		{"tags-moved", "_id=unique_id, score.a=scorea:long", tagObject},
		{"extended", "", exportedObject},
	}
}

func optionsFor(t testing.TB, columns string, constants ...string) *Options {
	t.Helper()
	var o Options
	var err error
	if columns != "" {
		if o.Columns, err = column.ParseSpec(columns); err != nil {
			t.Fatal(err)
		}
	}
	for _, text := range constants {
		constant, err := column.ParseConstant(text)
		if err != nil {
			t.Fatal(err)
		}
		o.Set = append(o.Set, constant)
	}
	return &o
}

// cellsOf splits a row at |, and reads ~ as the format's null.
func cellsOf(row string) []record.Cell {
	var cells []record.Cell
	for text := range strings.SplitSeq(row, "|") {
		cells = append(cells, record.Cell{Text: []byte(text), Null: text == "~"})
	}
	return cells
}

// encoderFor returns a function that encodes the workload's row into one buffer.
func encoderFor(t testing.TB, w workload, isJSON bool) func() {
	o := optionsFor(t, w.columns)
	rows, rowsErr := newRowEncoder(o, o.Columns)
	objects, objectsErr := newObjectEncoder(o)
	if rowsErr != nil || objectsErr != nil {
		t.Fatal(rowsErr, objectsErr)
	}
	var doc []byte
	cells, json := cellsOf(w.row), []byte(w.row)
	return func() {
		var err error
		if isJSON {
			doc, err = objects.append(doc[:0], json)
		} else {
			doc, err = rows.append(doc[:0], cells)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestEncodersDoNotAllocate(t *testing.T) {
	for isJSON, loads := range map[bool][]workload{false: cellWorkloads(), true: objectWorkloads()} {
		for _, w := range loads {
			if n := testing.AllocsPerRun(20, encoderFor(t, w, isJSON)); n != 0 {
				t.Errorf("%s (JSON: %v): %v allocations a row", w.name, isJSON, n)
			}
		}
	}
}

func benchmarkEncoder(b *testing.B, loads []workload, isJSON bool) {
	for _, w := range loads {
		b.Run(w.name, func(b *testing.B) {
			encode := encoderFor(b, w, isJSON)
			b.SetBytes(int64(len(w.row)))
			b.ReportAllocs()
			for b.Loop() {
				encode()
			}
		})
	}
}

func BenchmarkRowEncoder(b *testing.B) { benchmarkEncoder(b, cellWorkloads(), false) }

func BenchmarkObjectEncoder(b *testing.B) { benchmarkEncoder(b, objectWorkloads(), true) }
