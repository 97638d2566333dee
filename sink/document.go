package sink

import (
	"bytes"
	"iter"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// The functions here read and write BSON in place. Their input is always well
// formed: it comes from the converter or from the server.

// elements yields the top-level elements of a document or array.
func elements(doc []byte) iter.Seq[bsoncore.Element] {
	return func(yield func(bsoncore.Element) bool) {
		for rest := doc[4 : len(doc)-1]; len(rest) > 0; {
			var e bsoncore.Element
			var ok bool
			if e, rest, ok = bsoncore.ReadElement(rest); !ok || !yield(e) {
				return
			}
		}
	}
}

// valueAt follows path through documents, never through arrays. The zero Value
// means that nothing is there.
func valueAt(doc []byte, path []string) bsoncore.Value {
	for e := range elements(doc) {
		if string(e.KeyBytes()) != path[0] {
			continue
		}
		v := e.Value()
		switch {
		case len(path) == 1:
			return v
		case v.Type == bsoncore.TypeEmbeddedDocument:
			return valueAt(v.Data, path[1:])
		}
		break
	}
	return bsoncore.Value{}
}

var idPath = []string{"_id"}

func isID(e bsoncore.Element) bool { return bytes.HasPrefix(e[1:], []byte("_id\x00")) }

// startsWithID reports whether _id is the first field of doc.
func startsWithID(doc []byte) bool { return isID(doc[4:]) }

// afterID returns the elements that follow the leading _id, with the
// document's closing byte.
func afterID(doc []byte) []byte {
	_, rest, _ := bsoncore.ReadElement(doc[4:])
	return rest
}

// appendItemHeader starts item i of an array.
func appendItemHeader(dst []byte, t bsoncore.Type, i int) []byte {
	return append(strconv.AppendInt(append(dst, byte(t)), int64(i), 10), 0)
}

// closeDocument ends the document or array that began at start.
func closeDocument(dst []byte, start int32) []byte {
	dst = append(dst, 0)
	return bsoncore.UpdateLength(dst, start, int32(len(dst))-start)
}

// appendCondition appends the element `field: {operator: v}`, in which v is
// data whatever it holds.
func appendCondition(dst []byte, field, operator string, v bsoncore.Value) []byte {
	start, dst := bsoncore.AppendDocumentElementStart(dst, field)
	return closeDocument(bsoncore.AppendValueElement(dst, operator, v), start)
}
