package record

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

// BadBytes is a byte that UTF-8 never holds. Where the source was invalid in
// its encoding, a decoded stream has BadBytes, then those bytes in hex, then
// BadBytes again: nothing is lost, and nothing can be taken for a delimiter.
const BadBytes = 0xFF

var replacement = []byte("\uFFFD")

// Decode returns an Input for the rest of in, turned into UTF-8. The encoding
// must keep no state from one character to the next.
func (in *Input) Decode(e encoding.Encoding) *Input {
	genuine, _ := e.NewEncoder().Bytes(replacement) // nil in an encoding that lacks U+FFFD
	return NewInput(&decoder{from: in, transformer: e.NewDecoder(), genuine: genuine, buf: make([]byte, ReadSize)})
}

// decoder differs from a transform.Reader in that it tells invalid bytes from
// a real U+FFFD, and returns more than 4 KiB a read.
type decoder struct {
	from        *Input
	transformer transform.Transformer
	genuine     []byte // U+FFFD in the source's encoding
	buf, marked []byte
	ready       []byte // of buf or marked, still to be read
}

func (d *decoder) Read(p []byte) (int, error) {
	for need := 1; len(d.ready) == 0; need++ {
		src := d.from.Peek(need)
		atEOF := errors.Is(d.from.err, io.EOF)
		// The only errors are short buffers, which the counts show.
		n, used, _ := d.transformer.Transform(d.buf, src, atEOF)
		if used == 0 && d.from.err != nil {
			return 0, d.from.err
		}
		d.ready = d.buf[:n]
		if bytes.Contains(d.ready, replacement) {
			d.ready = d.mark(d.ready, src, atEOF)
		}
		d.from.start += used
	}
	n := copy(p, d.ready)
	d.ready = d.ready[n:]
	return n, nil
}

// mark returns text with each U+FFFD that src did not spell out replaced. It
// finds their source by decoding again into buffers that end on either side.
func (d *decoder) mark(text, src []byte, atEOF bool) []byte {
	d.marked = d.marked[:0]
	for {
		before, after, found := bytes.Cut(text, replacement)
		if d.marked = append(d.marked, before...); !found {
			return d.marked
		}
		_, start, _ := d.transformer.Transform(before, src, atEOF)
		_, size, _ := d.transformer.Transform(text[len(before):][:len(replacement)], src[start:], atEOF)
		if source := src[start:][:size]; bytes.Equal(source, d.genuine) {
			d.marked = append(d.marked, replacement...)
		} else {
			d.marked = append(hex.AppendEncode(append(d.marked, BadBytes), source), BadBytes)
		}
		text, src = after, src[start+size:]
	}
}
