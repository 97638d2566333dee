package convert

import (
	"errors"
	"fmt"
	"io"
	"regexp"

	"mongo-sink/convert/column"
	"mongo-sink/internal/advice"
)

// inferBytes is how much of the input Infer reads.
const inferBytes = 64 << 20

// Infer reads a sample of in and returns a spec that loses nothing of it. It
// keeps the types that o.Columns gives. Broken rows are left out of account,
// which is among the things that it passes to notify.
func Infer(in io.Reader, o *Options, notify func(string)) (column.Spec, error) {
	r, err := NewReader(in, o)
	if err != nil {
		return nil, err
	}
	var spec column.Spec
	if r.plan.json {
		spec, err = inferObjects(r)
	} else {
		spec, err = inferCells(r)
	}
	for _, notice := range r.notices {
		notify(notice)
	}
	if err == nil && len(spec) == 0 {
		err = advice.Usagef("the input has no columns to infer a spec from")
	}
	return spec, err
}

// sample calls visit for each of the first rows, and notes those that are broken.
func (r *Reader) sample(visit func(*Row) error) error {
	var c Chunk
	var broken int
	var first error
	defer func() {
		if broken > 0 {
			r.notef("broken rows were left out, %d in all; the first is on %v", broken, first)
		}
	}()
	for size := 0; size < inferBytes; {
		if err := r.Next(&c); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		for i := 0; i < len(c.Rows) && size < inferBytes; i++ {
			row := &c.Rows[i]
			if size += len(row.Raw); row.Err == nil {
				row.Err = visit(row)
			}
			if row.Err == nil {
				continue
			}
			if broken++; broken == 1 {
				first = fmt.Errorf("line %d: %w", row.Line, row.Err)
			}
		}
	}
	return nil
}

func inferCells(r *Reader) (column.Spec, error) {
	p := r.plan
	c, guesses := newConverter(p), make([]column.Guess, len(p.fields))
	// Semicolons come with decimal commas, beside which 1.200 is twelve hundred.
	unsure, mayGroup := make([]bool, len(p.fields)), p.dialect.Delimiter == ";" && p.options.Values.DecimalMark == 0
	err := r.sample(func(row *Row) error {
		cells, err := c.cells(row)
		for i, cell := range cells {
			if !cell.Null && p.fields[i].IsUntyped() {
				guesses[i].Add(cell.Text, p.options.Values)
				unsure[i] = unsure[i] || mayGroup && thousands.Match(cell.Text)
			}
		}
		return err
	})
	var spec column.Spec
	for i, field := range p.fields {
		if field.IsUntyped() && field.Source == field.Name && !unsure[i] {
			field = retype(field, &guesses[i])
		}
		if !field.IsSkip() || field.Name != column.Skip().Name {
			spec = append(spec, field)
		}
	}
	for _, further := range p.again {
		spec = append(spec, further.Column)
	}
	return spec, err
}

var thousands = regexp.MustCompile(`^ *-?[1-9]\d{0,2}\.\d{3} *$`)

// retype returns c with the type of a guess.
func retype(c column.Column, g *column.Guess) column.Column {
	typed := g.Column(c.Name)
	typed.Path = c.Path
	return typed
}
