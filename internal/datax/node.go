package datax

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"mongo-sink/internal/advice"
)

// A node is one JSON value of a job file. A nil node is an absent one.
type node struct {
	name     string // its key, or that of the list that holds it
	line     int
	kind     hujson.Kind
	text     string // a scalar's, with variables not yet filled
	unquoted bool   // a string only because variables stand in it
	children []*node
}

// errorf reports what is wrong with n, as a sentence whose subject is its name.
func (n *node) errorf(format string, args ...any) error {
	return lineErrorf(n.line, "%s "+format, append([]any{n.label()}, args...)...)
}

func (n *node) label() string {
	if n.name == rootName {
		return n.name
	}
	return advice.Quote(n.name)
}

// isUnset reports whether n is absent or left blank, as in a template.
func (n *node) isUnset() bool {
	if n == nil || n.kind == 'n' {
		return true
	}
	return n.text == "" && !slices.ContainsFunc(n.children, func(c *node) bool {
		return n.kind == '{' || !c.isUnset()
	})
}

// find follows keys down from n without judging what it passes.
func (n *node) find(keys ...string) *node {
	if n == nil || len(keys) == 0 {
		return n
	}
	for _, child := range n.children {
		if n.kind == '{' && child.name == keys[0] {
			return child.find(keys[1:]...)
		}
	}
	return nil
}

// list returns the items of a list, and any other value as a list of one.
func (n *node) list() []*node {
	switch {
	case n.isUnset():
		return nil
	case n.kind == '[':
		return n.children
	}
	return []*node{n}
}

// keys lists the keys that an object may have. An entry "a|b" gives two
// spellings of the key a.
type keys []string

func (k keys) spellings() []string {
	return strings.Split(strings.Join(k, "|"), "|")
}

func (k keys) lookUp(spelling string) (key string, ok bool) {
	for _, entry := range k {
		if spellings := strings.Split(entry, "|"); slices.Contains(spellings, spelling) {
			return spellings[0], true
		}
	}
	return "", false
}

// members holds an object's values, each under its key's first spelling.
type members map[string]*node

// object returns the members of n, which may have only the known keys.
func (p *parser) object(n *node, known keys) members {
	found := members{}
	p.addMembers(found, n, known)
	return found
}

func (p *parser) addMembers(found members, n *node, known keys) {
	if n.isUnset() {
		return
	}
	if n.kind != '{' {
		p.fail(n.errorf("must be an object in braces"))
		return
	}
	for _, child := range n.children {
		key, ok := known.lookUp(child.name)
		switch earlier := found[key]; {
		case !ok:
			err := lineErrorf(child.line, "unknown key %s in %s", child.label(), n.label())
			p.fail(advice.Suggest(err, child.name, known.spellings()))
		case earlier == nil, earlier.isUnset() && earlier.name != child.name:
			found[key] = child
		case child.isUnset() && earlier.name != child.name:
		case !sameValue(earlier, child):
			p.fail(child.errorf("contradicts %s on line %d", earlier.label(), earlier.line))
		}
	}
}

func sameValue(a, b *node) bool {
	return a.kind == b.kind && a.text == b.text && slices.EqualFunc(a.children, b.children, func(x, y *node) bool {
		return (a.kind != '{' || x.name == y.name) && sameValue(x, y)
	})
}

// only returns the one item of a list, or a value that is no list.
func (p *parser) only(n *node) *node {
	items := n.list()
	if len(items) > 1 {
		p.fail(advice.Hint(n.errorf("has %d entries, and a run takes one", len(items)), "give each its own job file"))
	}
	if len(items) != 1 {
		return nil
	}
	return items[0]
}

// embedded returns the JSON that a string holds, and any other value as it
// is. Variables are filled only afterwards, so no value can add to the JSON.
func (p *parser) embedded(n *node) *node {
	if n == nil || n.kind != '"' {
		return n
	}
	if strings.TrimSpace(n.text) == "" {
		return nil
	}
	inner, err := (&source{text: []byte(n.text), owner: n}).parse(n.name)
	if err != nil {
		p.fail(err)
		return nil
	}
	return inner
}

// text returns a scalar as text, with its variables filled.
func (p *parser) text(n *node) string {
	if n.isUnset() {
		return ""
	}
	if n.kind == '{' || n.kind == '[' {
		p.fail(n.errorf("must be a single value, not a list or an object"))
		return ""
	}
	return p.fill(n, n.text, nil)
}

func (p *parser) word(n *node) string {
	return strings.TrimSpace(p.text(n))
}

// commaList returns the words of a list, or of a string with commas.
func (p *parser) commaList(n *node) []string {
	var words []string
	for _, item := range n.list() {
		words = append(words, splitCommas(p.text(item))...)
	}
	return words
}

func splitCommas(text string) []string {
	var words []string
	for word := range strings.SplitSeq(text, ",") {
		if word = strings.TrimSpace(word); word != "" {
			words = append(words, word)
		}
	}
	return words
}

func (p *parser) boolean(n *node) (value, ok bool) {
	word := p.word(n)
	value = strings.EqualFold(word, "true")
	if word != "" && !value && !strings.EqualFold(word, "false") {
		p.fail(n.errorf("must be true or false, not %s", advice.Quote(word)))
	}
	return value, word != ""
}

func (p *parser) number(n *node) (value float64, ok bool) {
	word := p.word(n)
	if word == "" {
		return 0, false
	}
	value, err := strconv.ParseFloat(word, 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		p.fail(n.errorf("must be a number, not %s", advice.Quote(word)))
		return 0, false
	}
	return value, true
}

// largest is what the huge numbers that jobs write for "no limit" are cut to.
const largest = min(1e15, math.MaxInt)

func (p *parser) integer(n *node) (value int, ok bool) {
	number, ok := p.number(n)
	if number != math.Trunc(number) {
		p.fail(n.errorf("must be a whole number, not %s", advice.Quote(p.word(n))))
	}
	return int(max(-largest, min(number, largest))), ok
}

// count returns a whole number for which zero or less means unset.
func (p *parser) count(n *node) int {
	value, _ := p.integer(n)
	return max(0, value)
}
