package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"mongo-sink/convert"
	"mongo-sink/convert/column"
	"mongo-sink/internal/advice"
	"mongo-sink/internal/cmdline"
	"mongo-sink/internal/datax"
	"mongo-sink/internal/load"
	"mongo-sink/internal/report"
	"mongo-sink/sink"
)

// config is what the flags and the job file ask for.
type config struct {
	load.Config
	stats   string
	notices []string
}

// settings builds a config. A flag wins over the job file. The first error is
// kept, and later steps go on with zero values.
type settings struct {
	config
	flags  *cli.Context
	job    datax.Job
	getenv func(string) string
	err    error
}

// parseFlags returns a usage error, or a config that is valid as far as can be
// told without the input and the server. Its stats is right in both cases.
func parseFlags(args []string, getenv func(string) string) (config, error) {
	s := settings{getenv: getenv}
	if cmdline.Asks(args, "--stats=json") {
		s.stats = report.JSON
	}
	if s.flags, s.err = cmdline.Parse(args); s.err != nil {
		return s.config, s.err
	}
	for _, step := range []func(){s.readJob, s.readOutput, s.readInput, s.readColumns, s.readZone, s.readWriting, s.readClearing, s.readSafety, s.readTarget} {
		if step(); s.err != nil {
			break
		}
	}
	return s.config, s.err
}

func (s *settings) check(err error) { s.err = cmp.Or(s.err, err) }

func (s *settings) fail(format string, args ...any) { s.check(advice.Usagef(format, args...)) }

// parse reads the text of a flag, or else fallback. With neither, it returns
// the zero value.
func parse[T any](s *settings, name, fallback string, read func(string) (T, error)) (value T) {
	text := cmp.Or(s.flags.String(name), fallback)
	if text == "" {
		return value
	}
	value, err := read(text)
	if advice.IsUsage(err) {
		s.check(fmt.Errorf("--%s: %w", name, err))
	} else if err != nil {
		s.fail("--%s %s: %w", name, advice.Quote(text), err)
	}
	return value
}

// choice returns a flag's value, which must be one of words. The first is the default.
func (s *settings) choice(name string, words ...string) string {
	word := cmp.Or(s.flags.String(name), words[0])
	if !slices.Contains(words, word) {
		s.check(advice.Suggest(advice.Usagef("--%s %s is not one of %s", name, advice.Quote(word), strings.Join(words, ", ")), word, words))
	}
	return word
}

func (s *settings) number(name string, fallback, least, most int) int {
	return parse(s, name, strconv.Itoa(min(fallback, most)), func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("want a whole number from %d to %d", least, most)
		}
		return n, nil
	})
}

func (s *settings) duration(name, fallback string) time.Duration {
	return parse(s, name, fallback, func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(text)
		if err != nil || d < 0 {
			return 0, errors.New("want a time with a unit, such as 500ms, 30s or 2m")
		}
		return d, nil
	})
}

// exclusive refuses a command line that gives name with any of others.
func (s *settings) exclusive(name string, others ...string) {
	given := func(name string) bool { return s.flags.IsSet(name) && s.flags.Value(name) != false }
	for _, other := range others {
		if given(name) && given(other) {
			s.fail("--%s does not go with --%s", name, other)
		}
	}
}

func (s *settings) readFile(name string) []byte {
	text, err := os.ReadFile(s.flags.String(name))
	if err != nil {
		s.fail("cannot read the file that --%s names: %w", name, errors.Unwrap(err))
	}
	return text
}

func (s *settings) readJob() {
	if !s.flags.IsSet("job") {
		if s.flags.IsSet("param") {
			s.check(advice.Hint(advice.Usagef("-p fills a variable in a job file, but there is no --job"),
				"a password goes in --password-file FILE, or in MONGO_SINK_PASSWORD"))
		}
		return
	}
	job, err := datax.Parse(s.readFile("job"), s.flags.StringSlice("param"))
	if err != nil {
		s.check(fmt.Errorf("%s: %w", s.flags.String("job"), err))
		return
	}
	s.job, s.notices = *job, job.Notices
}

// enabled returns a switch's value if it is given, and otherwise the job's.
func (s *settings) enabled(name string, inJob bool) bool {
	if s.flags.IsSet(name) {
		return s.flags.Bool(name)
	}
	return inJob
}

