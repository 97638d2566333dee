package mongotest

import (
	"encoding/binary"
	"fmt"
	"io"

	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/wiremessage"
)

// readMessage returns one whole message of MongoDB's wire protocol.
func readMessage(r io.Reader) ([]byte, error) {
	const largest = 48_000_000
	var header [16]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(header[:])
	if size < uint32(len(header)) || size > largest {
		return nil, fmt.Errorf("a message cannot be %d bytes long", size)
	}
	message := make([]byte, size)
	_, err := io.ReadFull(r, message[copy(message, header[:]):])
	return message, err
}

// commandName returns the command in an OP_MSG request, and "" for any other message.
func commandName(message []byte) string {
	_, _, _, opcode, rest, ok := wiremessage.ReadHeader(message)
	if !ok || opcode != wiremessage.OpMsg {
		return ""
	}
	_, rest, ok = wiremessage.ReadMsgFlags(rest)
	for ok {
		var section wiremessage.SectionType
		if section, rest, _ = wiremessage.ReadMsgSectionType(rest); section == wiremessage.DocumentSequence {
			_, _, rest, ok = wiremessage.ReadMsgSectionRawDocumentSequence(rest)
			continue
		}
		body, _, _ := wiremessage.ReadMsgSectionSingleDocument(rest)
		first, err := body.IndexErr(0)
		if err != nil {
			return ""
		}
		return first.Key()
	}
	return ""
}
