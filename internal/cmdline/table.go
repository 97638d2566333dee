// Package cmdline knows which flags there are: it splits a command line into
// their texts and the files, and writes the help. What the texts mean is up to
// the caller.
package cmdline

import (
	"fmt"
	"strings"

	"mongo-sink/convert"
	"mongo-sink/sink"
)

type flag struct {
	short, name string
	value       string // the placeholder; "" for a switch
	usage       string
	repeats     bool
}

type group struct {
	title string
	flags []flag
}

var groups = []group{
	{"Target", []flag{
		{name: "uri", value: "URI", usage: "Server (env MONGO_SINK_URI; default localhost)"},
		{short: "d", name: "db", value: "NAME", usage: "Database (default: the URI's)"},
		{short: "c", name: "collection", value: "NAME", usage: "Collection"},
		{name: "username", value: "NAME", usage: "Account (password: env MONGO_SINK_PASSWORD)"},
		{name: "password-file", value: "FILE", usage: "Read the password from a file"},
		{name: "auth-db", value: "NAME", usage: "Database that holds the account"},
	}},
	{"Columns", []flag{
		{name: "columns", value: "SPEC", usage: "FIELD[=SOURCE][:TYPE],... (default: all text)"},
		{name: "job", value: "FILE", usage: "DataX job, or JSON list of columns"},
		{short: "p", name: "param", value: "NAME=VALUE", usage: "Fill ${NAME} in the job; repeatable", repeats: true},
		{name: "only", usage: "Store only the spec's fields"},
		{name: "set", value: "NAME[:TYPE]=VALUE", usage: "Add a constant field; repeatable", repeats: true},
		{name: "omit-null", usage: "Leave out nulls and empty cells"},
		{name: "timezone", value: "ZONE", usage: "Zone of times that have no offset"},
		{name: "decimal-mark", value: ".|,", usage: "The other mark may then group thousands"},
	}},
	{"Input", []flag{
		{short: "f", name: "format", value: "NAME", usage: strings.Join(convert.FormatNames(), ", ")},
		{name: "delimiter", value: "TEXT", usage: `Between cells; understands \t and \x01`},
		{name: "row-delimiter", value: "TEXT", usage: "Between rows"},
		{name: "quote", value: "CHAR", usage: "Quotes a cell; none turns quoting off"},
		{name: "null", value: "TEXT", usage: "A cell that means null; repeatable", repeats: true},
		{name: "header", value: "auto|yes|no", usage: "Whether the first row names the columns"},
		{name: "skip-lines", value: "N", usage: "Pass over each input's first lines"},
		{name: "encoding", value: "NAME", usage: "Such as gbk or windows-1252 (default UTF-8)"},
		{name: "exec", value: "COMMAND", usage: "Read a command's output; fail if it fails"},
	}},
	{"Writing", []flag{
		{name: "mode", value: "MODE", usage: strings.Join(sink.ModeNames(), ", ")},
		{name: "key", value: "A[,B]", usage: "Fields that identify a row; implies replace"},
		{name: "newer", value: "FIELD", usage: "Leave out rows whose FIELD is below the stored"},
		{name: "index", value: "auto|build|none", usage: "Whether to build an index on the key"},
		{name: "overwrite", usage: "Swap in the new data once it is all loaded"},
		{name: "delete-first", value: "FILTER", usage: "Check the input, delete matches, then load"},
		{short: "w", name: "workers", value: "N", usage: "Parallel writers (default 4, or fewer if local)"},
		{name: "batch-size", value: "N", usage: fmt.Sprintf("Most rows in one write (default %d)", sink.MaxBatchSize)},
		{name: "flush-interval", value: "TIME", usage: "Longest wait on a quiet pipe (default 1s)"},
		{name: "rate", value: "N", usage: "Cap in rows a second, or bytes as in 5MiB"},
	}},
	{"Safety", []flag{
		{name: "min-rows", value: "N|P%", usage: "Fail below this (when clearing: 1 and 50%)"},
		{name: "max-errors", value: "N|P%", usage: "Rejected rows that still exit 0"},
		{name: "rejects", value: "FILE", usage: "Append rejected rows; reasons go to FILE.log"},
		{name: "checkpoint", value: "FILE", usage: "Let the same command resume after any stop"},
		{name: "retry-for", value: "TIME", usage: "How long one batch keeps trying (default 2m)"},
	}},
	{"Output", []flag{
		{name: "stats", value: "text|json|none", usage: "The summary on standard error"},
		{name: "dry-run", usage: "Print the documents; needs no server"},
		{name: "infer", usage: "Print a --columns spec that fits the input"},
		{short: "h", name: "help", usage: "Show this help"},
		{name: "version", usage: "Show the version and commit"},
	}},
}

