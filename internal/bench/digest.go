package main

import (
	"context"

	"github.com/cespare/xxhash/v2"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// A digest is equal for equal sets of documents, in any order. Names, their order, types
// and values all count, and so does each copy of a document.
type digest struct {
	ownID bool // the input gave the _id; a generated one is left out
	sum   uint64
}

// add takes a stored document, in which the server has put _id first.
func (d *digest) add(document bson.Raw) {
	fields := document[4:]
	if !d.ownID {
		_, fields, _ = bsoncore.ReadElement(fields)
	}
	d.sum += xxhash.Sum64(fields)
}

// scan shows visit each stored document, which is valid only during the call.
func scan(ctx context.Context, target *mongo.Collection, visit func(bson.Raw)) error {
	documents, err := target.Find(ctx, bson.D{})
	if err != nil {
		return err
	}
	defer documents.Close(ctx)
	for documents.Next(ctx) {
		visit(documents.Current)
	}
	return documents.Err()
}
