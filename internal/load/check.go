package load

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"mongo-sink/convert"
	"mongo-sink/sink"
)

// check reads the whole input and sends none of it. Rows that would be rejected
// without reaching the server are; the others go to show, if it is not nil, and
// count as unsent.
func (l *load) check(ctx context.Context, show *printer) error {
	source := l.read(ctx, false)
	defer source.stop()
	for p := range source.pieces {
		<-p.converted
		l.observe(p)
		err := l.checkPiece(p, show)
		source.free <- p
		if _, syncErr := l.ledger.publish(); err != nil || syncErr != nil {
			return cmp.Or(err, syncErr)
		}
	}
	return cmp.Or(source.err, l.ledger.overBudget())
}

func (l *load) checkPiece(p *piece, show *printer) error {
	for i := range p.Rows {
		row := &p.Rows[i]
		if row.Err == nil {
			row.Err = l.Sink.Admit(row.Doc)
		}
		if row.Err != nil {
			// The flush keeps documents and messages in order on a terminal.
			if err := cmp.Or(show.flush(), l.rejectEarly(p.origin, row)); err != nil {
				return err
			}
			continue
		}
		l.ledger.count(sink.Unsent)
		if err := show.print(row.Doc); err != nil {
			return err
		}
	}
	return show.flush()
}

func (l *load) rejectEarly(from *origin, row *convert.Row) error {
	l.ledger.count(sink.Rejected)
	err := l.ledger.name(from, row.Line, appendRaw(nil, from, row), row.Err)
	return cmp.Or(err, l.ledger.tooMany(l.ledger.counts.Rejected))
}

func (l *load) dryRun(ctx context.Context) error {
	if err := l.openRejects(nil); err != nil {
		return err
	}
	if err := l.check(ctx, newPrinter(l.streams.Out)); err != nil {
		return err
	}
	if l.MinRows == nil || l.MinRows.IsPercent() { // which takes a server
		return nil
	}
	return l.checkMinRows(ctx, nil)
}

// A printer writes documents as lines of canonical Extended JSON. A nil one
// writes nothing.
type printer struct {
	out *bufio.Writer
}

func newPrinter(out io.Writer) *printer { return &printer{out: bufio.NewWriterSize(out, 64<<10)} }

// controls are those that JSON may leave bare, and a terminal may act on.
var controls = regexp.MustCompile(`[\x{7f}-\x{9f}]`)

func (p *printer) print(doc []byte) error {
	if p == nil {
		return nil
	}
	line, err := bson.MarshalExtJSON(bson.Raw(doc), true, false)
	if err != nil {
		return err
	}
	if bytes.IndexByte(line, 0x7f) >= 0 || bytes.IndexByte(line, 0xc2) >= 0 {
		line = controls.ReplaceAllFunc(line, func(control []byte) []byte {
			c, _ := utf8.DecodeRune(control)
			return fmt.Appendf(nil, `\u%04x`, c)
		})
	}
	_, err = p.out.Write(append(line, '\n'))
	return err
}

func (p *printer) flush() error {
	if p == nil {
		return nil
	}
	return p.out.Flush()
}
