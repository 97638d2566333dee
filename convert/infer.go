package convert

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/goccy/go-json/jsontext"

	"mongo-sink/convert/column"
	"mongo-sink/internal/advice"
)

// inferBytes is how much of the input Infer reads.
const inferBytes = 64 << 20

// Infer reads a sample of in and returns a spec that loses nothing of it. It
// keeps the types that o.Columns gives, and leaves broken rows out of account.
func Infer(in io.Reader, o *Options) (column.Spec, error) {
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
	if err == nil && len(spec) == 0 {
		err = advice.Usagef("the input has no columns to infer a spec from")
	}
	return spec, err
}

// sample calls visit for each of the first rows that is not cut off.
func (r *Reader) sample(visit func(*Row)) error {
	var c Chunk
	for size := 0; size < inferBytes; {
		if err := r.Next(&c); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		for i := 0; i < len(c.Rows) && size < inferBytes; i++ {
			if size += len(c.Rows[i].Raw); c.Rows[i].Err == nil {
				visit(&c.Rows[i])
			}
		}
	}
	return nil
}

func inferCells(r *Reader) (column.Spec, error) {
	p := r.plan
	c, guesses := newConverter(p), make([]column.Guess, len(p.fields))
	err := r.sample(func(row *Row) {
		cells, _ := c.cells(row) // a broken row has none
		for i, cell := range cells {
			if !cell.Null && p.fields[i].IsUntyped() {
				guesses[i].Add(cell.Text, p.options.Values)
			}
		}
	})
	var spec column.Spec
	for i, field := range p.fields {
		if field.IsUntyped() && field.Source == field.Name {
			field = retype(field, &guesses[i])
		}
		if !field.IsSkip() || field.Name != column.Skip().Name {
			spec = append(spec, field)
		}
	}
	return spec, err
}

// retype returns c with the type of a guess.
func retype(c column.Column, g *column.Guess) column.Column {
	typed := g.Column(c.Name)
	typed.Path = c.Path
	return typed
}

// A jsonField gathers the values of one top-level name.
type jsonField struct {
	name  string
	kind  jsontext.Kind // of the values that are not null; 0 before the first
	asIs  bool          // no type would do better than to keep each value
	guess column.Guess
}

func (f *jsonField) add(value jsontext.Value, s column.Settings) {
	kind, text := value.Kind(), []byte(value)
	switch kind {
	case 'n':
		return
	case '"':
		// A producer that could have written a number or a null meant this text.
		text, _ = jsontext.AppendUnquote(nil, value) // the decoder has checked it
		f.asIs = f.asIs || len(text) == 0 || isNumber(string(text))
	case 'f':
		kind = 't'
	case '{', '[':
		f.asIs = true
	}
	if f.asIs = f.asIs || f.kind != 0 && f.kind != kind; !f.asIs {
		f.kind = kind
		f.guess.Add(text, s)
	}
}

// column returns a column that converts numbers and text only to a richer type.
func (f *jsonField) column() column.Column {
	c := column.Column{Name: f.name, Path: []string{f.name}, Source: f.name}
	if typed := retype(c, &f.guess); !f.asIs && !typed.IsText() {
		return typed
	}
	return c
}

func inferObjects(r *Reader) (column.Spec, error) {
	o := r.plan.options
	settings := column.Settings{Zone: o.Values.Zone, DatePatterns: o.Values.DatePatterns}
	var fields []*jsonField
	byName := map[string]*jsonField{}
	err := r.sample(func(row *Row) {
		for name, value := range members(row.Raw) {
			if byName[name] == nil && len(fields) < maxColumns {
				byName[name] = &jsonField{name: name}
				fields = append(fields, byName[name])
			}
			if f := byName[name]; f != nil {
				f.add(value, settings)
			}
		}
	})
	spec := slices.Clone(o.Columns)
	for _, f := range fields {
		named := func(c column.Column) bool { return c.Path[0] == f.name || c.SourcePath()[0] == f.name }
		if !o.Only && !slices.ContainsFunc(o.Columns, named) {
			spec = append(spec, f.column())
		}
	}
	return spec, err
}

// members yields the members of a JSON object, as far as it is valid.
func members(object []byte) iter.Seq2[string, jsontext.Value] {
	return func(yield func(string, jsontext.Value) bool) {
		d := jsontext.NewDecoder(bytes.NewBuffer(object))
		if open, err := d.ReadToken(); err != nil || open.Kind() != '{' {
			return
		}
		for d.PeekKind() == '"' {
			token, err := d.ReadToken()
			if err != nil {
				return
			}
			name := token.String()
			if value, err := d.ReadValue(); err != nil || !yield(name, value) {
				return
			}
		}
	}
}
