package sink

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"mongo-sink/internal/mongotest"
)

// server is a standalone with logins, so that tests can take rights away.
var server *mongotest.Cluster

const (
	testDB       = "sink"
	quickUser    = "quick" // has readWrite, and a login that costs little
	blindUser    = "blind" // may write, but not read
	testPassword = "test-secret"
)

func TestMain(m *testing.M) {
	// Seeded and quick; the same flags on the command line search further.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "30")
	var err error
	if server, err = mongotest.Start(mongotest.Config{Auth: true}); err == nil {
		err = addUsers()
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	if server != nil {
		server.Stop()
	}
	os.Exit(code)
}

func addUsers() error {
	db := server.Client().Database(testDB)
	err := db.RunCommand(context.Background(), parse(`{"createRole": "writer", "roles": [], "privileges": [{
		"resource": {"db": "sink", "collection": ""}, "actions": ["insert", "update", "remove", "listCollections", "listIndexes"]}]}`)).Err()
	for user, role := range map[string]string{quickUser: "readWrite", blindUser: "writer"} {
		command := fmt.Sprintf(`{"createUser": %q, "pwd": %q, "roles": [%q], "mechanisms": ["SCRAM-SHA-1"]}`, user, testPassword, role)
		err = errors.Join(err, db.RunCommand(context.Background(), parse(command)).Err())
	}
	return err
}

// failer is what *testing.T and *rapid.T share.
type failer interface {
	Helper()
	Fatal(args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(extendedJSON string) bson.Raw {
	var doc bson.Raw
	if err := bson.UnmarshalExtJSON([]byte(extendedJSON), false, &doc); err != nil {
		panic(fmt.Sprintf("%s: %v", extendedJSON, err))
	}
	return doc
}

func parseAll(texts ...string) []bson.Raw {
	var docs []bson.Raw
	for _, text := range texts {
		docs = append(docs, parse(text))
	}
	return docs
}

var collections atomic.Int64

// newCollection makes one with the given options of `create`, and indexes.
func newCollection(t failer, options string, indexes ...string) *mongo.Collection {
	t.Helper()
	db, name := server.Client().Database(testDB), fmt.Sprint("c", collections.Add(1))
	if options != "" {
		options = "," + options
	}
	must(t, db.RunCommand(context.Background(), parse(fmt.Sprintf(`{"create": %q %s}`, name, options))).Err())
	for _, index := range indexes {
		must(t, db.RunCommand(context.Background(), parse(fmt.Sprintf(`{"createIndexes": %q, "indexes": [%s]}`, name, index))).Err())
	}
	return db.Collection(name)
}

func configFor(c *mongo.Collection, rules Rules) Config {
	return Config{
		Server: Server{URI: server.URI(), Database: testDB}, Collection: c.Name(), Rules: rules,
		Index: "auto", Workers: 2, BatchSize: 100, RetryFor: time.Minute, Run: NewRun(), Notify: func(string) {},
	}
}

// store loads docs, with as many batches in flight as the command has.
func store(cfg Config, docs []bson.Raw) ([]Row, error) {
	s, err := Open(context.Background(), cfg)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	var rows []Row
	var inFlight []*Batch
	collect := func(keep int) {
		for ; len(inFlight) > keep; inFlight = inFlight[1:] {
			inFlight[0].Wait()
			rows = append(rows, inFlight[0].Rows...)
		}
	}
	for next := 0; next < len(docs); {
		b, first := s.NewBatch(), next == 0
		for b.Reset(int64(next), false); next < len(docs) && !b.Full(); next++ {
			b.Add(docs[next])
		}
		if first {
			if err := s.Begin(context.Background(), b); err != nil {
				return nil, err
			}
		}
		s.Submit(b, next == len(docs))
		inFlight = append(inFlight, b)
		collect(InFlight - 1)
	}
	collect(0)
	return rows, s.Err()
}

func readAll(t failer, c *mongo.Collection) []bson.Raw {
	t.Helper()
	cursor, err := c.Find(context.Background(), bson.D{})
	must(t, err)
	var docs []bson.Raw
	must(t, cursor.All(context.Background(), &docs))
	return docs
}
