package sink

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"mongo-sink/internal/advice"
)

const maxDocumentSize = 16 << 20

// Rules say what a row does to the collection.
type Rules struct {
	Mode  string     // one of ModeNames
	Key   [][]string // the path of each part of the key; nil for _id
	Newer []string   // the path of the field that must not go back; nil for none
}

func (r *Rules) mode() *mode { return findMode(r.Mode) }

var idKey = [][]string{idPath}

func (r *Rules) key() [][]string {
	if r.Key == nil {
		return idKey
	}
	return r.Key
}

// Needs lists the fields that r relies on.
func (r *Rules) Needs() [][]string {
	switch {
	case !r.mode().keyed:
		return r.Key
	case r.Newer != nil:
		return append(slices.Clone(r.key()), r.Newer)
	}
	return r.key()
}

// Check returns a usage error if no load can follow r.
func (r *Rules) Check() error {
	m := r.mode()
	if m == nil {
		err := advice.Usagef("--mode %s is not one of %s", advice.Quote(r.Mode), strings.Join(ModeNames(), ", "))
		return advice.Suggest(err, r.Mode, ModeNames())
	}
	if r.Newer != nil && m.change == nil {
		return advice.Usagef("--newer needs --mode replace or merge")
	}
	for _, path := range append(slices.Clone(r.Key), r.Newer) {
		for _, name := range path {
			if !addressable([]byte(name)) {
				return advice.Usagef("the server cannot look up a field named %s", advice.Quote(name))
			}
		}
	}
	for i, a := range r.Key {
		for _, b := range r.Key[:i] {
			if n := min(len(a), len(b)); slices.Equal(a[:n], b[:n]) {
				return advice.Usagef("--key names %s twice", advice.Quote(dotted(a[:n])))
			}
		}
	}
	return nil
}

// Admit returns the reason why doc would be rejected without being sent, or nil.
func (r *Rules) Admit(doc []byte) error {
	m := r.mode()
	if len(doc) > maxDocumentSize || len(doc)+idElementSize > maxDocumentSize && !startsWithID(doc) {
		return errors.New("the document is over 16 MiB with its _id")
	}
	if err := checkTopLevel(doc, m); err != nil {
		return err
	}
	if !m.keyed {
		return nil
	}
	for _, path := range r.key() {
		if fault := keyFault(valueAt(doc, path)); fault != "" {
			return fmt.Errorf("key %s %s", dotted(path), fault)
		}
	}
	if r.Newer != nil {
		if fault := keyFault(valueAt(doc, r.Newer)); fault != "" {
			return fmt.Errorf("--newer field %s %s", dotted(r.Newer), fault)
		}
	}
	if m.byLeaf {
		return checkLeafNames(doc)
	}
	return nil
}

func checkTopLevel(doc []byte, m *mode) error {
	if !mayHoldZeroTimestamp(doc) && (!m.keyed || bytes.IndexByte(doc, '$') < 0) {
		return nil
	}
	for e := range elements(doc) {
		if m.keyed && e[1] == '$' {
			return fmt.Errorf("field %s starts with $, which --mode %s cannot store", advice.Quote(e.KeyBytes()), m.name)
		}
		if bsoncore.Type(e[0]) == bsoncore.TypeTimestamp {
			if t, i := e.Value().Timestamp(); t == 0 && i == 0 {
				return fmt.Errorf("field %s is Timestamp(0, 0), which the server would change to the time now", advice.Quote(e.KeyBytes()))
			}
		}
	}
	return nil
}

// mayHoldZeroTimestamp spares most documents a walk over their fields. It looks
// for the type's byte, any name, and eight zeros.
func mayHoldZeroTimestamp(doc []byte) bool {
	for {
		_, named, found := bytes.Cut(doc, []byte{byte(bsoncore.TypeTimestamp)})
		if !found {
			return false
		}
		// A name that starts later than this byte ends at the same zero.
		if _, doc, _ = bytes.Cut(named, []byte{0}); bytes.HasPrefix(doc, make([]byte, 8)) {
			return true
		}
	}
}

// keyFault says why v cannot be matched as one plain value, or returns "".
func keyFault(v bsoncore.Value) string {
	switch {
	case v.Type == 0:
		return "is missing"
	case isNull(v), v.Type == bsoncore.TypeArray, v.Type == bsoncore.TypeRegex:
		return "is " + kindName(v)
	case len(v.Data) == 5 && (v.Type == bsoncore.TypeString || v.Type == bsoncore.TypeBinary || isContainer(v)):
		return "is empty"
	case holdsOperator(v):
		return "holds a name that starts with $"
	}
	return ""
}

func holdsOperator(v bsoncore.Value) bool {
	if isContainer(v) {
		for e := range elements(v.Data) {
			if e[1] == '$' || holdsOperator(e.Value()) {
				return true
			}
		}
	}
	return false
}

// checkLeafNames refuses names that would change the meaning of an update path.
func checkLeafNames(doc []byte) error {
	for e := range elements(doc) {
		if !addressable(e.KeyBytes()) {
			return fmt.Errorf("--mode merge cannot set a field named %s", advice.Quote(e.KeyBytes()))
		}
		if bsoncore.Type(e[0]) == bsoncore.TypeEmbeddedDocument {
			if err := checkLeafNames(e.Value().Data); err != nil {
				return err
			}
		}
	}
	return nil
}

// addressable reports whether name means itself as a part of a dotted path.
func addressable(name []byte) bool {
	return len(name) > 0 && name[0] != '$' && bytes.IndexByte(name, '.') < 0
}

func dotted(path []string) string { return strings.Join(path, ".") }

// appendKey appends the canonical form of doc's key, or nothing if a part is
// missing.
func appendKey(dst, doc []byte, key [][]string) []byte {
	start := len(dst)
	for _, path := range key {
		v := valueAt(doc, path)
		if v.Type == 0 {
			return dst[:start]
		}
		dst = appendCanonical(dst, v)
	}
	return dst
}
