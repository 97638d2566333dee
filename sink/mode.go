package sink

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// A mode says what a row does to the document that has its key.
type mode struct {
	name    string
	keyed   bool
	deletes bool // a row removes its match, and is not stored itself

	// change appends what stored becomes under row, whose first field is _id.
	// It is nil where a row changes no document.
	change func(dst, stored, row []byte) ([]byte, error)
	// byLeaf says that a change names only the leaves that differ.
	byLeaf bool
}

var modes = []mode{
	{name: "insert"},
	{name: "replace", keyed: true, change: appendReplaced},
	{name: "merge", keyed: true, change: appendMerged, byLeaf: true},
	{name: "ignore", keyed: true},
	{name: "delete", keyed: true, deletes: true},
}

// ModeNames lists the values of Rules.Mode.
func ModeNames() []string {
	var names []string
	for _, m := range modes {
		names = append(names, m.name)
	}
	return names
}

func findMode(name string) *mode {
	i := slices.IndexFunc(modes, func(m mode) bool { return m.name == name })
	if i < 0 {
		return nil
	}
	return &modes[i]
}

// appendReplaced keeps only the stored _id.
func appendReplaced(dst, stored, row []byte) ([]byte, error) {
	start, dst := bsoncore.ReserveLength(dst)
	dst = append(bsoncore.AppendValueElement(dst, "_id", valueAt(stored, idPath)), afterID(row)...)
	return bsoncore.UpdateLength(dst, start, int32(len(dst))-start), nil
}
