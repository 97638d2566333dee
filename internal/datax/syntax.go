package datax

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/goccy/go-json/jsontext"
	"github.com/tailscale/hujson"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"mongo-sink/internal/advice"
)

const (
	maxFileSize = 4 << 20
	maxDepth    = 100
	rootName    = "the job file"
)

var (
	commentToken = regexp.MustCompile(`^(?://[^\r\n]*|/\*(?s:.*?)\*/)`)
	stringToken  = regexp.MustCompile(`(?s)^(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')`)
	callToken    = regexp.MustCompile(`^(?:new +)?(\w+) *\(`)
	valueEnd     = regexp.MustCompile(`^\s*(?:[,\]})]|/[/*])`)
	wordToken    = regexp.MustCompile(`^(?:` + bracedVariable + `|[\w$.+-])+`)

	// looseSpelling matches what a string may hold for DataX but not for JSON,
	// and the other escapes, so that their second half is passed over.
	looseSpelling = regexp.MustCompile(`\\x[[:xdigit:]]{2}|\\.|["\x00-\x1f]`)
	hujsonError   = regexp.MustCompile(`^hujson: line (\d+), column \d+: (?s)(.*)`)
)

// isoDate stands for $date until the filter is written out: ISODate takes no
// count of milliseconds, so its 20240102 is a day.
const isoDate = "$isoDate"

// constructors maps the mongo shell's functions to their Extended JSON names.
var constructors = map[string]string{
	"ISODate":       isoDate,
	"Date":          "$date",
	"ObjectId":      "$oid",
	"NumberInt":     "$numberInt",
	"NumberLong":    "$numberLong",
	"NumberDecimal": "$numberDecimal",
	"UUID":          "$uuid",
}

// A source is text in the loose JSON of job files: the file, or a string in it
// that holds JSON again. It is rewritten as HuJSON, line for line: single
// quotes, unquoted names and unquoted variables become strings, and in a
// string's JSON the shell's constructors become Extended JSON.
type source struct {
	text  []byte
	owner *node // the string that holds text; nil for the file

	out      []byte
	open     []byte       // the brackets that are not yet closed
	unquoted map[int]bool // offsets in out of strings made from unquoted variables
	counted  int          // lineAt has counted the newlines in out[:counted]
	newlines int
}

func parseFile(text []byte) (*node, error) {
	if len(text) > maxFileSize {
		return nil, advice.Usagef("a job file may hold at most %d MiB", maxFileSize>>20)
	}
	text, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, advice.Usagef("%w", err)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, advice.Usagef("the job file is empty")
	}
	return (&source{text: text}).parse(rootName)
}

func (s *source) parse(name string) (*node, error) {
	s.unquoted = map[int]bool{}
	for rest := s.text; len(rest) > 0; {
		size, err := s.rewriteToken(rest)
		if err != nil {
			return nil, err
		}
		rest = rest[size:]
	}
	value, err := hujson.Parse(s.out)
	if err != nil {
		return nil, s.explain(err)
	}
	return s.build(value, name)
}

// rewriteToken appends the first token of rest to s.out and returns its size.
func (s *source) rewriteToken(rest []byte) (int, error) {
	r, size := utf8.DecodeRune(rest)
	switch {
	case r == '\n' || r == ',' || r == ':':
		s.out = append(s.out, rest[0])
		return size, nil
	case unicode.IsSpace(r):
		s.out = append(s.out, ' ')
		return size, nil
	case strings.ContainsRune("{}[])", r):
		return size, s.rewriteBracket(rest[0])
	case r == '"' || r == '\'':
		return s.rewriteString(rest)
	}
	if comment := commentToken.Find(rest); comment != nil {
		s.keepLines(comment)
		return len(comment), nil
	}
	if call := callToken.FindSubmatch(rest); call != nil && s.owner != nil {
		return len(call[0]), s.rewriteCall(string(call[1]))
	}
	if word := wordToken.Find(rest); word != nil {
		s.rewriteWord(word, rest[len(word):])
		return len(word), nil
	}
	return 0, s.errorHere("a character that JSON does not allow outside quotes")
}

func (s *source) rewriteBracket(bracket byte) error {
	if i := strings.IndexByte("}])", bracket); i >= 0 {
		if !bytes.HasSuffix(s.open, []byte{"{[("[i]}) {
			return s.errorHere("a closing bracket that does not match")
		}
		s.open = s.open[:len(s.open)-1]
		s.out = append(s.out, "}]}"[i])
		return nil
	}
	if len(s.open) == maxDepth {
		return s.errorHere(fmt.Sprintf("more than %d levels of brackets", maxDepth))
	}
	s.open = append(s.open, bracket)
	s.out = append(s.out, "{[{"[strings.IndexByte("{[(", bracket)])
	return nil
}

func (s *source) rewriteCall(function string) error {
	name, ok := constructors[function]
	if !ok {
		err := s.errorHere("the unknown function " + advice.Quote(function))
		return advice.Suggest(err, function, slices.Sorted(maps.Keys(constructors)))
	}
	err := s.rewriteBracket('(')
	s.out = fmt.Appendf(s.out, "%q:", name)
	return err
}

