package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"mongo-sink/internal/mongotest"
)

//go:embed load.py
var recipe []byte

// wrapper stands in for mongo-sink on the tasks' PATH. The first sink to start is the
// victim: it leaves its process id, marks its rows, and goes slowly enough to be caught.
const wrapper = `#!/bin/sh
here=${0%/*}
if mkdir "$here/victim" 2>/dev/null; then
	echo $$ >"$here/victim/pid"
	set -- --set victim=yes --rate 2000 "$@"
fi
exec "$here/real/mongo-sink" "$@"
`

// A job is one spark-submit of the recipe.
type job struct {
	cmd         *exec.Cmd
	exited      <-chan struct{}
	output, log bytes.Buffer
}

type summary struct{ Read, Inserted, Updated int }

func newJob(dir, uri string) (*job, error) {
	submit, err := mongotest.Tool("spark-submit")
	if err != nil {
		return nil, err
	}
	if _, err := mongotest.Build(filepath.Join(dir, "real")); err != nil {
		return nil, err
	}
	for name, content := range map[string][]byte{"load.py": recipe, "mongo-sink": []byte(wrapper), "users.json": input()} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o700); err != nil {
			return nil, err
		}
	}
	j := &job{cmd: exec.Command(submit,
		"--master", "local[2,3]", // two tasks at a time, and three tries for each
		"--conf", "spark.driver.host=127.0.0.1", "--conf", "spark.driver.bindAddress=127.0.0.1",
		"--conf", "spark.ui.enabled=false", "--conf", "spark.log.level=WARN", "--conf", "spark.local.dir="+dir,
		"load.py", "json", "users.json", "id", strconv.Itoa(partitions),
		"-d", database, "-c", collection, "--columns", "id:long",
	)}
	// Spark's own folder comes before the user's PATH, for the Python and Java installed with it.
	path := strings.Join([]string{dir, filepath.Dir(submit), os.Getenv("PATH")}, string(os.PathListSeparator))
	j.cmd.Env = append(mongotest.Environ(), "PATH="+path, "MONGO_SINK_URI="+uri, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost")
	j.cmd.Dir, j.cmd.Stdout, j.cmd.Stderr = dir, &j.output, &j.log
	return j, nil
}

// killVictim sends SIGKILL to the victim as soon as some of its rows are stored.
func (j *job) killVictim(ctx context.Context, users *mongo.Collection) error {
	for {
		select {
		case <-j.exited:
			return j.failure("ended before a sink could be killed")
		case <-time.After(200 * time.Millisecond):
		}
		err := users.FindOne(ctx, bson.M{"victim": "yes"}).Err()
		if err == nil {
			break
		}
		if !errors.Is(err, mongo.ErrNoDocuments) {
			return err
		}
	}
	text, err := os.ReadFile(filepath.Join(j.cmd.Dir, "victim", "pid"))
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return err
	}
	victim, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	fmt.Println("Killing one task's mongo-sink in the middle of its load.")
	return victim.Kill()
}

// wait returns the sum that the recipe printed.
func (j *job) wait(ctx context.Context) (total summary, err error) {
	select {
	case <-j.exited:
	case <-ctx.Done():
		return total, fmt.Errorf("waiting for Spark: %w", ctx.Err())
	}
	if !j.cmd.ProcessState.Success() {
		return total, j.failure("failed")
	}
	if !strings.Contains(j.log.String(), "mongo-sink ended with -9") {
		return total, j.failure("did not report the killed task")
	}
	fmt.Print("Sum of the summaries: ", &j.output)
	err = json.Unmarshal(j.output.Bytes(), &total)
	return total, err
}

func (j *job) failure(what string) error {
	return fmt.Errorf("spark-submit %s:\n%s%s", what, &j.log, &j.output)
}
