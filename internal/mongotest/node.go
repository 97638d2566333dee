package mongotest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// Node is one server process. Its methods may be called from any goroutine,
// but Kill, Restart, Pause and Resume only one at a time.
type Node struct {
	cluster *Cluster
	addr    string
	claim   io.Closer // keeps the port ours while the process is down
	dir     string
	command []string
	process *os.Process
	exited  <-chan struct{}
	client  *mongo.Client
}

// Addr returns the node's host:port.
func (n *Node) Addr() string { return n.addr }

// Client returns root's direct connection to this node. It stays valid across Restart.
func (n *Node) Client() *mongo.Client { return n.client }

// Kill ends the process as kill -9 does, and waits until it is gone.
//
// A standalone MongoDB 8.0 acknowledges w:"majority", with or without j:true, before its
// journal is written, so Kill can lose such writes. It never loses {w: 1, j: true}.
func (n *Node) Kill() {
	if n.process != nil {
		_ = n.process.Kill()
		<-n.exited
	}
}

// Restart kills the process if it is running, starts it on the same port and data,
// and waits until it answers. A replica set may still have to elect a primary.
func (n *Node) Restart() error {
	n.Kill()
	if err := n.start(); err != nil {
		return err
	}
	return poll("an answer from "+n.addr, func(ctx context.Context) error { return n.client.Ping(ctx, nil) })
}

// Pause freezes the process: connections stay open and nothing is answered.
func (n *Node) Pause() { setPaused(n.process, true) }

// Resume undoes Pause.
func (n *Node) Resume() { setPaused(n.process, false) }

// FailCommand sets the server's failCommand fail point. The mode is "alwaysOn" or a
// document such as {times: 2}; data holds failCommands and what to do to them.
func (n *Node) FailCommand(mode any, data bson.D) (off func(), err error) {
	configure := func(settings ...bson.E) error {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		return admin(ctx, n.client, append(bson.D{{Key: "configureFailPoint", Value: "failCommand"}}, settings...)).Err()
	}
	off = func() { _ = configure(bson.E{Key: "mode", Value: "off"}) }
	return off, configure(bson.E{Key: "mode", Value: mode}, bson.E{Key: "data", Value: data})
}

// start runs the process and waits until it listens.
func (n *Node) start() error {
	log, err := os.Create(filepath.Join(n.dir, "server.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(n.command[0], n.command[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	if n.exited, err = n.cluster.scratch.Spawn(cmd); err != nil {
		return err
	}
	n.process = cmd.Process
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		select {
		case <-n.exited:
			return fmt.Errorf("%s ended at start-up (%s):\n%s", cmd.Path, cmd.ProcessState, tail(log.Name()))
		case <-time.After(pollInterval):
		}
		if conn, err := net.Dial("tcp", n.addr); err == nil {
			return conn.Close()
		}
	}
	return fmt.Errorf("%s did not listen within %s:\n%s", cmd.Path, patience, tail(log.Name()))
}

func isPrimary(ctx context.Context, client *mongo.Client) (bool, error) {
	var hello struct {
		Primary bool `bson:"isWritablePrimary"`
	}
	err := admin(ctx, client, bson.D{{Key: "hello", Value: 1}}).Decode(&hello)
	return hello.Primary, err
}

func tail(path string) []byte {
	text, _ := os.ReadFile(path)
	return text[max(0, len(text)-4000):]
}

// claimPort finds a free loopback port below the range that systems give to outgoing
// connections. Holding the UDP port of the same number keeps other processes that use
// this package away from it, until the claim is closed or this process ends.
func claimPort() (addr string, claim io.Closer, err error) {
	for range 100 {
		addr = fmt.Sprintf("127.0.0.1:%d", 10000+rand.IntN(17000))
		if claim, err = net.ListenPacket("udp", addr); err != nil {
			continue
		}
		var probe net.Listener
		if probe, err = net.Listen("tcp", addr); err == nil {
			return addr, claim, probe.Close()
		}
		err = errors.Join(err, claim.Close())
	}
	return "", nil, fmt.Errorf("no free port: %w", err)
}
