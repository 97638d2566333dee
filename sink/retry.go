package sink

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.mongodb.org/mongo-driver/v2/bson"
)

// retry calls attempt until it succeeds, fails for good, or retryFor has
// passed. Each attempt has a deadline, so a server that hangs is a passing
// fault like any other. The end of ctx ends the attempt and the retries.
func (c *connection) retry(ctx context.Context, attempt func(context.Context) error) error {
	return c.retryUntil(ctx, ctx, attempt)
}

// retryUntil is retry, but the end of stop only prevents further attempts.
func (c *connection) retryUntil(ctx, stop context.Context, attempt func(context.Context) error) error {
	const leastPatience = 2 * time.Second
	deadline := time.Now().Add(c.retryFor)
	// A lost request is noticed with time to spare, and a slow one gets longer
	// at each try.
	patience := c.retryFor / 4
	if c.retryFor == 0 {
		patience = 2 * time.Minute
		deadline = deadline.Add(patience)
	}
	pauses := &backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 2 * time.Second}
	for ; ; patience = min(2*patience, c.retryFor) {
		limited, cancel := context.WithTimeout(ctx, max(leastPatience, min(patience, time.Until(deadline))))
		err := attempt(limited)
		cancel()
		if err == nil || !passing(err) || c.retryFor == 0 {
			return plain(err)
		}
		pause := pauses.NextBackOff()
		if time.Until(deadline) < pause {
			return fmt.Errorf("gave up after %v: %w", c.retryFor, plain(err))
		}
		select {
		case <-stop.Done():
			return context.Cause(stop)
		case <-time.After(pause):
			c.announce(err)
		}
	}
}

// announce counts a retry, and tells the user of at most one a minute.
func (c *connection) announce(cause error) {
	c.retries.Add(1)
	now, last := time.Now().Unix(), c.warned.Load()
	if now-last >= 60 && c.warned.CompareAndSwap(last, now) {
		c.notify(fmt.Sprintf("retrying for up to %v: %v", c.retryFor, plain(cause)))
	}
}

// patiently runs work whose length grows with the collection, such as a scan or
// an index build. It has no deadline, but is given up when the server has not
// answered for retryFor. After a passing fault it runs again.
func (c *connection) patiently(ctx context.Context, work func(context.Context) error) error {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for tick := time.Tick(time.Second); ; {
			select {
			case <-watched.Done():
				return
			case <-tick:
			}
			if err := c.retry(watched, func(ctx context.Context) error { return c.client.Ping(ctx, nil) }); err != nil {
				cancel(err)
			}
		}
	}()
	err := work(watched)
	if err != nil && passing(err) && watched.Err() == nil {
		c.announce(err)
		err = c.retry(watched, func(context.Context) error { return work(watched) })
	}
	if err != nil && watched.Err() != nil {
		return context.Cause(watched)
	}
	return plain(err)
}

// runningOperations counts this user's operations on the server that match.
// Where the server will not say, it counts none.
func (c *connection) runningOperations(ctx context.Context, match bson.D) (int, error) {
	cursor, err := c.client.Database("admin").Aggregate(ctx, []bson.D{
		{{Key: "$currentOp", Value: bson.D{{Key: "localOps", Value: true}}}},
		{{Key: "$match", Value: match}},
		{{Key: "$project", Value: bson.D{{Key: "opid", Value: 1}}}},
	})
	var found []bson.Raw
	if err == nil {
		err = cursor.All(ctx, &found)
	}
	if err != nil && passing(err) {
		return 0, err
	}
	return len(found), nil
}

// awaitQuiet returns once no running operation matches.
func (c *connection) awaitQuiet(ctx context.Context, match bson.D) error {
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second/2) {
		if n, err := c.runningOperations(ctx, match); n == 0 {
			return err
		}
		time.Sleep(pause)
	}
}

// commented matches the operations of commands that carry comment.
func commented(comment string) bson.D { return bson.D{{Key: "command.comment", Value: comment}} }
