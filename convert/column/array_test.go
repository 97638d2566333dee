package column

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"
)

func TestSplitArrays(t *testing.T) {
	checkConversions(t, Settings{}, fromText, []conversion{
		{`array(" ")`, " a  图书 ", "['a','','图书']"},
		{`array(" ")`, "", "[]"},
		{`array(" ")`, `\N`, "null"},
		{`array(";")`, ";a; b;;", "['','a',' b']"},
		{`array(";")`, ";;", "[]"},
		{`array(";")`, "a;\xff", `!item 2: "\xff" is not valid UTF-8`},
		{`array(", ")`, "a, b,c, ", "['a','b,c']"},
		{`array("\t")`, "\ta", "['','a']"},
		{`array("|", int)`, "1| 2||NULL|", "[1,2,null,null]"},
		{`array("|", int)`, "1|x", `!item 2: "x" is not an int`},
		{`array(";", array(",", int))`, "1,2;;3", "[[1,2],[],[3]]"},
		{`array(regex="\|")`, "a|b", "['a','b']"},
		{`array(regex="\u0002")`, "a\x02b", "['a','b']"},
		{`array(regex="\s+")`, "a \tb\n", "['a','b']"},
		{`array(regex="[,，]")`, "a，b,,c", "['a','b','','c']"},
		{`array(regex="\s*;\s*")`, "a ; b;c", "['a','b','c']"},
		{`array(" ")`, strings.Repeat("a ", 2<<20), "!the document is larger than MongoDB's limit of 16 MiB"},
	})
}

func TestPatternSplittersAgreeWithRegexp(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		pattern := rapid.SampledFrom([]string{`[,;]`, `[,;]+`, `\|`, `\|+`, `\|\|`, `\t+`, `,+?`, `,|;;`, `(?i)a`, `[^a]`}).Draw(r, "pattern")
		text := rapid.StringOf(rapid.RuneFrom([]rune("aAé,;|\t"))).Draw(r, "text")
		want := regexp.MustCompile(pattern).Split(text, -1)
		for len(want) > 0 && want[len(want)-1] == "" {
			want = want[:len(want)-1]
		}
		value, err := fromText(converterFor(t, `array(regex="`+pattern+`")`, Settings{}), text)
		var got []string
		if err != nil || value.Unmarshal(&got) != nil || !slices.Equal(got, want) {
			r.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

var literals = []conversion{
	{"array", `[1, 2.5, "a\n\u00e9", true, null, [3], {"$date":0}, {"b":1}]`, "[1,2.5,'a\\né',true,null,[3],{'$date':0},{'b':1}]"},
	{"array", "[ ]", "[]"},
	{"array(long)", `["3000000000","","\\N"]`, "[3000000000,null,null]"},
	{"array(json)", `["{\"x\":\"1\"}",[2]]`, "[{'x':'1'},[2]]"},
	{"array(array(int))", `["[\"1\"]",[2]]`, "[[1],[2]]"},
	{"array(string)", `["\u003c",1.50]`, "['<','1.50']"},
	{"array", `{a,"b c",NULL,"NULL","","q\"\\n",007, it's [x] }`, `['a','b c',null,'NULL','','q\'\\n','007','it\u0027s [x]']`},
	{"array", "{}", "[]"},
	{"array(int)", "{{1,2},{3,NULL}}", "[[1,2],[3,null]]"},
	{"array(bool)", "[0:1]={t,f}", "[true,false]"},
	{"array(date)", `{"2024-01-02 08:00:00+08"}`, "[" + date("2024-01-02T00:00:00Z") + "]"},
	{"array(bytes(hex))", `{"\\xffef"}`, "[" + binaryValue("/+8=") + "]"},
	{"array", `['a','b\'c\t\0',NULL,[-inf]]`, `['a','b\u0027c\t\u0000',null,[{'$numberDouble':'-Infinity'}]]`},
	{"array", `["it's", None, True]`, `['it\u0027s',null,true]`},
	{"array(string)", "[a, b]", "['a','b']"},
	{"array", "[a, b]", `!item 1: "a" is neither quoted nor a number | to keep such items as text, use array(string)`},
	{"array", "[007]", `!item 1: "007" is neither quoted nor a number`},
	{"array(int)", "[1 234]", `!item 1: "1 234" is not an int`},
	{"array(int)", "{{1},{x}}", `!item 2: item 1: "x" is not an int`},
	{"array", "[1,2", `!"[1,2" is not valid JSON: it ends too soon`},
	{"array", "{1,}", `!"{1,}" is not an array`},
	{"array", `{"a":1}`, `!"{\"a\":1}" is not an array`},
	{"array", "a,b", `!"a,b" is not an array | a literal is [1,2], {1,2} or ['a','b']; to split plain text, give the splitter, as in v:array(",")`},
	{"array", strings.Repeat("{", 100), "!the document is nested deeper than MongoDB's limit of 100 levels"},
}

func TestArrayLiterals(t *testing.T) { checkConversions(t, Settings{}, fromText, literals) }

// Any literal gives sound BSON or an error, and one that is JSON gives what the JSON reader does.
func FuzzArrayLiteral(f *testing.F) {
	for _, test := range literals {
		f.Add(test.input)
	}
	var converters []*Converter
	for _, valueType := range []string{"array", "array(string)", "array(double)", "array(json)", "array(array(string))"} {
		converters = append(converters, converterFor(f, valueType, Settings{}))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, c := range converters {
			got, err := fromText(c, text)
			var decoded any
			if err == nil && got.Unmarshal(&decoded) != nil {
				t.Fatalf("%s: broken BSON %x", c.item.name, got.Value)
			}
			if !strings.HasPrefix(text, "[") || !json.Valid([]byte(text)) {
				continue
			}
			if want, wantErr := fromJSON(c, text); (err == nil) != (wantErr == nil) || err == nil && !got.Equal(want) {
				t.Fatalf("%s: got %s, want %s", c.item.name, show(got, err), show(want, wantErr))
			}
		}
	})
}

func TestQuotedItemsRoundTrip(t *testing.T) {
	c := converterFor(t, "array", Settings{})
	dialects := map[string]*strings.Replacer{
		`{"}`: strings.NewReplacer(`\`, `\\`, `"`, `\"`),
		`[']`: strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\x00", `\0`),
	}
	rapid.Check(t, func(r *rapid.T) {
		items := rapid.SliceOf(rapid.StringOf(rapid.RuneFrom([]rune("nNé ,\\\"'{}[]\n\x00")))).Draw(r, "items")
		for marks, escaper := range dialects {
			quoted := make([]string, len(items))
			for i, item := range items {
				quoted[i] = marks[1:2] + escaper.Replace(item) + marks[1:2]
			}
			value, err := fromText(c, marks[:1]+strings.Join(quoted, ",")+marks[2:])
			var got []string
			if err != nil || value.Type != bson.TypeArray || value.Unmarshal(&got) != nil || !slices.Equal(got, items) {
				r.Fatalf("%s: got %q, %v", marks, got, err)
			}
		}
	})
}
