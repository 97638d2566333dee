package sink

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"
)

// Server errors are of three sorts: the row's fault, passing, and fatal. A
// code that is listed as neither of the first two stops the load.

// The codes that are handled by name.
const (
	codeUnauthorized         = 13
	codeAuthenticationFailed = 18
	codeNamespaceNotFound    = 26
	codeNamespaceExists      = 48
	codeImmutableField       = 66
	codeInvalidOptions       = 72 // from mongos: a shard key must change in a command of its own
	codeIndexOptionsConflict = 85
	codeIndexKeyConflict     = 86
	codeValidationFailure    = 121
	codeUUIDMismatch         = 361
	codeTooLarge             = 10334
	codeDuplicateKey         = 11000
)

var rowFaults = []int{
	codeDuplicateKey, codeValidationFailure, codeImmutableField,
	2, 9, 14, // a value that the collection cannot take
	15, codeTooLarge, 17419, 17420, // too deep, too large
	28, 40, 52, 53, 54, 55, 56, 57, // names, paths and _id
	61, 31025, // the shard key
	171, 201, 16746, 16766, 17280, // no index key can be made
	13026, 13027, 13067, 13068, 16755, 16756, 16804, 17261, 17262, // nor a geo or text one
}

var passingFaults = []int{
	6, 7, 89, 202, 384, 9001, // the network between servers
	91, 133, 134, 189, 211, 10107, 11600, 11602, 13435, 13436, // shutdowns and elections
	24, 46, 50, 64, 262, // time ran out
	43, 175, 237, 279, 11601, // the operation was killed
	63, 82, 83, 117, 150, 249, 272, 13388, // data is moving between shards
	112, 225, 239, 246, 251, 267, // conflicts with other writes
	365, 402, 462, 16500, // overload
}

// passing reports whether trying again may get past err.
func passing(err error) bool {
	if hasCode(err, codeAuthenticationFailed) {
		return false
	}
	if server, ok := errors.AsType[mongo.ServerError](err); ok {
		if server.HasErrorLabel("RetryableWriteError") || server.HasErrorLabel("RetryableError") {
			return true
		}
	}
	if pool, ok := errors.AsType[poolError](err); ok && pool.Retryable() {
		return true
	}
	_, broken := errors.AsType[topology.ConnectionError](err)
	return broken || unreached(err) || mongo.IsNetworkError(err) || mongo.IsTimeout(err) || hasCode(err, passingFaults...)
}

// poolError is what the driver returns while its connections are being renewed.
type poolError interface {
	error
	Retryable() bool
}

// unreached reports whether a command failed before it left this process.
func unreached(err error) bool {
	if _, ok := errors.AsType[topology.ServerSelectionError](err); ok {
		return true
	}
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

// wroteNothing reports whether a write command that failed whole surely had no
// effect.
func wroteNothing(err error) bool {
	return unreached(err) || hasCode(err, codeUnauthorized, codeAuthenticationFailed, codeUUIDMismatch)
}

func hasCode(err error, codes ...int) bool {
	if server, ok := errors.AsType[mongo.ServerError](err); ok && slices.ContainsFunc(codes, server.HasErrorCode) {
		return true
	}
	handshake, ok := errors.AsType[driver.Error](err)
	return ok && slices.Contains(codes, int(handshake.Code))
}

// refusalReason words the server's refusal of a row.
func refusalReason(e *mongo.WriteError) error {
	switch e.Code {
	case codeDuplicateKey:
		// The message may have been blanked to keep the reply small.
		if key := valueAt(e.Raw, []string{"keyValue"}); key.Type != 0 {
			return fmt.Errorf("duplicate key %s", show(key))
		}
	case codeValidationFailure:
		if names := failedFields(nil, document(e.Raw)); names != nil {
			return fmt.Errorf("the collection's validator refused %s", clip(strings.Join(names, ", "), 200))
		}
		return errors.New("the collection's validator refused the row")
	case codeImmutableField:
		return errors.New("the row's _id differs from the stored document's")
	}
	return fmt.Errorf("the server refused the row: %s (code %d)", clip(e.Message, 200), e.Code)
}

// failedFields collects the fields that a validator's report blames.
func failedFields(names []string, report bsoncore.Value) []string {
	for e := range elements(report.Data) {
		switch v := e.Value(); {
		case e.Key() == "propertyName":
			names = append(names, "field "+show(v))
		case e.Key() == "missingProperties":
			names = append(names, "the lack of "+show(v))
		case e.Key() == "additionalProperties" && v.Type == bsoncore.TypeArray:
			names = append(names, "the extra "+show(v))
		case isContainer(v) && !slices.Contains([]string{"specifiedAs", "consideredValue", "consideredValues"}, e.Key()):
			names = failedFields(names, v)
		}
	}
	return names
}
