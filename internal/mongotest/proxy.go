package mongotest

import (
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Proxy stands between clients and one server, and delays or loses whole messages.
// It cannot see the commands on a connection that uses TLS or compression. To keep a
// driver from going round it to a replica set, connect with directConnection=true.
type Proxy struct {
	target   string
	listener net.Listener
	closed   context.Context
	cancel   context.CancelFunc
	links    sync.WaitGroup
	oneWay   atomic.Int64 // a time.Duration

	mu    sync.Mutex
	traps []*trap
}

// A trap catches one command, whose reply then never reaches the client.
type trap struct {
	command  string
	skip     int
	held     chan struct{} // nil unless the request is kept back too
	released chan struct{}
	answered chan struct{}
}

// NewProxy listens on a free loopback port and forwards to target, a host:port.
func NewProxy(target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{target: target, listener: listener}
	p.closed, p.cancel = context.WithCancel(context.Background())
	p.links.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.links.Go(func() { p.link(client) })
		}
	})
	return p, nil
}

// Addr returns the proxy's host:port.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Close cuts every connection and stops listening. A request still held is lost.
func (p *Proxy) Close() {
	p.cancel()
	_ = p.listener.Close()
	p.links.Wait()
}

// SetLatency delays each later message by half of roundTrip. Messages wait side by side,
// as they do on a long wire, so throughput is not capped.
func (p *Proxy) SetLatency(roundTrip time.Duration) { p.oneWay.Store(int64(roundTrip / 2)) }

// DropReply lets skip commands of that name pass. It forwards the next, waits for the
// reply and cuts the client's connection instead. The channel closes when it has done so.
func (p *Proxy) DropReply(command string, skip int) <-chan struct{} {
	t := &trap{command: command, skip: skip, answered: make(chan struct{})}
	p.arm(t)
	return t.answered
}

// HoldRequest lets skip commands of that name pass. It keeps the next one back, cuts the
// client's connection and closes held. Calling release delivers the request on its own
// server connection and waits for the reply; before then, it only cancels the hold.
func (p *Proxy) HoldRequest(command string, skip int) (held <-chan struct{}, release func()) {
	t := &trap{
		command: command, skip: skip,
		held: make(chan struct{}), released: make(chan struct{}), answered: make(chan struct{}),
	}
	p.arm(t)
	return t.held, sync.OnceFunc(func() {
		close(t.released)
		if !p.disarm(t) {
			<-t.answered
		}
	})
}

func (p *Proxy) arm(t *trap) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traps = append(p.traps, t)
}

// disarm reports whether t had yet to catch anything.
func (p *Proxy) disarm(t *trap) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.traps, t)
	if i >= 0 {
		p.traps = slices.Delete(p.traps, i, i+1)
	}
	return i >= 0
}

// spring counts a command against every trap for it, and takes out the first that is due.
func (p *Proxy) spring(command string) (due *trap) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range p.traps {
		if t.command == command {
			if t.skip--; t.skip < 0 && due == nil {
				due = t
			}
		}
	}
	p.traps = slices.DeleteFunc(p.traps, func(t *trap) bool { return t == due })
	return due
}

// link serves one client. A driver has one command in flight on a connection, so the
// first reply after a trapped request is the one to lose.
func (p *Proxy) link(client net.Conn) {
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		_ = client.Close()
		return
	}
	cut := func() { _, _ = client.Close(), server.Close() }
	defer context.AfterFunc(p.closed, cut)()

	var caught atomic.Pointer[trap]
	var replies sync.WaitGroup
	replies.Go(func() {
		defer cut()
		p.relay(server, func(reply []byte) bool { return caught.Load() == nil && send(client, reply) })
	})
	p.relay(client, func(request []byte) bool {
		t := p.spring(commandName(request))
		caught.Store(t)
		if t != nil && t.held != nil {
			_ = client.Close()
			close(t.held)
			select {
			case <-t.released:
			case <-p.closed.Done():
				return false
			}
		}
		return send(server, request) && t == nil
	})
	t := caught.Load()
	if t == nil {
		cut()
	}
	replies.Wait()
	if t != nil {
		close(t.answered)
	}
}

// relay hands each message from conn to deliver once its delay has passed, until conn
// ends or deliver returns false. Its reader ends when the caller closes conn.
func (p *Proxy) relay(conn net.Conn, deliver func(message []byte) bool) {
	type delayed struct {
		message []byte
		due     time.Time
	}
	queue, done := make(chan delayed, 64), make(chan struct{})
	defer close(done)
	go func() {
		defer close(queue)
		for {
			message, err := readMessage(conn)
			if err != nil {
				return
			}
			select {
			case queue <- delayed{message, time.Now().Add(time.Duration(p.oneWay.Load()))}:
			case <-done:
				return
			}
		}
	}()
	for next := range queue {
		time.Sleep(time.Until(next.due))
		if !deliver(next.message) {
			return
		}
	}
}

func send(conn net.Conn, message []byte) bool {
	_, err := conn.Write(message)
	return err == nil
}
