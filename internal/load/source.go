package load

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"mongo-sink/convert"
	"mongo-sink/convert/column"
	"mongo-sink/internal/advice"
	"mongo-sink/internal/report"
)

// An origin is an input whose header has been read.
type origin struct {
	*input
	reader *convert.Reader
	layout report.Layout
}

// A piece is a chunk of rows on its way through conversion.
type piece struct {
	convert.Chunk
	origin    *origin
	converted chan struct{} // receives once Rows is filled
}

// A source yields the inputs' rows in order. A fixed number of pieces bounds
// its memory and holds reading back.
type source struct {
	// pieces is closed at the end, and err then says why if the end was bad.
	// The receiver waits on each piece's converted, and returns it to free.
	pieces chan *piece
	free   chan *piece
	err    error
	cancel context.CancelFunc
}

// read starts to read the inputs. again says that their notices were given.
func (l *load) read(ctx context.Context, again bool) *source {
	converters := min(runtime.GOMAXPROCS(0), 8)
	n := converters + 4
	s := &source{pieces: make(chan *piece, n), free: make(chan *piece, n)}
	ctx, s.cancel = context.WithCancel(ctx)
	for range n {
		s.free <- &piece{converted: make(chan struct{}, 1)}
	}
	framed := make(chan *piece, n)
	for range converters {
		go func() {
			for p := range framed {
				p.origin.reader.Convert(&p.Chunk)
				p.converted <- struct{}{}
			}
		}()
	}
	l.report.Bytes.Store(0)
	go func() {
		defer close(s.pieces)
		defer close(framed)
		for _, in := range l.inputs {
			if err := l.frame(ctx, in, again, s, framed); err != nil {
				s.err = in.blame(err)
				return
			}
		}
	}()
	return s
}

func (l *load) frame(ctx context.Context, in *input, again bool, s *source, framed chan<- *piece) error {
	stream := in.start(ctx, &l.report.Bytes)
	defer stream.stop()
	reader, err := l.readHeader(stream)
	if err != nil {
		return err
	}
	if !again {
		for _, notice := range reader.Notices() {
			l.report.Notice(in.blame(errors.New(notice)).Error())
		}
	}
	from := &origin{in, reader, report.Layout{
		Preamble: string(reader.Preamble()), Terminator: string(reader.Terminator()), Flags: shellWords(reader.Flags()),
	}}
	for {
		p := <-s.free
		if err := reader.Next(&p.Chunk); err != nil {
			s.free <- p
			if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
				return nil
			}
			return err
		}
		p.origin = from
		framed <- p
		s.pieces <- p
	}
}

// stop gives up reading, and returns once any producer has ended.
func (s *source) stop() {
	s.cancel()
	for p := range s.pieces {
		<-p.converted
		s.free <- p
	}
}

// readHeader also checks that the columns hold what the mode needs.
func (l *load) readHeader(in io.Reader) (*convert.Reader, error) {
	reader, err := convert.NewReader(in, &l.Convert)
	if err != nil || reader.Fields() == nil {
		return reader, err
	}
	columns := slices.Clone(reader.Fields())
	for _, constant := range l.Convert.Set {
		columns = append(columns, constant.Column)
	}
	for _, path := range l.Sink.Needs() {
		if !slices.ContainsFunc(columns, func(c column.Column) bool {
			n := min(len(path), len(c.Path))
			return slices.Equal(path[:n], c.Path[:n])
		}) {
			return nil, missingColumn(strings.Join(path, "."), columns)
		}
	}
	return reader, nil
}

func missingColumn(name string, columns column.Spec) error {
	var names []string
	for _, c := range columns {
		names = append(names, c.Name)
	}
	err := advice.Usagef("no column is named %s, so no row has that key; the columns are %s", advice.Quote(name), advice.Quote(strings.Join(names, ", ")))
	if name == "_id" {
		return advice.Hint(err, "--key names the columns that identify a row")
	}
	return advice.Suggest(err, name, names)
}

// checkHeaders finds what is wrong with a later file before an earlier one is
// loaded. A pipe cannot be read ahead.
func (l *load) checkHeaders(ctx context.Context) error {
	for _, in := range l.inputs[1:] {
		if in.path == "" || !in.isRegular() {
			continue
		}
		stream := in.start(ctx, new(atomic.Int64))
		_, err := l.readHeader(stream)
		stream.stop()
		if err != nil {
			return in.blame(err)
		}
	}
	return nil
}
