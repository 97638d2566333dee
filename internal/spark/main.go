// Spark runs the recipe in load.py against two shards, kills one task's mongo-sink in the
// middle of its load, and checks what is stored after Spark's retry: go run ./internal/spark
//
// It needs a Unix shell. The first run installs 1.5 GB from conda-forge.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"mongo-sink/internal/mongotest"
)

const (
	database, collection = "shop", "users"
	rows                 = 200_000
	partitions           = 4
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "spark:", err)
		os.Exit(1)
	}
}

func run() error {
	scratch, err := mongotest.NewScratch()
	if err != nil {
		return err
	}
	defer scratch.Remove()
	cluster, err := mongotest.Start(mongotest.Config{Shards: 2})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	job, err := newJob(scratch.Dir, cluster.URI())
	if err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	if err := shard(ctx, cluster); err != nil {
		return err
	}
	if job.exited, err = scratch.Spawn(job.cmd); err != nil {
		return err
	}
	if err := job.killVictim(ctx, target(cluster.Client())); err != nil {
		return err
	}
	total, err := job.wait(ctx)
	if err != nil {
		return err
	}
	if total.Read != rows || total.Updated == 0 || total.Inserted+total.Updated != rows {
		return fmt.Errorf("the summaries do not add up to %d rows, some of them stored by the killed sink", rows)
	}
	fmt.Printf("The retried task replaced the %d rows that the killed sink had stored.\n", total.Updated)
	return verify(ctx, cluster)
}
