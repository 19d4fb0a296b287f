package fence

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"
)

const (
	tableName = "sub"
	chainName = "fence"
	setName   = "production"

	verdictDrop   = 0
	verdictAccept = 1

	tcp = 6
	udp = 17
)

func newTable() message {
	const newTable, name = 0, 1
	return message{newTable, []attribute{text(name, tableName)}}
}

// newChain hooks the output. Unlike a route, that also stops a socket which is bound to a device.
func newChain() message {
	const newChain, table, name, hook, policy, chainType = 3, 1, 3, 4, 5, 7
	const hookNumber, hookPriority, output = 1, 2, 3
	return message{newChain, []attribute{
		text(table, tableName), text(name, chainName), text(chainType, "filter"),
		nested(hook, number(hookNumber, output), number(hookPriority, 0)), number(policy, verdictDrop),
	}}
}

func newProductionSet() message {
	const newSet, table, name, keyType, keyLength, id = 9, 1, 2, 4, 5, 10
	const ipv4Address = 7
	return message{newSet, []attribute{text(table, tableName), text(name, setName), number(keyType, ipv4Address), number(keyLength, net.IPv4len), number(id, 1)}}
}

func addToProduction(addresses []netip.Addr) message {
	const newElements, table, set, elements, key = 12, 1, 2, 3, 1
	var list []attribute
	for _, address := range addresses {
		list = append(list, listItem(data(key, address.AsSlice())))
	}
	return message{newElements, []attribute{text(table, tableName), text(set, setName), nested(elements, list...)}}
}

// rule is tests, and then what to do if all of them hold.
type rule []attribute

func (r rule) message() message {
	const newRule, table, chain, expressions = 6, 1, 2, 4
	return message{newRule, []attribute{text(table, tableName), text(chain, chainName), nested(expressions, r...)}}
}

func onLoopback() attribute {
	const outputInterface, loopback = 5, 1
	return slices.Concat(loadMeta(outputInterface), compare(equal, native.AppendUint32(nil, loopback)))
}

func notIPv4() attribute {
	const family, ipv4 = 15, 2
	return slices.Concat(loadMeta(family), compare(unequal, []byte{ipv4}))
}

func toProduction() attribute {
	const set, source = 1, 2
	return slices.Concat(loadDestination(), expression("lookup", text(set, setName), number(source, register)))
}

func toAddress(address netip.Addr) attribute {
	return slices.Concat(loadDestination(), compare(equal, address.AsSlice()))
}

func toPrefix(prefix netip.Prefix) attribute {
	const source, target, length, mask, xor = 1, 2, 3, 4, 5
	masking := expression("bitwise", number(source, register), number(target, register), number(length, net.IPv4len),
		data(mask, net.CIDRMask(prefix.Bits(), 8*net.IPv4len)), data(xor, make([]byte, net.IPv4len)))
	return slices.Concat(loadDestination(), masking, compare(equal, prefix.Masked().Addr().AsSlice()))
}

func toPort(protocol byte, port uint16) attribute {
	const transportProtocol, transportHeader = 16, 2
	return slices.Concat(loadMeta(transportProtocol), compare(equal, []byte{protocol}),
		loadPayload(transportHeader, 2, 2), compare(equal, binary.BigEndian.AppendUint16(nil, port)))
}

func accept() attribute {
	const target, value, verdict, code, verdictRegister = 1, 2, 2, 1, 0
	return expression("immediate", number(target, verdictRegister), nested(value, nested(verdict, number(code, verdictAccept))))
}

// reject answers at once, so that a step fails with "No route to host", and does not hang.
func reject() attribute {
	const kind, code, eitherICMP, hostUnreachable = 1, 2, 2, 2
	return expression("reject", number(kind, eitherICMP), bytesAttribute(code, []byte{hostUnreachable}))
}

// register is the one into which every test loads what it compares.
const register = 1

func loadMeta(what uint32) attribute {
	const target, key = 1, 2
	return expression("meta", number(target, register), number(key, what))
}

func loadDestination() attribute {
	const networkHeader = 1
	return loadPayload(networkHeader, 16, net.IPv4len)
}

func loadPayload(header, start, size uint32) attribute {
	const target, base, offset, length = 1, 2, 3, 4
	return expression("payload", number(target, register), number(base, header), number(offset, start), number(length, size))
}

const equal, unequal = 0, 1

func compare(how uint32, with []byte) attribute {
	const source, operator, operand = 1, 2, 3
	return expression("cmp", number(source, register), number(operator, how), data(operand, with))
}

func expression(kind string, settings ...attribute) attribute {
	const name, body = 1, 2
	return listItem(text(name, kind), nested(body, settings...))
}

func listItem(members ...attribute) attribute { return nested(1, members...) }

func data(kind uint16, value []byte) attribute { return nested(kind, bytesAttribute(1, value)) }
