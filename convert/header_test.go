package convert_test

import (
	"strings"
	"testing"

	"mongo-sink/internal/advice"
)

var abc = spec("a:int, b, c:int")

var headerTests = []loadTest{
	{"case, order and spaces", options{Columns: ab}, " B ,extra,A\nx,007,1\n", "{'b':'x','extra':'007','a':1}"},
	{"only", options{Columns: ab, Only: true}, ",b,z,z,a\n0,x,2,3,1\n", "{'b':'x','a':1}"},
	{"exact case wins", options{Columns: spec("a:int")}, "A,a\n1,2\n", "{'A':'1','a':2}"},
	{"renamed and nested", options{Columns: spec(`e="E mail"`)}, "E  Mail,x.y,v1.2\n1,2,3\n", "{'e':'1','x':{'y':'2'},'v1.2':'3'}"},
	{"one name for two columns", options{Columns: spec("a, A")}, "a,b\n1,x\n", `usage: the header on line 1 lacks "A"`},
	{"one source twice", options{Columns: spec("uid, _id=uid:int, copy=uid")}, "UID,n\n1,2\n", "{'_id':1,'uid':'1','copy':'1','n':'2'}"},
	{"the reader's names", options{Columns: spec("_id, q"), ReaderColumns: []string{"p", "q"}}, "P,q\n1,x\n", "{'_id':'1','q':'x'}"},
	{"arrays could be a header", options{Columns: spec(`a, b:array(" ")`)}, "p,q\n",
		"notice: line 1 is read as data (if it is a header, give --header yes): \"p,q\"\n{'a':'p','b':['q']}"},
	{"mysql writes a header", options{Columns: spec("a, b"), Format: "mysql"}, "p\tq\nx\t\\N\n",
		"notice: line 1 is read as data (if it is a header, give --header yes): \"p\\tq\"\n{'a':'p','b':'q'}\n{'a':'x','b':null}"},
	{"hive writes none", options{Format: "hive"}, "p\x01q\n",
		"notice: line 1 is taken as the header, though it could be data (if so, give --columns): \"p\\x01q\""},
	{"a padded title could be data", options{Columns: spec("a, b:int")}, "Sales,\nx,1\n",
		"notice: line 1 is read as data (if it is a title, give --skip-lines 1): \"Sales,\"\n{'a':'Sales','b':null}\n{'a':'x','b':1}"},
	{"a title above years", options{}, "Sales\nname,2023,2024\na,1,2\n", `usage: line 1 ("Sales") looks like a title above a table that starts on line 2`},
	{"a delimiter that the header lacks", options{Delimiter: ","}, "a;b\n1;2\n", `usage: the header on line 1 has no ",", but has ";"`},
	{"hive's delimiter", options{}, "a\x01b\n", `usage: the header on line 1 has no ",", but has "\x01"`},
	{"a pattern's splitter is no delimiter", options{Columns: spec(`a, b:array(regex="\|")`), Header: "no"}, "x,1|2\n", "{'a':'x','b':['1','2']}"},
	{"by position", options{Columns: ab}, "1,x\n", "{'a':1,'b':'x'}"},
	{"yes drops the first row", options{Columns: ab, Header: "yes"}, "p;q\n1;x\np;q\n", "{'a':1,'b':'x'}\npassed 1"},
	{"yes still goes by name", options{Columns: ab, Header: "yes"}, "b,a\nx,1\n", "{'b':'x','a':1}"},
	{"no keeps the names", options{Columns: spec("a, b"), Header: "no"}, "a,b\n", "{'a':'a','b':'b'}"},
	{"no without a spec", options{Header: "no"}, "a,b\n", "usage: --header no leaves the columns without names"},
	{"text could be a header", options{Columns: spec("a, b")}, "p,q\n",
		"notice: line 1 is read as data (if it is a header, give --header yes): \"p,q\"\n{'a':'p','b':'q'}"},
	{"numbers could be data", options{}, "1,x\n2,y\n",
		"notice: line 1 is taken as the header, though it could be data (if so, give --columns): \"1,x\"\n{'1':'2','x':'y'}"},
	{"half of the names", options{Columns: spec("a, b, c, d")}, "a,b,x,y\n1,2,3,4\n", `usage: the header on line 1 lacks "c", "d"`},
	{"a value that is a name", options{Columns: ab}, "1,b\n", "{'a':1,'b':'b'}"},
	{"names spelled otherwise", options{Columns: spec("user_id, first_name")}, "User ID,First Name\n", `usage: the header on line 1 lacks "user_id", "first_name"`},

	{"titles", options{Columns: ab}, "Sales, by \"region\n\nin 2024\nb;a\nx;1\nin 2024\n",
		"notice: line 1 is above the header, and is passed over: \"Sales, by \\\"region\"\n" +
			"notice: line 3 is above the header, and is passed over: \"in 2024\"\n{'b':'x','a':1}\npassed 4"},
	{"padded title", options{Columns: spec("a, b")}, "Sales,\n,\na,b\n1,2\n",
		"notice: line 1 is above the header, and is passed over: \"Sales,\"\n{'a':'1','b':'2'}\npassed 2"},
	{"a bad first row is no title", options{Columns: ab}, "oops\n1,x\n", "line 1: the row has 1 cell, not 2\n{'a':1,'b':'x'}"},
	{"a title like data", options{Columns: spec("a, b")}, "Sales,2024\nb,a\n1,2\n", "usage: line 2 looks like the header, but what is above it looks like data"},
	{"a title under yes", options{Columns: spec("a, b"), Header: "yes"}, "Sales\np,q\n1,2\n", `usage: line 1 ("Sales") looks like a title, not the header`},
	{"titles and no spec", options{}, "Sales\nin 2024\n\na;b\n1;2\n", `usage: line 1 ("Sales") looks like a title above a table that starts on line 4`},
	{"padded title and no spec", options{}, "Sales,,\na,b,c\n1,2,3\n", `usage: line 1 ("Sales,,") looks like a title above a table that starts on line 2`},
	{"one column and a stray comma", options{}, "a\nx,y\nz\n", "line 2: the row has 2 cells, not 1\n{'a':'z'}"},

	{"a value like a short header", options{}, "word\nWord\nword\n", "{'word':'Word'}\npassed 1"},
	{"repeated in another order", options{}, "a,b\n1,2\nb,a\n2,1\n", "usage: line 3 repeats the header with the columns in another order"},
	{"duplicate names", options{}, "a,b, a\n", `usage: columns 1 and 3 of the header on line 1 are both named "a"`},
	{"duplicate sources", options{Columns: spec("id")}, "ID,Id\n", `usage: columns 1 and 2 of the header on line 1 are both named "Id"`},
	{"unnamed column", options{}, ",a,b\n0,1,2\n", `usage: line 2: column 1 holds "0", but has no name in the header`},
	{"empty column", options{}, "a,,b\n1,,2\n1,x,2\n", "{'a':'1','b':'2'}\nline 3: column 2 holds \"x\", but has no name in the header"},
	{"broken header", options{}, "a,\"b\n1,2\n", `usage: the header on line 1 is broken: column 2: the quote that opens "b" never closes`},

	{"the reader's width", options{Columns: abc, ReaderColumns: []string{"p", "q"}}, "1,x\n2,y,3\n",
		"notice: the input has 2 columns, so the spec's last are left out: \"c\"\n{'a':1,'b':'x'}\nline 2: the row has 3 cells, not 2"},
	{"the spec's width", options{Columns: abc, ReaderColumns: []string{"p", "q"}}, "1,x,3\n2,y\n", "{'a':1,'b':'x','c':3}\nline 2: the row has 2 cells, not 3"},
	{"the reader's width under a header", options{Columns: abc, ReaderColumns: []string{"p", "q"}}, "b,a\nx,1\n",
		"notice: the input has 2 columns, so the spec's last are left out: \"c\"\n{'b':'x','a':1}"},
}

func TestHeaders(t *testing.T) { runLoadTests(t, headerTests) }

func TestMissingNameGetsASuggestion(t *testing.T) {
	for header, want := range map[string]string{
		"id,emial":  `did you mean "emial"?`,
		"id,E-Mail": `did you mean "E-Mail"?`,
		"id,phone":  "take a column from another name with FIELD=SOURCE; or match by position with --header no, and --skip-lines 1 if that line is no data",
	} {
		got := load(strings.NewReader(header), options{Columns: spec("id, email")})
		if hint := advice.HintOf(got.err); hint != want {
			t.Errorf("%s: got the hint %q, want %q", header, hint, want)
		}
	}
}

func TestMisjudgedStartFailsWheneverItShows(t *testing.T) {
	const rows = 100_000
	got := load(strings.NewReader("a,b\n"+strings.Repeat("1,2\n", rows)+"b,a\n2,1\n"), options{})
	want := "line 100002 repeats the header with the columns in another order"
	if len(got.rows) != rows || got.err == nil || got.err.Error() != want || advice.IsUsage(got.err) {
		t.Errorf("got %d rows and %v, want %d and the failure %s", len(got.rows), got.err, rows, want)
	}
}