func (s *source) rewriteString(rest []byte) (int, error) {
	// A string may span lines, but one that does so and has text right after
	// it has run on to the next string's opening quote.
	token := stringToken.Find(rest)
	if token == nil || bytes.ContainsRune(token, '\n') && !valueEnd.Match(rest[len(token):]) {
		return 0, s.errorHere("a quote that is never closed")
	}
	if !utf8.Valid(token) {
		return 0, advice.Hint(s.errorHere("text that is not UTF-8"), "save the job file as UTF-8")
	}
	s.out = append(s.out, '"')
	s.out = append(s.out, looseSpelling.ReplaceAllFunc(token[1:len(token)-1], strictSpelling)...)
	s.out = append(s.out, '"')
	s.keepLines(token)
	return len(token), nil
}

func strictSpelling(loose []byte) []byte {
	switch {
	case len(loose) == 1:
		return fmt.Appendf(nil, `\u%04x`, loose[0])
	case loose[1] == 'x':
		return fmt.Appendf(nil, `\u00%s`, loose[2:])
	case loose[1] == '\'':
		return loose[1:]
	}
	return loose
}

func (s *source) rewriteWord(word, after []byte) {
	isName := bytes.HasPrefix(bytes.TrimLeft(after, " \t"), []byte(":"))
	if !isName && !bytes.ContainsRune(word, '$') {
		s.out = append(s.out, word...)
		return
	}
	s.unquoted[len(s.out)] = true
	s.out = fmt.Appendf(s.out, `"%s"`, word)
}

// keepLines ends a token whose own newlines are not in s.out.
func (s *source) keepLines(token []byte) {
	s.out = append(s.out, ' ')
	s.out = append(s.out, bytes.Repeat([]byte("\n"), bytes.Count(token, []byte("\n")))...)
}

// lineAt returns the line of an offset in s.out. Offsets must not decrease.
func (s *source) lineAt(offset int) int {
	s.newlines += bytes.Count(s.out[s.counted:offset], []byte("\n"))
	s.counted = offset
	return s.newlines + 1
}

func (s *source) build(value hujson.Value, name string) (*node, error) {
	n := &node{name: name, kind: value.Value.Kind(), line: s.lineAt(value.StartOffset)}
	if s.owner != nil {
		n.line = s.owner.line
	}
	var err error
	switch v := value.Value.(type) {
	case hujson.Literal:
		n.unquoted = s.unquoted[value.StartOffset]
		n.text, err = s.literal(value)
	case *hujson.Array:
		n.children = make([]*node, len(v.Elements))
		for i := 0; i < len(v.Elements) && err == nil; i++ {
			n.children[i], err = s.build(v.Elements[i], name)
		}
	case *hujson.Object:
		n.children = make([]*node, len(v.Members))
		for i := 0; i < len(v.Members) && err == nil; i++ {
			if name, err = s.literal(v.Members[i].Name); err == nil {
				n.children[i], err = s.build(v.Members[i].Value, name)
			}
		}
	}
	return n, err
}

func (s *source) literal(value hujson.Value) (string, error) {
	text := s.out[value.StartOffset:value.EndOffset]
	if value.Value.Kind() != '"' {
		return string(text), nil
	}
	text, err := jsontext.AppendUnquote(nil, text)
	if err != nil {
		return "", s.errorAt(s.lineAt(value.StartOffset), badEscape)
	}
	return string(text), nil
}

const badEscape = `a backslash that starts no escape (a backslash itself is written \\)`

// explain rewords an error of hujson's, which quotes text that may be part of
// a password.
func (s *source) explain(err error) error {
	line, reason := 1, ""
	if match := hujsonError.FindStringSubmatch(err.Error()); match != nil {
		line, _ = strconv.Atoi(match[1]) // the pattern admits only digits
		reason = match[2]
	}
	switch {
	case strings.HasPrefix(reason, `invalid literal: "`):
		return s.errorAt(line, badEscape)
	case strings.HasPrefix(reason, "invalid literal"):
		return s.errorAt(line, "text without quotes")
	case strings.HasSuffix(reason, "unexpected EOF"):
		return s.errorAt(line, "an early end: a closing bracket is missing")
	case strings.HasSuffix(reason, "after top-level value"):
		return s.errorAt(line, "more text after the last closing bracket")
	case strings.Contains(reason, "expecting ','"):
		return s.errorAt(line, "no comma before a value, or a stray quote")
	}
	return s.errorAt(line, "a missing or misplaced name, colon, comma or value")
}

func (s *source) errorHere(what string) error {
	return s.errorAt(s.lineAt(len(s.out)), what)
}

// errorAt reports broken syntax. Punctuation from a web page or a Chinese
// keyboard is the likelier cause where the line has some.
func (s *source) errorAt(line int, what string) error {
	text := bytes.SplitN(s.text, []byte("\n"), line+1)[line-1]
	switch code, _, _ := bytes.Cut(text, []byte("//")); {
	case bytes.ContainsAny(code, "“”‘’"):
		what = `typographic quotes (“ ” ‘ ’) in place of "`
	case bytes.ContainsAny(code, "，："):
		what = "a full-width comma or colon (， ：) in place of a plain one"
	}
	if s.owner != nil {
		return s.owner.errorf("is not JSON: it has %s", what)
	}
	return lineErrorf(line, "the job file has %s", what)
}
