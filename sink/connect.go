package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"

	"mongo-sink/internal/advice"
)

// firstContact bounds the first connection, name look-ups included.
const firstContact = 9 * time.Second

// Server says where the database is and how to log in.
type Server struct {
	URI      string
	Database string // "" for the URI's

	// Each of these, where set, wins over the URI.
	Username, Password, AuthDB string
	// AuthTarget makes Database the login's database where nothing names one.
	AuthTarget bool
	// DefaultAuthDB yields to the URI's authSource.
	DefaultAuthDB string
}

// connection is a database, and what commands to it need to know.
type connection struct {
	client       *mongo.Client
	db           *mongo.Database
	writeConcern bson.Raw
	loopback     bool // every address is one of this host
	mongos       bool
	replicated   bool // a replica set, or shards
	numbered     bool // write commands may carry a transaction number
	wireVersion  int

	retryFor time.Duration
	retries  atomic.Int64
	warned   atomic.Int64 // when a retry was last announced, in Unix seconds
	notify   func(string)
}

// Wire versions that bring something we use.
const (
	wire60 = 17
	wire80 = 25
)

func connect(ctx context.Context, server Server, retryFor time.Duration, notify func(string)) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, firstContact)
	defer cancel()
	uri, opts, err := parseURI(ctx, server.URI)
	if err != nil {
		return nil, err
	}
	for name := range uri.UnknownOptions {
		notify(fmt.Sprintf("the URI's option %s is not known, and has no effect", advice.Quote(name)))
	}
	database := cmp.Or(server.Database, uri.Database)
	if err := checkDatabaseName(database); err != nil {
		return nil, err
	}
	if uri.WNumberSet && uri.WNumber == 0 {
		return nil, advice.Usagef("the URI sets w=0, under which no write is confirmed")
	}
	c := &connection{retryFor: retryFor, notify: notify}
	if err := server.setLogin(opts, uri, database); err != nil {
		return nil, err
	}
	// Look-ups must see our own writes, whatever the URI prefers for reading.
	opts.SetReadPreference(readpref.Primary()).SetReadConcern(&readconcern.ReadConcern{})
	opts.SetAppName(cmp.Or(uri.AppName, "mongo-sink"))
	if c.client, err = mongo.Connect(opts); err != nil {
		return nil, uriError(err, server.URI)
	}
	c.db = c.client.Database(database)
	c.loopback = !slices.ContainsFunc(opts.Hosts, func(address string) bool { return !isLoopback(address) })
	if err := c.greet(ctx); err != nil {
		_ = c.client.Disconnect(ctx)
		return nil, contactError(err, opts)
	}
	c.numbered = c.replicated && (!uri.RetryWritesSet || uri.RetryWrites)
	c.writeConcern, err = bson.Marshal(writeConcern(uri, c.replicated))
	return c, err
}

func isLoopback(address string) bool {
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	return address == "localhost" || strings.HasSuffix(address, ".sock") || net.ParseIP(address).IsLoopback()
}

// parseURI gives up with ctx, which the driver's SRV look-up does not take.
func parseURI(ctx context.Context, text string) (*connstring.ConnString, *options.ClientOptions, error) {
	var uri *connstring.ConnString
	var opts *options.ClientOptions
	done := make(chan error, 1)
	go func() {
		var err error
		if uri, err = connstring.Parse(text); err == nil {
			opts = options.Client().ApplyURI(text)
		}
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, nil, uriError(err, text)
		}
		return uri, opts, nil
	case <-ctx.Done():
		return nil, nil, fmt.Errorf("cannot look up the URI's host: %w", context.Cause(ctx))
	}
}

// uriError explains the driver's refusal of uri. The driver says little, since
// in a malformed URI the password may have been taken for any other part.
func uriError(err error, uri string) error {
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return advice.Usagef("the URI names a file that cannot be read: %w", file)
	}
	address, query, _ := strings.Cut(uri, "?")
	if rest, srv := strings.CutPrefix(address, "mongodb+srv://"); srv && errors.Is(err, connstring.ErrInvalidConnString) {
		if plainURI, err := connstring.Parse("mongodb://" + rest); err == nil {
			return fmt.Errorf("cannot look up the SRV records of %s", strings.Join(plainURI.Hosts, ","))
		}
	}
	for option := range strings.SplitSeq(query, "&") {
		// Only the name of an option that the driver knows is surely no secret.
		name, _, valued := strings.Cut(option, "=")
		_, nameErr := url.QueryUnescape(option)
		if _, optionErr := connstring.Parse("mongodb://host/?" + option); optionErr != nil && valued && nameErr == nil && !strings.HasPrefix(name, "srv") {
			return advice.Usagef("the URI's option %s has a value that is not valid", advice.Quote(name))
		}
	}
	reason := strings.NewReplacer("error parsing uri: ", "", "error validating uri: ", "").Replace(err.Error())
	return advice.Hint(advice.Usagef("the URI is not valid: %s", reason),
		"the form is mongodb://USER:PASSWORD@HOST:PORT/DB?OPTIONS, with any of @ : / ? %% in the password %%-escaped; --password-file needs no escapes")
}

