package column

import (
	"slices"
	"strings"

	"mongo-sink/internal/advice"
)

// The types that code outside the table refers to.
const (
	typeString = "string"
	typeDate   = "date"
	typeBytes  = "bytes"
	typeJSON   = "json"
	typeArray  = "array"
	typeSkip   = "skip"
)

// typeInfo is a row of the table of types.
type typeInfo struct {
	names []string // the canonical name, then its aliases
}

func typeTable() []typeInfo {
	return []typeInfo{
		{[]string{typeString}},
		{[]string{"int", "int32", "integer"}},
		{[]string{"long", "int64", "bigint"}},
		{[]string{"double", "float"}},
		{[]string{"decimal"}},
		{[]string{"bool", "boolean"}},
		{[]string{typeDate, "datetime", "timestamp"}},
		{[]string{"objectid"}},
		{[]string{"uuid"}},
		{[]string{typeBytes, "binary"}},
		{[]string{typeJSON, "document"}},
		{[]string{typeArray}},
		{[]string{typeSkip}},
	}
}

// lookUpType returns the canonical name of a type.
func lookUpType(word string) (string, error) {
	var canonical, known []string
	for _, info := range typeTable() {
		if slices.Contains(info.names, strings.ToLower(word)) {
			return info.names[0], nil
		}
		canonical, known = append(canonical, info.names[0]), append(known, info.names...)
	}
	err := advice.Hint(advice.Usagef("unknown type %s", advice.Quote(word)), "the types are %s", strings.Join(canonical, ", "))
	return "", advice.Suggest(err, word, known)
}

// valueType is a type with its arguments.
type valueType struct {
	name              string // canonical; "" when the spec gives none
	format            string // a date's pattern, or the encoding of bytes
	zone              string
	splitter          string // "" for an array that is written as a literal
	splitterIsPattern bool
	item              *valueType // nil when the spec gives none
}

func (t *valueType) check() error { return nil }

func (t *valueType) String() string {
	var args []string
	switch {
	case t.splitterIsPattern:
		args = append(args, "regex="+quote(t.splitter))
	case t.splitter != "":
		args = append(args, quote(escape(t.splitter)))
	case t.name == typeBytes && t.format != "", isEpoch(t.format):
		args = append(args, strings.ToLower(t.format))
	case t.format != "":
		args = append(args, quote(t.format))
	}
	if t.zone != "" {
		args = append(args, "zone="+quote(t.zone))
	}
	if t.item != nil {
		args = append(args, t.item.String())
	}
	if args == nil {
		return t.name
	}
	return t.name + "(" + strings.Join(args, ", ") + ")"
}

func isEpoch(format string) bool {
	return strings.EqualFold(format, "unix") || strings.EqualFold(format, "unix_ms")
}
