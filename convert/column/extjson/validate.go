package extjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/goccy/go-json/jsontext"

	"mongo-sink/convert/column/element"
	"mongo-sink/internal/advice"
)

// Validator checks JSON text. The zero value is ready; it is for one goroutine
// and must not be copied.
type Validator struct {
	decoder jsontext.Decoder
	input   bytes.Buffer
}

// Open returns a cursor on text if that is one JSON value, in valid UTF-8 and
// with no name twice in an object.
func (v *Validator) Open(text []byte) (Cursor, error) {
	v.input = *bytes.NewBuffer(text)
	v.decoder.Reset(&v.input)
	value, err := v.decoder.ReadValue()
	if err != nil {
		return Cursor{}, describe(text, err)
	}
	if rest := bytes.TrimLeft(v.decoder.UnreadBuffer(), " \t\r\n"); len(rest) > 0 {
		return Cursor{}, fmt.Errorf("invalid JSON: %s follows the value", advice.Quote(rest))
	}
	return Cursor{text: value}, nil
}

func describe(text []byte, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !utf8.Valid(text):
		return advice.Hint(errors.New("invalid JSON: it is not valid UTF-8"), element.EncodingHint)
	case !ok || errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("invalid JSON: it ends too soon")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("invalid JSON: an object has the name %s twice", advice.Quote(syntax.JSONPointer.LastToken()))
	}
	return fmt.Errorf("invalid JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
}

func errNULInName(name []byte) error {
	return fmt.Errorf("the name %s holds a NUL byte, which MongoDB cannot store", advice.Quote(name))
}

// fieldError is a fault in a value inside an object or array.
type fieldError struct {
	path string
	err  error
}

func (e *fieldError) Error() string { return fmt.Sprintf("field %s: %v", advice.Quote(e.path), e.err) }

func (e *fieldError) Unwrap() error { return e.err }

// InField says that err is about the named member, or about something inside
// it. An error about a limit stays as it is: it is about the whole document.
func InField(name string, err error) error {
	if element.IsLimit(err) {
		return err
	}
	if inner, ok := errors.AsType[*fieldError](err); ok {
		return &fieldError{name + "." + inner.path, inner.err}
	}
	return &fieldError{name, err}
}
