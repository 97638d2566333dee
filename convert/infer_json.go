package convert

import (
	"bytes"
	"iter"
	"slices"

	"github.com/goccy/go-json/jsontext"

	"mongo-sink/convert/column"
)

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
		f.asIs = f.asIs || len(text) == 0 || isNumber(string(text)) || column.IsNullWord(text)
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
	err := r.sample(func(row *Row) error {
		if _, err := openObject(row.Raw); err != nil {
			return err
		}
		for name, value := range members(row.Raw) {
			if byName[name] == nil && len(fields) < maxColumns {
				byName[name] = &jsonField{name: name}
				fields = append(fields, byName[name])
			}
			if f := byName[name]; f != nil {
				f.add(value, settings)
			}
		}
		return nil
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
