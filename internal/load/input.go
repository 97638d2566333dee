package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"mongo-sink/internal/advice"
	"mongo-sink/internal/report"
)

// An input is a file, standard input, or a producer's output.
type input struct {
	path  string      // "" unless it is a named file
	label string      // what its messages start with, where there are several
	info  fs.FileInfo // nil if unknown
	open  func(context.Context) (io.ReadCloser, error)
	// producer says that its reader must be closed before we exit.
	producer bool
	release  func() // frees what keep took
}

func (in *input) isRegular() bool { return in.info != nil && in.info.Mode().IsRegular() }

// blame puts the input's name before err.
func (in *input) blame(err error) error {
	if in.label == "" {
		return err
	}
	return fmt.Errorf("%s: %w", in.label, err)
}

func (l *load) findInputs() error {
	if l.Exec != "" {
		l.inputs = []*input{{producer: true, open: func(ctx context.Context) (io.ReadCloser, error) {
			return startProducer(ctx, l.Exec, l.streams.In, l.report)
		}}}
		return nil
	}
	paths := l.Files
	if len(paths) == 0 {
		paths = []string{"-"}
	}
	for _, path := range paths {
		in, err := l.findInput(path)
		if err != nil {
			return err
		}
		if len(paths) > 1 {
			in.label = path
		}
		l.inputs = append(l.inputs, in)
	}
	return nil
}

func (l *load) findInput(path string) (*input, error) {
	if path == "-" {
		in := &input{open: func(context.Context) (io.ReadCloser, error) { return io.NopCloser(l.streams.In), nil }}
		if file, ok := l.streams.In.(*os.File); ok {
			in.info, _ = file.Stat()
		}
		if report.IsTerminal(l.streams.In) {
			l.report.Notice("waiting for rows from the terminal: end them with Ctrl-D, or name a file, or see --help")
			l.Progress = false
		}
		return in, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, advice.Usagef("cannot read %s: %w", advice.Quote(path), errors.Unwrap(err))
	}
	if info.IsDir() {
		return nil, advice.Usagef("%s is a folder: name the files in it", advice.Quote(path))
	}
	return &input{path: path, info: info, open: func(context.Context) (io.ReadCloser, error) { return os.Open(path) }}, nil
}

// inputSize is the size of all the inputs, or 0 if that is not known.
func (l *load) inputSize() (size int64) {
	for _, in := range l.inputs {
		if !in.isRegular() {
			return 0
		}
		size += in.info.Size()
	}
	return size
}

func (l *load) closeInputs() {
	for _, in := range l.inputs {
		if in.release != nil {
			in.release()
		}
	}
}

// keep makes in give the same bytes each time that it is opened, provided that
// the first reading gets to the end. A file is held open; anything else is
// copied to a temporary file as it is read.
func (in *input) keep() error {
	if in.path != "" && in.isRegular() {
		file, err := os.Open(in.path)
		if err != nil {
			return err
		}
		in.release = func() { _ = file.Close() }
		in.info, err = file.Stat() // the name may have passed to another file by now
		in.open = func(context.Context) (io.ReadCloser, error) {
			return io.NopCloser(io.NewSectionReader(file, 0, in.info.Size())), nil
		}
		return err
	}
	spool, err := os.CreateTemp("", "mongo-sink-")
	if err != nil {
		return advice.Hint(fmt.Errorf("cannot spool the input: %w", err), "TMPDIR names the folder")
	}
	_ = os.Remove(spool.Name()) // where that works, not even kill -9 leaves it behind
	in.release = func() {
		_ = spool.Close()
		_ = os.Remove(spool.Name())
	}
	first := in.open
	in.open = func(ctx context.Context) (io.ReadCloser, error) {
		in.open = func(context.Context) (io.ReadCloser, error) {
			return io.NopCloser(io.NewSectionReader(spool, 0, 1<<62)), nil
		}
		source, err := first(ctx)
		return struct {
			io.Reader
			io.Closer
		}{io.TeeReader(source, spool), source}, err
	}
	return nil
}

// A stream is an input being read by a goroutine of its own, so that reading
// can be given up while a pipe is silent, and decompression has its own core.
type stream struct {
	*io.PipeReader
	stop func()
}

// start reads in, adding the bytes to count. Once ctx ends, the stream fails
// with its cause.
func (in *input) start(ctx context.Context, count *atomic.Int64) stream {
	ctx, cancel := context.WithCancel(ctx)
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	done := make(chan struct{})
	go func() {
		defer close(done)
		started := time.Now()
		err := in.copyTo(ctx, writer, count)
		if err == nil && !in.isRegular() && !in.producer {
			// Ctrl-C goes to a whole pipeline, and the end of the input that it
			// causes can reach us before the signal does.
			select {
			case <-ctx.Done():
			case <-time.After(min(time.Since(started)/8, 100*time.Millisecond)):
			}
		}
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		writer.CloseWithError(err)
	}()
	return stream{reader, func() {
		cancel()
		if in.producer {
			<-done
		}
	}}
}

func (in *input) copyTo(ctx context.Context, dst io.Writer, count *atomic.Int64) error {
	source, err := in.open(ctx)
	if err != nil {
		return err
	}
	defer source.Close()
	var data io.Reader = counter{source, count}
	switch strings.ToLower(filepath.Ext(in.path)) {
	case ".gz":
		data, err = gzip.NewReader(data)
	case ".zst":
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(data, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<30)); err == nil {
			defer decoder.Close()
			data = decoder
		}
		if in.isRegular() && in.info.Size() == 0 {
			err = io.EOF
		}
	default:
		return pump(dst, data)
	}
	if err == nil {
		err = pump(dst, data)
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s is cut short", advice.Quote(in.path))
	case err != nil:
		return fmt.Errorf("cannot decompress %s: %w", advice.Quote(in.path), err)
	}
	return nil
}

func pump(dst io.Writer, src io.Reader) error {
	_, err := io.CopyBuffer(dst, struct{ io.Reader }{src}, make([]byte, 128<<10))
	return err
}

type counter struct {
	io.Reader
	total *atomic.Int64
}

func (c counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.total.Add(int64(n))
	return n, err
}
