package sink

import (
	"iter"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// maxBranches bounds an $or, whose cost on the server grows faster than its length.
const maxBranches = 500

// keyFilters yields filters that between them match the keys of rows, and no
// others.
func keyFilters(b *Batch, rows []int32, key [][]string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		listed, groups := groupKeys(b, rows, key)
		var dst []byte
		var doc, array int32
		branches := 0
		for i, group := range groups {
			if branches == 0 {
				doc, dst = bsoncore.ReserveLength(make([]byte, 0, 32*len(rows)+64))
				array, dst = bsoncore.AppendArrayElementStart(dst, "$or")
			}
			dst = appendBranch(appendItemHeader(dst, bsoncore.TypeEmbeddedDocument, branches), b, group, key, listed)
			if branches++; branches < maxBranches && len(dst) < commandBytes && i < len(groups)-1 {
				continue
			}
			if !yield(closeDocument(closeDocument(dst, array), doc)) {
				return
			}
			branches = 0
		}
	}
}

// groupKeys sorts rows into groups that differ only in the part of the key
// that it returns, which is the one with the most values.
func groupKeys(b *Batch, rows []int32, key [][]string) (listed int, groups [][]int32) {
	if len(key) == 1 {
		return 0, [][]int32{rows}
	}
	most := 0
	for part, path := range key {
		seen := map[string]bool{}
		for _, row := range rows[:min(len(rows), 200)] {
			seen[string(valueAt(b.doc(row), path).Data)] = true
		}
		if len(seen) >= most {
			listed, most = part, len(seen)
		}
	}
	places := map[string]int{}
	var rest []byte
	for _, row := range rows {
		rest = appendKey(appendKey(rest[:0], b.doc(row), key[:listed]), b.doc(row), key[listed+1:])
		place, ok := places[string(rest)]
		if !ok {
			place, groups = len(groups), append(groups, nil)
			places[string(rest)] = place
		}
		groups[place] = append(groups[place], row)
	}
	return listed, groups
}

// appendBranch appends {a: {$eq: x}, listed: {$in: [...]}}. A key that $in
// would take for a pattern or an operator was never admitted.
func appendBranch(dst []byte, b *Batch, group []int32, key [][]string, listed int) []byte {
	start, dst := bsoncore.ReserveLength(dst)
	for part, path := range key {
		if part != listed || len(group) == 1 {
			dst = appendCondition(dst, dotted(path), "$eq", valueAt(b.doc(group[0]), path))
			continue
		}
		var condition, array int32
		condition, dst = bsoncore.AppendDocumentElementStart(dst, dotted(path))
		array, dst = bsoncore.AppendArrayElementStart(dst, "$in")
		for i, row := range group {
			v := valueAt(b.doc(row), path)
			dst = append(appendItemHeader(dst, v.Type, i), v.Data...)
		}
		dst = closeDocument(closeDocument(dst, array), condition)
	}
	return closeDocument(dst, start)
}

// appendKeyEquals appends the conditions that match doc's key.
func appendKeyEquals(dst, doc []byte, key [][]string) []byte {
	for _, path := range key {
		dst = appendCondition(dst, dotted(path), "$eq", valueAt(doc, path))
	}
	return dst
}

// appendNotNewer appends the condition that the stored value at path is not
// above doc's. It is a clause of its own, as path may be a part of the key.
func appendNotNewer(dst, doc []byte, path []string) []byte {
	if path == nil {
		return dst
	}
	array, dst := bsoncore.AppendArrayElementStart(dst, "$nor")
	clause, dst := bsoncore.AppendDocumentElementStart(dst, "0")
	dst = appendCondition(dst, dotted(path), "$gt", valueAt(doc, path))
	return closeDocument(closeDocument(dst, clause), array)
}