func checkDatabaseName(name string) error {
	if name == "" {
		return advice.Hint(advice.Usagef("no database is named"), "give --db NAME")
	}
	if strings.ContainsAny(name, "/\\. \"$\x00") || len(name) > 63 {
		return advice.Usagef("%s is not a valid database name", advice.Quote(name))
	}
	return nil
}

func writeConcern(uri *connstring.ConnString, replicated bool) bson.D {
	concern := bson.D{{Key: "w", Value: cmp.Or(uri.WString, "majority")}}
	journal, journalSet := uri.J, uri.JSet
	switch {
	case uri.WNumberSet:
		concern[0].Value = uri.WNumber
	case !replicated && concern[0].Value == "majority":
		// This is what a majority of one means. Asked for "majority", a
		// standalone 8.0 answers before its journal is written, and a crash
		// then loses acknowledged rows.
		concern[0].Value = 1
		journal, journalSet = journal || !journalSet, true
	}
	if journalSet {
		concern = append(concern, bson.E{Key: "j", Value: journal})
	}
	return concern
}

func (s Server) setLogin(opts *options.ClientOptions, uri *connstring.ConnString, database string) error {
	var login options.Credential
	if opts.Auth != nil {
		login = *opts.Auth
	}
	login.Username = cmp.Or(s.Username, login.Username)
	if login.Username == "" && login.AuthMechanism == "" {
		return nil
	}
	if s.Password != "" {
		login.Password, login.PasswordSet = s.Password, true
	}
	if login.Password == "" && login.AuthMechanism == "" {
		return advice.Hint(advice.Usagef("user %s has no password", advice.Quote(login.Username)),
			"give --password-file FILE, or set MONGO_SINK_PASSWORD")
	}
	if !uri.AuthSourceSet && login.AuthSource != "$external" {
		login.AuthSource = cmp.Or(s.DefaultAuthDB, uri.Database, "admin")
		if s.AuthTarget && s.DefaultAuthDB == "" {
			login.AuthSource = database
		}
	}
	login.AuthSource = cmp.Or(s.AuthDB, login.AuthSource, uri.AuthSource)
	opts.SetAuth(login)
	return nil
}

// greet makes the first connection, logs in, and learns what the server is.
func (c *connection) greet(ctx context.Context) error {
	var hello struct {
		Msg            string `bson:"msg"`
		SetName        string `bson:"setName"`
		MaxWireVersion int    `bson:"maxWireVersion"`
	}
	err := c.client.Database("admin").RunCommand(ctx, bson.D{{Key: "isMaster", Value: 1}}).Decode(&hello)
	c.mongos, c.wireVersion = hello.Msg == "isdbgrid", hello.MaxWireVersion
	c.replicated = c.mongos || hello.SetName != ""
	return err
}

// contactError says in one line why the first connection failed.
func contactError(err error, opts *options.ClientOptions) error {
	hosts := strings.Join(opts.Hosts, ",")
	if hasCode(err, codeAuthenticationFailed) && opts.Auth != nil {
		return fmt.Errorf("%s refused the login of user %s against database %s: check the password and --auth-db",
			hosts, advice.Quote(opts.Auth.Username), advice.Quote(opts.Auth.AuthSource))
	}
	return fmt.Errorf("cannot connect to %s: %w", hosts, plain(err))
}

// plainError is an error under a shorter text.
type plainError struct {
	error
	text string
}

func (e plainError) Error() string { return e.text }
func (e plainError) Unwrap() error { return e.error }

// plain replaces the driver's account of its own state with the cause.
func plain(err error) error {
	if selection, ok := errors.AsType[topology.ServerSelectionError](err); ok {
		var causes []string
		for _, server := range selection.Desc.Servers {
			if server.LastError != nil {
				causes = append(causes, plain(server.LastError).Error())
			}
		}
		slices.Sort(causes)
		if causes = slices.Compact(causes); len(causes) == 0 {
			causes = []string{"no primary answered in time"}
		}
		return plainError{err, strings.Join(causes, "; ")}
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && !op.Timeout() {
		return plainError{err, op.Err.Error()}
	}
	if command, ok := errors.AsType[mongo.CommandError](err); ok && command.Code != 0 {
		// A refusal goes on to quote the command, rows and all.
		text, _, _ := strings.Cut(command.Message, " to execute command")
		return plainError{err, fmt.Sprintf("%s (code %d)", clip(text, 400), command.Code)}
	}
	if mongo.IsTimeout(err) {
		return plainError{err, "the server did not answer in time"}
	}
	return err
}
