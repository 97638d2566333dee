package sink

import (
	"bytes"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"mongo-sink/internal/advice"
)

// appendMerged appends stored with the leaves of row set in it. The stored _id
// stays.
func appendMerged(dst, stored, row []byte) ([]byte, error) {
	return appendMergedFields(dst, stored, afterID(row), true)
}

// appendMergedFields merges fields, which are a document's elements and its
// closing byte, into the document stored.
func appendMergedFields(dst, stored, fields []byte, top bool) ([]byte, error) {
	incoming := fieldQueue{rest: fields}
	start, dst := bsoncore.ReserveLength(dst)
	for old := range elements(stored) {
		if top && isID(old) {
			dst = append(dst, old...)
			continue
		}
		var err error
		if dst, err = appendMergedElement(dst, old, incoming.take(old.KeyBytes())); err != nil {
			return dst, err
		}
	}
	return closeDocument(incoming.appendRest(dst), start), nil
}

func appendMergedElement(dst []byte, old, update bsoncore.Element) ([]byte, error) {
	if update == nil {
		return append(dst, old...), nil
	}
	if bsoncore.Type(update[0]) != bsoncore.TypeEmbeddedDocument {
		return append(dst, update...), nil
	}
	was, fields := old.Value(), update.Value().Data[4:]
	switch {
	case was.Type == bsoncore.TypeEmbeddedDocument:
		return appendMergedFields(append(dst, old[:len(old)-len(was.Data)]...), was.Data, fields, false)
	case isNull(was):
		return append(dst, update...), nil
	case len(fields) == 1: // a document with no leaves sets nothing
		return append(dst, old...), nil
	}
	return dst, fmt.Errorf("cannot merge fields into %s, which is stored as %s", advice.Quote(old.KeyBytes()), kindName(was))
}

// A fieldQueue hands out a row's elements by name. Names mostly come in the
// row's own order; any other order costs a scan of a few, or a map of many.
type fieldQueue struct {
	rest   []byte             // elements not yet read, and the closing byte
	list   []bsoncore.Element // elements read and not taken
	byName map[string]int     // their places in list, once they are many
	mapped int                // how much of list byName covers
}

func (q *fieldQueue) take(name []byte) bsoncore.Element {
	if i := q.find(name); i >= 0 {
		e := q.list[i]
		q.list[i] = nil
		return e
	}
	for len(q.rest) > 1 {
		var e bsoncore.Element
		e, q.rest, _ = bsoncore.ReadElement(q.rest)
		if bytes.Equal(e.KeyBytes(), name) {
			return e
		}
		q.list = append(q.list, e)
	}
	return nil
}

func (q *fieldQueue) find(name []byte) int {
	const few = 16
	if len(q.list) <= few {
		for i, e := range q.list {
			if e != nil && bytes.Equal(e.KeyBytes(), name) {
				return i
			}
		}
		return -1
	}
	if q.byName == nil {
		q.byName = make(map[string]int, len(q.list))
	}
	for ; q.mapped < len(q.list); q.mapped++ {
		if e := q.list[q.mapped]; e != nil {
			q.byName[e.Key()] = q.mapped
		}
	}
	if i, ok := q.byName[string(name)]; ok {
		return i
	}
	return -1
}

// appendRest appends the elements that were not taken.
func (q *fieldQueue) appendRest(dst []byte) []byte {
	for _, e := range q.list {
		dst = append(dst, e...)
	}
	return append(dst, q.rest[:len(q.rest)-1]...)
}

// appendChanges appends the elements of a $set that turns before into after,
// which is a merge into it. prefix is their path with a closing dot, or empty.
func appendChanges(dst, prefix, before, after []byte) []byte {
	rest := before[4:]
	for e := range elements(after) {
		var old bsoncore.Element
		if len(rest) > 1 {
			old, rest, _ = bsoncore.ReadElement(rest)
		}
		if bytes.Equal(old, e) {
			continue
		}
		v := e.Value()
		if inner, ok := mergedFrom(old, v); ok {
			dst = appendChanges(dst, append(append(prefix, e.KeyBytes()...), '.'), inner, v.Data)
			continue
		}
		dst = append(append(append(dst, e[0]), prefix...), e[1:]...)
	}
	return dst
}

var emptyDocument = []byte{5, 0, 0, 0, 0}

// mergedFrom returns the document from which setting leaves makes v, where old
// is what stood in v's place, or nil. Naming leaves, not their parent, keeps
// what other programs write beside them.
func mergedFrom(old bsoncore.Element, v bsoncore.Value) ([]byte, bool) {
	if v.Type != bsoncore.TypeEmbeddedDocument {
		return nil, false
	}
	if old == nil {
		return emptyDocument, len(v.Data) > len(emptyDocument)
	}
	was := old.Value()
	if was.Type != bsoncore.TypeEmbeddedDocument {
		return nil, false
	}
	// Folded rows may have set the document to null and then built it anew.
	rest := v.Data[4:]
	for e := range elements(was.Data) {
		var next bsoncore.Element
		if len(rest) > 1 {
			next, rest, _ = bsoncore.ReadElement(rest)
		}
		if next == nil || !bytes.Equal(next.KeyBytes(), e.KeyBytes()) {
			return nil, false
		}
	}
	return was.Data, true
}

// appendLeaves appends the elements of a $set of every leaf in doc, for when
// the stored document is unknown.
func appendLeaves(dst, prefix, doc []byte) ([]byte, error) {
	for e := range elements(doc) {
		name, v := e.KeyBytes(), e.Value()
		if len(prefix) > 0 && len(bytes.Trim(name, "0123456789")) == 0 {
			return dst, fmt.Errorf("cannot merge field %s on this collection, where it could be taken for a place in an array", advice.Quote(string(prefix)+string(name)))
		}
		if v.Type != bsoncore.TypeEmbeddedDocument || len(prefix) == 0 && isID(e) {
			dst = append(append(append(dst, e[0]), prefix...), e[1:]...)
			continue
		}
		var err error
		if dst, err = appendLeaves(dst, append(append(prefix, name...), '.'), v.Data); err != nil {
			return dst, err
		}
	}
	return dst, nil
}
