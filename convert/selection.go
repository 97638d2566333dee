package convert

import (
	"slices"

	"mongo-sink/convert/column"
	"mongo-sink/internal/advice"
)

// selector says what the spec does with one field of a JSON row.
type selector struct {
	children map[string]*selector // the fields inside it that the spec names

	owner     string            // the column that takes the field
	skip      bool              // of the field, only its children are stored
	converter *column.Converter // nil unless a column stores the field
	changes   bool              // that column has a type or another name
	newName   []byte            // the field keeps its place under this name; nil if it is not renamed
	target    *slot             // the field moves here, if it leaves its parent

	// Where a rename makes a name possible twice, each field that could have
	// that name points to one count: that of the last object that had it.
	usedIn *uint64
}

func (s *selector) child(name string) *selector {
	if s.children == nil {
		s.children = map[string]*selector{}
	}
	if s.children[name] == nil {
		s.children[name] = &selector{}
	}
	return s.children[name]
}

func (s *selector) below(path []string) *selector {
	for _, name := range path {
		s = s.child(name)
	}
	return s
}

func (s *selector) isTaken() bool { return s.skip || s.converter != nil }

// selectColumns fills in e's selectors, and a slot for each field that can move.
func (e *objectEncoder) selectColumns(columns column.Spec) error {
	for _, c := range columns {
		if err := e.take(e.root.below(c.SourcePath()), c, staysInParent(c)); err != nil {
			return err
		}
	}
	for _, c := range columns {
		// Flat JSON, as SQL shells print it, has one name "a.b" where the spec has a path.
		if len(c.SourcePath()) > 1 && !e.root.child(c.Source).isTaken() {
			if err := e.take(e.root.child(c.Source), c, false); err != nil {
				return err
			}
		}
	}
	for _, c := range columns {
		s := e.root.below(c.SourcePath())
		if s.changes && s.children != nil {
			return advice.Usagef("column %s takes the whole of %s, so no other column can take a part of it",
				c.Label(), advice.Quote(c.Source))
		}
		if s.newName != nil {
			s.usedIn = new(uint64)
			if rival := e.root.below(c.Path); !rival.skip && rival.newName == nil && rival.target == nil {
				rival.usedIn = s.usedIn
			}
		}
	}
	return nil
}

func staysInParent(c column.Column) bool {
	source, last := c.SourcePath(), len(c.Path)-1
	_, numbered := c.Position(last)
	return len(source) == len(c.Path) && slices.Equal(source[:last], c.Path[:last]) &&
		(!numbered && (last == 0 || !isDigits(source[last])) || source[last] == c.Path[last])
}

func isDigits(name string) bool {
	return !slices.ContainsFunc([]byte(name), func(b byte) bool { return b < '0' || b > '9' })
}

func (e *objectEncoder) take(s *selector, c column.Column, inParent bool) (err error) {
	if s.converter != nil || s.skip && !c.IsSkip() {
		return advice.Usagef("columns %s and %s both take %s", advice.Quote(s.owner), advice.Quote(c.Name), advice.Quote(c.Source))
	}
	if s.owner, s.skip = c.Name, c.IsSkip(); s.skip {
		return nil
	}
	if !inParent {
		s.target = e.extra.add(c)
	} else if !slices.Equal(c.SourcePath(), c.Path) {
		s.newName = []byte(c.Path[len(c.Path)-1])
	}
	s.changes = !c.IsUntyped() || s.newName != nil || s.target != nil
	s.converter, err = e.workspace.Converter(c)
	return err
}
