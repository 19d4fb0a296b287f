package fence

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// The numbers in this file and in nftables.go are Linux's, from linux/netlink.h and linux/netfilter/nf_tables.h. Package
// unix has them only on Linux, and the engine's kernel need not be the one that sub runs on.
const (
	flagRequest = 0x1
	flagAck     = 0x4
	flagCreate  = 0x400
	flagAppend  = 0x800
	flagNested  = 0x8000

	typeAck        = 2
	typeBatchBegin = 16
	typeBatchEnd   = 17

	subsystemTables = 10
	familyInet      = 1
)

// Both architectures that have a loader are little-endian. nftables' own values are big-endian everywhere.
var native = binary.LittleEndian

// attribute is one netlink attribute, or several in a row.
type attribute = []byte

func bytesAttribute(kind uint16, value []byte) attribute {
	encoded := native.AppendUint16(native.AppendUint16(nil, uint16(4+len(value))), kind)
	return slices.Concat(encoded, value, make([]byte, -len(value)&3))
}

func number(kind uint16, value uint32) attribute {
	return bytesAttribute(kind, binary.BigEndian.AppendUint32(nil, value))
}

func text(kind uint16, value string) attribute { return bytesAttribute(kind, []byte(value+"\x00")) }

func nested(kind uint16, members ...attribute) attribute {
	return bytesAttribute(kind|flagNested, slices.Concat(members...))
}

// message asks nftables to make something.
type message struct {
	kind       uint16
	attributes []attribute
}

func encode(kind, flags uint16, family byte, resource uint16, attributes ...attribute) []byte {
	body := slices.Concat(binary.BigEndian.AppendUint16([]byte{family, 0}, resource), slices.Concat(attributes...))
	header := native.AppendUint16(native.AppendUint16(native.AppendUint32(nil, uint32(16+len(body))), kind), flagRequest|flags)
	return slices.Concat(header, make([]byte, 8), body)
}

// batch asks only for the last message to be acknowledged. The kernel reports any failure before that.
func batch(messages ...message) []byte {
	encoded := encode(typeBatchBegin, 0, 0, subsystemTables)
	for i, each := range messages {
		flags := uint16(flagCreate | flagAppend)
		if i == len(messages)-1 {
			flags |= flagAck
		}
		encoded = append(encoded, encode(subsystemTables<<8|each.kind, flags, familyInet, 0, each.attributes...)...)
	}
	return append(encoded, encode(typeBatchEnd, 0, 0, subsystemTables)...)
}

// replySize is the start of the kernel's reply to a batch: a header, and an errno.
const replySize = 20

func checkReply(reply []byte) error {
	if native.Uint16(reply[4:]) != typeAck {
		return errors.New("the kernel has no nftables")
	} else if errno := -int32(native.Uint32(reply[16:])); errno != 0 {
		return fmt.Errorf("the kernel refused the nftables rules, with errno %d", errno)
	}
	return nil
}
