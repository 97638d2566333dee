package sink

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// Write commands are built here as bytes and sent with RunCommand, since the
// driver's own calls take each document apart and cost several times the CPU
// of everything else that we do.

// commandBytes bounds the statements of one command. A larger one travels alone.
const commandBytes = 2 << 20

// A verb is a sort of write command.
type verb struct {
	name, list string
	ordered    bool // statements run in order, and a refusal stops the rest
	numbered   bool // a late one would do harm, and the server takes a number for it
}

var (
	verbInsert     = verb{name: "insert", list: "documents"}
	verbUpdate     = verb{name: "update", list: "updates", numbered: true}
	verbDelete     = verb{name: "delete", list: "deletes"}
	verbUpdateEach = verb{name: "update", list: "updates", numbered: true, ordered: true}
)

// A statement is one entry of a write command.
type statement struct {
	body []byte
	rows []int32 // those that depend on it

	// Set from the reply.
	refusal  *mongo.WriteError
	upserted bool
}

// A tally is what a command did, in documents.
type tally struct{ matched, modified int }

// write sends list in as many commands as it needs. After each that is
// acknowledged, it passes the statements that ran to settle. Rows whose fate a
// failure leaves unknown are marked as in doubt.
func (w *writer) write(ctx context.Context, v verb, list []*statement, settle func(ran []*statement, t tally) error) error {
	window := len(list)
	for len(list) > 0 {
		sent := w.build(v, list[:min(window, w.limit, len(list))])
		ran, t, err := w.send(ctx, v, sent)
		if err != nil {
			return err
		}
		if err := settle(ran, t); err != nil {
			return err
		}
		list = list[len(ran):]
		if v.ordered { // so that many refusals do not each resend all the rest
			window = 2 * len(ran)
		}
	}
	return nil
}

// build puts as many statements as fit into w.command, and returns them.
func (w *writer) build(v verb, list []*statement) []*statement {
	if cap(w.command) > 2*commandBytes {
		w.command = nil
	}
	start, dst := bsoncore.ReserveLength(w.command[:0])
	dst = bsoncore.AppendStringElement(dst, v.name, w.target.name)
	dst = bsoncore.AppendBooleanElement(dst, "ordered", v.ordered)
	dst = bsoncore.AppendDocumentElement(dst, "writeConcern", w.writeConcern)
	dst = bsoncore.AppendStringElement(dst, "comment", w.cfg.Run.comment())
	if v.numbered && w.numbered {
		w.txnNumber++
		dst = bsoncore.AppendInt64Element(dst, "txnNumber", w.txnNumber)
	}
	if w.staging && w.wireVersion >= wire60 { // or the write would bring back a dropped one
		dst = bsoncore.AppendBinaryElement(dst, "collectionUUID", w.target.uuid.Subtype, w.target.uuid.Data)
	}
	array, dst := bsoncore.AppendArrayElementStart(dst, v.list)
	for i, s := range list {
		if i > 0 && len(dst)+len(s.body) > commandBytes {
			list = list[:i]
			break
		}
		s.refusal, s.upserted = nil, false
		dst = append(appendItemHeader(dst, bsoncore.TypeEmbeddedDocument, i), s.body...)
	}
	w.command = closeDocument(closeDocument(dst, array), start)
	return list
}

// send runs w.command, which holds sent, and returns the statements that ran.
func (w *writer) send(ctx context.Context, v verb, sent []*statement) ([]*statement, tally, error) {
	reply, err := w.db.RunCommand(ctx, bson.Raw(w.command)).Raw()
	refusals, partial := errors.AsType[mongo.WriteException](err)
	if err != nil && !partial {
		return sent, tally{}, w.failedWhole(err, sent)
	}
	t := readTally(reply, sent)
	var fault error
	ran := sent
	for i := range refusals.WriteErrors {
		e := &refusals.WriteErrors[i]
		sent[e.Index].refusal = e
		if v.ordered {
			ran = sent[:e.Index+1]
		}
		if !slices.Contains(rowFaults, e.Code) && (e.Code != codeInvalidOptions || !w.mongos || len(sent) == 1) {
			sent[e.Index].refusal = nil // between servers, it may have been written
			fault = mongo.CommandError{Code: int32(e.Code), Message: e.Message}
		}
	}
	if e := refusals.WriteConcernError; e != nil {
		fault = mongo.CommandError{Code: int32(e.Code), Message: "the write concern was not met: " + e.Message, Labels: refusals.Labels}
	}
	if fault != nil {
		if t.matched > 0 || passing(fault) || refusals.WriteConcernError != nil {
			w.doubt(ran)
		}
		return nil, t, fault
	}
	if stored := len(ran) - len(refusals.WriteErrors); v.name == verbInsert.name && t.matched != stored {
		w.doubt(ran)
		return nil, t, fmt.Errorf("the server acknowledged %d of %d documents, and refused none of the rest", t.matched, stored)
	}
	return ran, t, w.resendSingly(ctx, v, ran, &t)
}

func readTally(reply bson.Raw, sent []*statement) tally {
	matched, _ := reply.Lookup("n").AsInt64OK()
	modified, _ := reply.Lookup("nModified").AsInt64OK()
	if upserted, ok := reply.Lookup("upserted").ArrayOK(); ok {
		for e := range elements(upserted) {
			sent[valueAt(e.Value().Data, []string{"index"}).AsInt64()].upserted = true
		}
	}
	return tally{int(matched), int(modified)}
}

// failedWhole deals with a command that brought no word on its statements.
func (w *writer) failedWhole(err error, sent []*statement) error {
	tooLarge := hasCode(err, codeTooLarge)
	if tooLarge && len(sent) == 1 {
		sent[0].refusal = &mongo.WriteError{Code: codeTooLarge, Message: "the document and its key are too large for one command"}
		return nil
	}
	if wroteNothing(err) {
		return err
	}
	w.doubt(sent)
	if tooLarge { // the reply was, with so many refusals
		w.limit = len(sent) / 2
		return errSplit
	}
	w.abandoned = true
	return err
}

var errSplit = errors.New("the reply was too large")

func (w *writer) doubt(list []*statement) {
	for _, s := range list {
		if s.refusal == nil {
			w.batch.markDoubt(s.rows)
		}
	}
}

// resendSingly repeats the statements that move a document to another shard,
// which mongos takes only alone.
func (w *writer) resendSingly(ctx context.Context, v verb, ran []*statement, total *tally) error {
	for i, s := range ran {
		if s.refusal == nil || s.refusal.Code != codeInvalidOptions {
			continue
		}
		_, t, err := w.send(ctx, v, w.build(v, ran[i:i+1]))
		if err != nil {
			w.doubt(ran)
			return err
		}
		total.matched += t.matched
		total.modified += t.modified
	}
	return nil
}