// elsewhere maps flags that people bring from mongoimport to ours.
var elsewhere = map[string]string{
	"password":            "a password on the command line is visible to all: use --password-file FILE, or MONGO_SINK_PASSWORD",
	"host":                "name the server with --uri mongodb://HOST:PORT",
	"port":                "name the server with --uri mongodb://HOST:PORT",
	"drop":                "--overwrite replaces the collection, once the new data is all in",
	"type":                "the format is detected; --format names it",
	"headerline":          "a header is detected; --header yes insists on one",
	"jsonArray":           "a JSON array is detected",
	"fields":              "--columns names the fields and their types",
	"upsert":              "--key FIELD replaces documents by that field",
	"upsertFields":        "--key FIELD replaces documents by that field",
	"file":                "name files without a flag",
	"ignoreBlanks":        "--omit-null leaves out empty cells",
	"stopOnError":         "--max-errors 0 stops at the first rejected row",
	"quiet":               "--stats none prints only problems and notices",
	"u":                   "--username names the account",
	"j":                   "--workers sets the number of writers",
	"numInsertionWorkers": "--workers sets the number of writers",
}

const helpHead = `mongo-sink: load CSV, TSV or JSON lines into MongoDB

Usage:
  mongo-sink [flags] [FILE...]    Reads standard input if there is no FILE
`

const helpTail = `
Types:
  string int long double decimal bool date date("dd/MM/yyyy") date(unix_ms)
  objectid uuid bytes(base64) json array(" ") array(";", int) array skip

Examples:
  mongo-sink -d shop -c users --columns 'id:long, name' --key id < users.csv
  mongo-sink --job tags.json -f odps-csv tags.csv.gz
  mongo-sink -d shop -c prices --overwrite --exec './export-prices'
  mongo-sink --infer users.csv

Exit codes:
  0  Every row is stored, or rejected within --max-errors
  1  The load failed; the summary says how far it got
  2  Bad flags, spec, job, header or target; nothing was written
  3  The input was read to its end, and some rows were rejected
  130, 143  SIGINT, SIGTERM: the rows in hand were written
`

// Help returns the text of --help.
func Help() string {
	var b strings.Builder
	b.WriteString(helpHead)
	for _, g := range groups {
		fmt.Fprintf(&b, "\n%s:\n", g.title)
		for _, f := range g.flags {
			spelling := "    --" + f.name
			if f.short != "" {
				spelling = "-" + f.short + ", --" + f.name
			}
			fmt.Fprintf(&b, "  %-28s %s\n", strings.TrimRight(spelling+" "+f.value, " "), wrap(f.usage))
		}
	}
	b.WriteString(helpTail)
	return b.String()
}

// wrap keeps a flag's line within 80 columns.
func wrap(usage string) string {
	const indent = 31
	if len(usage) <= 80-indent {
		return usage
	}
	cut := strings.LastIndexByte(usage[:80-indent], ' ')
	return usage[:cut] + "\n" + strings.Repeat(" ", indent) + wrap(usage[cut+1:])
}
