package sink

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"
)

// Run names one load, through any restarts that a checkpoint bridges.
type Run struct {
	Started uint32 // Unix seconds
	Nonce   uint64
}

// NewRun names a load that starts now.
func NewRun() Run {
	// The top bit stays clear, so that adding a row number never wraps.
	return Run{Started: uint32(time.Now().Unix()), Nonce: rand.Uint64() >> 1}
}

// idElementSize is the length of the element that appendID writes.
const idElementSize = 17

// appendID appends the _id element of a row that has none. It is a valid
// ObjectId that depends only on the run and the row's number, so a resend
// collides with the first attempt, and ids rise in input order. Checkpoints
// rely on this formula.
func (r Run) appendID(dst []byte, row int64) []byte {
	dst = append(dst, "\x07_id\x00"...)
	dst = binary.BigEndian.AppendUint32(dst, r.Started)
	return binary.BigEndian.AppendUint64(dst, r.Nonce+uint64(row))
}

// tag is the run's name in the server's lists.
func (r Run) tag() string { return fmt.Sprintf("%016x", r.Nonce) }

// comment marks the run's write commands.
func (r Run) comment() string { return "mongo-sink " + r.tag() }
