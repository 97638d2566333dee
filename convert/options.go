package convert

import (
	"slices"
	"strings"
	"unicode/utf8"

	"mongo-sink/convert/column"
	"mongo-sink/internal/advice"
)

// Options says how to read an input and what to make of its rows. The zero
// value detects the format and stores a header's columns as text.
type Options struct {
	Columns column.Spec // nil: the header's names, all text
	// ReaderColumns are a DataX reader's, which feed the first Columns by position; nil when unknown.
	ReaderColumns []string
	Only          bool // store only the fields of Columns
	OmitNull      bool
	Set           []column.Constant
	Values        column.Settings

	Format       string   // one of FormatNames; "" is "auto"
	Delimiter    string   // already unescaped; "": the format's
	RowDelimiter string   // already unescaped; "": the format's
	Quote        string   // "": the format's; "none"; or one character
	Null         []string // nil: the format's
	Header       string   // "" or "auto", "yes", "no"
	SkipLines    int
	Encoding     string // "": UTF-8
}

const (
	auto      = "auto"
	headerYes = "yes"
	headerNo  = "no"
	noQuote   = "none"
)

// Check returns the first usage error that can be told without any input.
func (o *Options) Check() error {
	if err := checkChoice("--format", o.Format, FormatNames()); err != nil {
		return err
	}
	if err := checkChoice("--header", o.Header, []string{auto, headerYes, headerNo}); err != nil {
		return err
	}
	if o.SkipLines < 0 {
		return advice.Usagef("--skip-lines %d is negative", o.SkipLines)
	}
	if o.Only && len(o.Columns) == 0 {
		return advice.Hint(advice.Usagef("--only has no columns to keep"), "name them with --columns")
	}
	if _, err := lookUpEncoding(o.Encoding); err != nil {
		return err
	}
	if err := o.checkDialect(); err != nil {
		return err
	}
	_, err := newObjectEncoder(o)
	return err
}

func checkChoice(flag, value string, choices []string) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	err := advice.Hint(advice.Usagef("unknown %s %s", flag, advice.Quote(value)), "give one of %s", strings.Join(choices, ", "))
	return advice.Suggest(err, value, choices)
}

func (o *Options) checkDialect() error {
	f := o.format()
	if f.name == formatJSON {
		if o.delimited() || o.Null != nil {
			return advice.Usagef("--delimiter, --row-delimiter, --quote and --null do not apply to --format json")
		}
		return nil
	}
	if o.Quote != "" && o.Quote != noQuote && (len(o.Quote) != 1 || o.Quote[0] >= utf8.RuneSelf) {
		return advice.Usagef("--quote %s is neither one ASCII character nor none", advice.Quote(o.Quote))
	}
	d := o.dialect(f, "\n")
	separators := d.Delimiter + d.Terminator
	switch {
	case strings.Contains(d.Delimiter, d.Terminator):
		return advice.Usagef("the delimiter %s holds the row delimiter %s", advice.Quote(d.Delimiter), advice.Quote(d.Terminator))
	case d.Quote != 0 && strings.IndexByte(separators, d.Quote) >= 0:
		return advice.Hint(advice.Usagef("the quote %s is also in a delimiter", advice.Quote([]byte{d.Quote})), "give another --quote, or --quote none")
	case d.Escapes && d.Quote != 0:
		return advice.Usagef("--format %s has backslash escapes, and takes no --quote", f.name)
	case d.Escapes && strings.Contains(separators, `\`):
		return advice.Usagef("--format %s has backslash escapes, so no delimiter may hold a backslash", f.name)
	}
	return nil
}

// delimited reports whether a flag says that the input is not JSON.
func (o *Options) delimited() bool {
	return o.Delimiter != "" || o.RowDelimiter != "" || o.Quote != ""
}

func (o *Options) detectsJSON() bool { return o.format().name == auto && !o.delimited() }

// LocalTimes reports whether the format's producer prints times in the host's zone.
func (o *Options) LocalTimes() bool { return o.format().localTimes }