func (s *settings) readOutput() {
	s.stats = s.choice("stats", report.Text, report.JSON, report.None)
	s.DryRun, s.Infer = s.enabled("dry-run", s.job.DryRun), s.flags.Bool("infer")
	s.Progress = s.stats != report.None
	s.exclusive("infer", "dry-run")
}

func (s *settings) readInput() {
	s.Files, s.Exec = s.flags.Args().Slice(), s.flags.String("exec")
	if s.Exec != "" && len(s.Files) > 0 {
		s.check(advice.Hint(advice.Usagef("--exec does not go with input files"), "put quotes around the whole command"))
	}
	for i, path := range s.Files {
		if strings.HasPrefix(path, "mongodb:") || strings.HasPrefix(path, "mongodb+srv:") {
			s.fail("a connection string goes after --uri")
		}
		if path == "-" && slices.Contains(s.Files[:i], path) {
			s.fail("standard input can be read only once")
		}
	}
	if s.Infer && len(s.Files) > 1 {
		s.fail("--infer reads one input")
	}
	o := &s.Convert
	o.Format = s.choice("format", convert.FormatNames()...)
	o.Header = s.choice("header", "auto", "yes", "no")
	o.Delimiter = parse(s, "delimiter", "", column.Unescape)
	o.RowDelimiter = parse(s, "row-delimiter", "", column.Unescape)
	o.Quote, o.Null, o.Encoding = s.flags.String("quote"), s.flags.StringSlice("null"), s.flags.String("encoding")
	o.SkipLines = s.number("skip-lines", 0, 0, 1<<31-1)
}

func (s *settings) readColumns() {
	o := &s.Convert
	if o.Columns = parse(s, "columns", "", column.ParseSpec); o.Columns == nil {
		o.Columns, o.ReaderColumns = s.job.Columns, s.job.ReaderColumns
	}
	o.Only, o.OmitNull = s.flags.Bool("only"), s.flags.Bool("omit-null")
	for _, text := range s.flags.StringSlice("set") {
		constant, err := column.ParseConstant(text)
		s.check(err)
		o.Set = append(o.Set, constant)
	}
	if s.flags.IsSet("decimal-mark") {
		o.Values.DecimalMark = s.choice("decimal-mark", ".", ",")[0]
	}
	o.Values.DatePatterns = s.job.DatePatterns
}

func (s *settings) readZone() {
	assumed := ""
	switch {
	case s.flags.IsSet("timezone") || s.job.Zone != "":
	case s.Convert.LocalTimes():
		assumed, s.AssumedZone = "Local", "this host's zone, "+time.Now().Format("MST -07:00")
	case s.job.IsDataX:
		assumed, s.AssumedZone = "GMT+8", "GMT+8, as DataX does"
	default:
		assumed, s.AssumedZone = "UTC", "UTC"
	}
	s.Convert.Values.Zone = parse(s, "timezone", cmp.Or(s.job.Zone, assumed), column.ParseZone)
	if s.err == nil {
		s.check(s.Convert.Check())
	}
}

func (s *settings) readWriting() {
	w := &s.Sink
	implied := cmp.Or(s.job.Mode, "insert")
	if w.Key = parse(s, "key", "", column.ParsePaths); w.Key != nil {
		implied = "replace"
	} else {
		w.Key = s.job.Key
	}
	w.Mode = cmp.Or(s.flags.String("mode"), implied)
	w.Newer = parse(s, "newer", "", column.ParsePath)
	s.check(w.Check())
	w.Index = s.choice("index", "auto", "build", "none")
	if s.flags.IsSet("workers") || s.job.Workers > 0 {
		w.Workers = s.number("workers", s.job.Workers, 1, 256)
	}
	w.BatchSize = s.number("batch-size", cmp.Or(s.job.BatchSize, sink.MaxBatchSize), 1, 1<<31-1)
	w.RetryFor = s.duration("retry-for", "2m")
	s.FlushInterval = s.duration("flush-interval", "1s")
	s.Rate = parse(s, "rate", s.job.Rate, load.ParseRate)
}

