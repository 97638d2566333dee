package main

import (
	"context"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"mongo-sink/internal/mongotest"
)

// user is one row of the input, and also its stored document as relaxed Extended JSON.
// The names are in the order into which Spark sorts them.
func user(id int64) string {
	return fmt.Sprintf(`{"id":%d,"name":"用户 %d","tags":["t%d","t%d"]}`, id, id, id%7, id%11)
}

func input() []byte {
	var text []byte
	for id := range int64(rows) {
		text = fmt.Appendln(text, user(id))
	}
	return text
}

func target(client *mongo.Client) *mongo.Collection {
	return client.Database(database).Collection(collection)
}

func shard(ctx context.Context, cluster *mongotest.Cluster) error {
	for _, command := range []bson.D{
		{{Key: "enableSharding", Value: database}},
		{{Key: "shardCollection", Value: database + "." + collection}, {Key: "key", Value: bson.M{"id": "hashed"}}},
	} {
		if err := cluster.Client().Database("admin").RunCommand(ctx, command).Err(); err != nil {
			return err
		}
	}
	return nil
}

// verify checks that the documents are exactly the input's rows, and that each shard has some.
func verify(ctx context.Context, cluster *mongotest.Cluster) error {
	documents, err := target(cluster.Client()).Find(ctx, bson.D{}, options.Find().SetSort(bson.M{"id": 1}).SetProjection(bson.M{"_id": 0}))
	if err != nil {
		return err
	}
	defer documents.Close(ctx)
	var id int64
	for ; documents.Next(ctx); id++ {
		text, err := bson.MarshalExtJSON(documents.Current, false, false)
		if err != nil {
			return err
		}
		if string(text) != user(id) {
			return fmt.Errorf("found %s in place of %s", text, user(id))
		}
	}
	if err := documents.Err(); err != nil {
		return err
	}
	if id != rows {
		return fmt.Errorf("%d documents are stored, want %d", id, rows)
	}
	for i, node := range cluster.Nodes() {
		count, err := target(node.Client()).CountDocuments(ctx, bson.D{})
		if err != nil {
			return err
		}
		if count == 0 {
			return fmt.Errorf("%s holds no documents", cluster.ShardNames()[i])
		}
		fmt.Printf("%s holds %d documents.\n", cluster.ShardNames()[i], count)
	}
	fmt.Printf("Each of the %d rows is stored once, as it came.\n", rows)
	return nil
}
