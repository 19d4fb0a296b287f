package hosterr

import (
	"errors"
	"net"
	"strings"
	"syscall"
	"time"
)

// ConnectionLost is the end of a working connection, for no known reason.
func ConnectionLost() *Error { return &Error{Cause: Lost, Message: "connection lost"} }

// SilentTooLong is a working connection on which nothing more arrives.
func SilentTooLong(silence time.Duration) *Error {
	return &Error{Cause: Lost, Message: "connection lost: no answer for " + silence.String()}
}

// NoAnswer is the reason to give for a phase that ran out of time.
func NoAnswer(within time.Duration) string { return "no answer in " + within.String() }

// ShortReason strips the addresses and the call names from a network error.
func ShortReason(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return "the name does not resolve"
		}
		return "the name lookup failed"
	}
	return strings.TrimPrefix(strings.TrimPrefix(err.Error(), "ssh: handshake failed: "), "ssh: ")
}
