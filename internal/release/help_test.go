package main

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"mongo-sink/internal/mongotest"
)

const sampleHelp = `mongo-sink: load rows

Usage:
  mongo-sink [flags] [FILE...]

Input:
  -d, --db NAME         the target's [db]: a \t
                        and more
  --only                .keeps less
  --header auto|yes|no  first row
  --mode MODE           what to do: insert, merge or delete (default insert)
  --job FILE            a job
`

func parseSample(t *testing.T) *help {
	t.Helper()
	h, err := parseHelp(sampleHelp)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func TestGeneratedFiles(t *testing.T) {
	h := parseSample(t)
	for _, test := range []struct {
		got  []byte
		want string
	}{
		{h.manPage("1.2.3", time.Unix(0, 0).UTC()), `.TH MONGO-SINK 1 1970-01-01 "1.2.3" "User Commands"
.nh
.ad l
.SH NAME
mongo\-sink \- load rows
.SH SYNOPSIS
.nf
mongo\-sink [flags] [FILE...]
.fi
.SH INPUT
.TP
\fB\-d, \-\-db\fR \fINAME\fR
the target\(aqs [db]: a \et and more
.TP
\fB\-\-only\fR
\&.keeps less
.TP
\fB\-\-header\fR \fIauto|yes|no\fR
first row
.TP
\fB\-\-mode\fR \fIMODE\fR
what to do: insert, merge or delete (default insert)
.TP
\fB\-\-job\fR \fIFILE\fR
a job
.SH SEE ALSO
The full manual is in
.IR /usr/share/doc/mongo\-sink .
`},
		{h.zshCompletion(), `#compdef mongo-sink

_arguments \
	'*-d=[the target'\''s \[db\]\: a \\t and more]:NAME: ' \
	'*--db=[the target'\''s \[db\]\: a \\t and more]:NAME: ' \
	'*--only[.keeps less]' \
	'*--header=[first row]:auto|yes|no:(auto yes no)' \
	'*--mode=[what to do\: insert, merge or delete (default insert)]:MODE:(insert merge delete)' \
	'*--job=[a job]:FILE:_files' \
	'*:FILE:_files'
`},
		{h.fishCompletion(), `complete -c mongo-sink -l db -s d -x -d 'the target\'s [db]: a \\t and more'
complete -c mongo-sink -l only -d '.keeps less'
complete -c mongo-sink -l header -x -a 'auto yes no' -d 'first row'
complete -c mongo-sink -l mode -x -a 'insert merge delete' -d 'what to do: insert, merge or delete (default insert)'
complete -c mongo-sink -l job -r -d 'a job'
`},
	} {
		if string(test.got) != test.want {
			t.Errorf("got\n%s\nwant\n%s", test.got, test.want)
		}
	}
}

// complete returns what bash offers for the last of words.
func complete(t *testing.T, h *help, words ...string) string {
	t.Helper()
	script := string(h.bashCompletion()) + `COMP_WORDS=("$0" "$@") COMP_CWORD=$#; _mongo_sink; printf %s "${COMPREPLY[*]}"`
	output, err := exec.Command("bash", append([]string{"-c", script, program}, words...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("bash: %v\n%s", err, output)
	}
	return string(output)
}

func TestBashCompletion(t *testing.T) {
	h := parseSample(t)
	for line, want := range map[string]string{
		"--":           "--db --only --header --mode --job",
		"--only --h":   "--header",
		"--header ":    "auto yes no",
		"--header =":   "auto yes no",
		"--mode = m":   "merge",
		"-d --":        "",
		"--job --":     "",
		"--only rows.": "",
	} {
		if got := complete(t, h, strings.Split(line, " ")...); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestHelpOfAnotherFormIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"NAME:\n":                               `--help starts with "NAME:", not with a summary`,
		"mongo-sink: x\nInput:\n  --db A b c\n": `--help has a flag line of an unknown form: "  --db A b c"`,
	} {
		if _, err := parseHelp(text); err == nil || err.Error() != want {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestTheCommandsHelp(t *testing.T) {
	command, err := mongotest.Build(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	h, err := readHelp(command)
	if err != nil {
		t.Fatal(err)
	}
	offered := strings.Fields(complete(t, h, "--"))
	for _, name := range regexp.MustCompile(`--[a-z-]+`).FindAllString(string(h.fishCompletion()), -1) {
		if !slices.Contains(offered, name) {
			t.Errorf("a description names %s, which is not among %v", name, offered)
		}
	}
	for name, want := range map[string]string{
		"--mode":   "insert replace merge ignore delete",
		"--header": "auto yes no",
		"--format": "auto csv tsv json odps odps-csv hive mysql postgres",
	} {
		if got := complete(t, h, name, ""); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
