package convert

import "mongo-sink/convert/column"

// Options says how to read an input and what to make of its rows. The zero
// value detects the format and stores a header's columns as text.
type Options struct {
	Columns  column.Spec // nil: the header's names, all text
	Width    int         // a DataX reader's column count; 0 when unknown
	Only     bool        // store only the fields of Columns
	OmitNull bool
	Set      []column.Constant
	Values   column.Settings

	Format       string   // one of FormatNames; "" is "auto"
	Delimiter    string   // already unescaped; "": the format's
	RowDelimiter string   // already unescaped; "": the format's
	Quote        string   // "": the format's; "none"; or one character
	Null         []string // nil: the format's
	Header       string   // "" or "auto", "yes", "no"
	SkipLines    int
	Encoding     string // "": UTF-8
}
