// Demo starts a throwaway MongoDB, pipes the example through the real command, and shows
// the summary and a stored document. Run it from the repository: go run ./internal/demo
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"mongo-sink/internal/mongotest"
)

const (
	jobFile  = "testdata/tag_data.job.json"
	dataFile = "testdata/tag_data.csv"
	// The example has two rows with this key.
	repeatedKey = "u8e81973e0becd7b0"
)

func main() {
	if err := run(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(out io.Writer) error {
	scratch, err := mongotest.NewScratch()
	if err != nil {
		return err
	}
	defer scratch.Remove()
	fmt.Fprintln(out, "Building mongo-sink and starting a throwaway MongoDB.")
	command, err := mongotest.Build(scratch.Dir)
	if err != nil {
		return err
	}
	server, err := mongotest.Start(mongotest.Config{})
	if err != nil {
		return err
	}
	defer server.Stop()
	if err := load(out, command, "mongodb://"+server.Addrs()[0]); err != nil {
		return err
	}
	return show(out, server)
}

func load(out io.Writer, command, uri string) error {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return fmt.Errorf("finding the repository: %w", err)
	}
	root := strings.TrimSpace(string(module))
	rows, err := os.Open(filepath.Join(root, dataFile))
	if err != nil {
		return err
	}
	defer rows.Close()

	cmd := exec.Command(command, "--uri", uri, "--job", jobFile)
	cmd.Dir, cmd.Env = root, mongotest.Environ()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = rows, out, out
	fmt.Fprintf(out, "\n$ mongo-sink %s < %s\n", strings.Join(cmd.Args[1:], " "), dataFile)
	return cmd.Run()
}

func show(out io.Writer, server *mongotest.Cluster) error {
	ctx := context.Background()
	collection := server.Client().Database("tag_per_data").Collection("tag_data")
	count, err := collection.CountDocuments(ctx, bson.D{})
	if err != nil {
		return err
	}
	document, err := collection.FindOne(ctx, bson.M{"unique_id": repeatedKey}).Raw()
	if err != nil {
		return err
	}
	text, err := bson.MarshalExtJSONIndent(document, false, false, "", "  ")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\nThe collection holds %d documents. This key came twice, and its last row won:\n%s\n", count, text)
	return nil
}
