package sink

import (
	"context"
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"mongo-sink/internal/advice"
)

// checkKeyKinds stops a load whose keys can match nothing that is stored, such
// as "42" against 42, and would so double the collection.
func (s *Sink) checkKeyKinds(ctx context.Context, first *Batch) error {
	if !s.target.exists || s.target.unreadable || s.staging || s.cfg.Resumed {
		return nil
	}
	for _, path := range s.cfg.key() {
		sample, types := keyTypes(first, path)
		if types == nil {
			return nil
		}
		alike, err := s.findKey(ctx, path, bson.E{Key: "$type", Value: types})
		if err != nil {
			return err
		}
		if alike.Type != 0 {
			continue
		}
		other, err := s.findKey(ctx, path, bson.E{Key: "$ne", Value: nil})
		if err != nil {
			return err
		}
		// Another sink may have stored its first rows between the two queries.
		if !isNull(other) && !slices.Contains(types, typeNumber(other.Type)) {
			return advice.Hint(
				advice.Usagef("key %s is %s in the input (%s) but %s in the collection (%s), so no row would match",
					dotted(path), kindName(sample), show(sample), kindName(other), show(other)),
				"give the column the stored type, as in --columns '%s:%s'", dotted(path), columnType(other))
		}
	}
	return nil
}

// keyTypes returns one of b's values at path, and every type that any of them
// could equal.
func keyTypes(b *Batch, path []string) (sample bsoncore.Value, types []int32) {
	for i, row := range b.Rows {
		if row.Outcome != Unsent {
			continue
		}
		if v := valueAt(b.doc(int32(i)), path); !slices.Contains(types, typeNumber(v.Type)) {
			sample = v
			for _, t := range kinds[rank[v.Type]].types {
				types = append(types, typeNumber(t))
			}
		}
	}
	return sample, types
}

// typeNumber is t as $type spells it, where MinKey is -1.
func typeNumber(t bsoncore.Type) int32 { return int32(int8(t)) }

// findKey returns the value at path of a document that meets condition and
// that the load will not clear, or the zero Value.
func (s *Sink) findKey(ctx context.Context, path []string, condition bson.E) (v bsoncore.Value, err error) {
	filter := bson.D{{Key: dotted(path), Value: bson.D{condition}}}
	if s.cfg.DeleteFirst != nil {
		filter = append(filter, bson.E{Key: "$nor", Value: []bson.Raw{s.cfg.DeleteFirst}})
	}
	err = s.patiently(ctx, func(ctx context.Context) error {
		doc, err := s.db.Collection(s.target.name).FindOne(ctx, filter, options.FindOne().SetProjection(bson.D{{Key: path[0], Value: 1}})).Raw()
		if errors.Is(err, mongo.ErrNoDocuments) {
			return nil
		}
		if err == nil {
			if v = valueAt(doc, path); v.Type == 0 { // it matched inside an array
				v = valueAt(doc, path[:1])
			}
		}
		return err
	})
	return v, err
}

func columnType(v bsoncore.Value) string {
	switch v.Type {
	case bsoncore.TypeString:
		return "string"
	case bsoncore.TypeInt32:
		return "int"
	case bsoncore.TypeInt64:
		return "long"
	case bsoncore.TypeDouble:
		return "double"
	case bsoncore.TypeDecimal128:
		return "decimal"
	case bsoncore.TypeObjectID:
		return "objectid"
	case bsoncore.TypeDateTime:
		return "date"
	}
	return "TYPE"
}
