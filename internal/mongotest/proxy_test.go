package mongotest

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

func wantCut(t *testing.T, err error) {
	t.Helper()
	if !mongo.IsNetworkError(err) {
		t.Fatalf("got %v, want a network error", err)
	}
}

func TestProxy(t *testing.T) {
	t.Parallel()
	c := start(t, Config{Auth: true})
	run := func(name string, test func(*testing.T, *Proxy, *mongo.Client)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, err := NewProxy(c.Addrs()[0])
			check(t, err)
			t.Cleanup(p.Close)
			test(t, p, dial(t, c.uri([]string{p.Addr()}, true)))
		})
	}

	run("dropped reply", func(t *testing.T, p *Proxy, client *mongo.Client) {
		dropped := p.DropReply("insert", 1)
		check(t, insert(t, client))
		wantStored(t, client, 1)
		wantCut(t, insert(t, client))
		<-dropped
		wantStored(t, c.Client(), 2)
		check(t, insert(t, client))
	})

	run("held request", func(t *testing.T, p *Proxy, client *mongo.Client) {
		held, release := p.HoldRequest("insert", 0)
		wantCut(t, insert(t, client))
		<-held
		check(t, insert(t, client))
		wantStored(t, c.Client(), 1)
		release()
		wantStored(t, c.Client(), 2)
	})

	run("hold cancelled", func(t *testing.T, p *Proxy, client *mongo.Client) {
		_, release := p.HoldRequest("insert", 0)
		release()
		check(t, insert(t, client))
		wantStored(t, c.Client(), 1)
	})

	run("closed while holding", func(t *testing.T, p *Proxy, client *mongo.Client) {
		_, release := p.HoldRequest("insert", 0)
		wantCut(t, insert(t, client))
		p.Close()
		release()
		wantStored(t, c.Client(), 0)
	})

	run("latency", func(t *testing.T, p *Proxy, client *mongo.Client) {
		large := bson.M{"text": string(make([]byte, 8<<20))}
		p.SetLatency(10 * time.Millisecond)
		_, err := client.Database("test").Collection(t.Name()).InsertOne(t.Context(), large)
		check(t, err)

		p.SetLatency(time.Second)
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if err := client.Ping(ctx, nil); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v, want the deadline to pass", err)
		}
	})
}