func (s *settings) readClearing() {
	s.exclusive("overwrite", "delete-first")
	w := &s.Sink
	w.Overwrite = s.enabled("overwrite", s.job.Overwrite && !s.flags.IsSet("delete-first"))
	if !w.Overwrite {
		w.DeleteFirst = parse(s, "delete-first", s.job.DeleteFirst, func(text string) ([]byte, error) {
			return convert.ParseDocument([]byte(text))
		})
	}
	clears := w.Overwrite || w.DeleteFirst != nil
	if clears && w.Mode == "delete" {
		s.fail("--mode delete does not go with --overwrite or --delete-first")
	}
	if w.DeleteFirst != nil && s.err == nil {
		constants, err := convert.Constants(&s.Convert)
		if s.check(err); err == nil {
			s.check(sink.CheckConstants(w.DeleteFirst, constants))
		}
	}
	if s.MinRows = parse(s, "min-rows", "", load.ParseAmount); s.MinRows != nil && s.MinRows.IsPercent() && !clears {
		s.fail("--min-rows %v is a share of the documents cleared, so it needs --overwrite or --delete-first", s.MinRows)
	}
}

func (s *settings) readSafety() {
	s.MaxErrors = parse(s, "max-errors", s.job.MaxErrors, load.ParseAmount)
	s.Rejects, s.Checkpoint = s.flags.String("rejects"), s.flags.String("checkpoint")
	if ext := strings.ToLower(filepath.Ext(s.Rejects)); s.Rejects == "-" || ext == ".gz" || ext == ".zst" {
		s.fail("--rejects needs the name of a file that is not compressed")
	}
	if s.Rejects != "" && slices.Contains([]string{filepath.Clean(s.Rejects), filepath.Clean(s.Rejects) + ".log"}, filepath.Clean(s.Checkpoint)) {
		s.fail("--checkpoint and --rejects need different files")
	}
}

func (s *settings) readTarget() {
	if s.DryRun || s.Infer {
		return
	}
	w := &s.Sink
	w.Database = cmp.Or(s.flags.String("db"), s.job.Database)
	w.Collection = cmp.Or(s.flags.String("collection"), s.job.Collection)
	if w.Collection == "" {
		s.check(advice.Hint(advice.Usagef("no collection is named"), "give -d DATABASE -c COLLECTION, or try --dry-run or --help"))
	}
	if strings.ContainsAny(w.Collection, "$\x00") || strings.HasPrefix(w.Collection, "system.") {
		s.fail("%s is not a valid collection name", advice.Quote(w.Collection))
	}

	fromEnv := s.getenv("MONGO_SINK_URI")
	chosen := cmp.Or(s.flags.String("uri"), fromEnv)
	switch {
	case chosen == "" && s.job.URI == "" && s.job.Datasource != "":
		s.check(advice.Hint(advice.Usagef("the job's datasource %s holds no address", advice.Quote(s.job.Datasource)), "give --uri"))
	case !s.flags.IsSet("uri") && fromEnv != "" && s.job.NamesOtherServers(fromEnv):
		s.check(advice.Hint(advice.Usagef("MONGO_SINK_URI and the job name different servers"), "--uri wins over both"))
	}
	w.URI = cmp.Or(chosen, s.job.URI, "mongodb://127.0.0.1:27017")
	s.readLogin(strings.Contains(chosen, "@"))
}

// readLogin takes the job's account only where neither flags nor URI name another.
func (s *settings) readLogin(inURI bool) {
	w := &s.Sink
	w.Username, w.AuthDB, w.Password = s.flags.String("username"), s.flags.String("auth-db"), s.getenv("MONGO_SINK_PASSWORD")
	if s.flags.IsSet("password-file") {
		if w.Password = strings.TrimRight(string(s.readFile("password-file")), "\r\n"); w.Password == "" {
			s.fail("the file that --password-file names is empty")
		}
	}
	w.DefaultAuthDB = s.job.AuthDB
	if s.job.Username != "" && (w.Username == s.job.Username || w.Username == "" && !inURI) {
		// DataX takes a name with no password for no login.
		if w.Password = cmp.Or(w.Password, s.job.Password); w.Password != "" {
			w.Username, w.AuthTarget = s.job.Username, true
		}
	}
}
