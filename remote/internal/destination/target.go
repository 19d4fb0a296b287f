// Package destination reads and checks the name of a host, with its user and port.
package destination

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unicode"
)

// Target is a host as ssh would be given it. An empty User or a zero Port is
// left to the flags and ssh's config.
type Target struct {
	User string
	Host string
	Port int
	// Refusal, if not empty, says why the host must not be dialled.
	Refusal string
	// Via, if not empty, names the way to log in, where that is another file's.
	Via string
}

// Parse reads name, user@name, name:port, ::1 or [::1]:port. It rejects
// whatever a shell or ssh could take for something other than a name.
func Parse(text string) (Target, error) {
	target, err := splitTarget(text)
	if err == nil {
		err = cmp.Or(checkWord(target.User, "._-+@"), target.Check())
	}
	if err != nil {
		return Target{}, fmt.Errorf("%.300q is not a host: %w", text, err)
	}
	return target, nil
}

func splitTarget(text string) (Target, error) {
	var target Target
	if at := strings.LastIndexByte(text, '@'); at == 0 {
		return target, errors.New("no user before the @")
	} else if at > 0 {
		target.User, text = text[:at], text[at+1:]
	}
	port, hasPort := "", false
	switch {
	case strings.HasPrefix(text, "["):
		host, rest, closed := strings.Cut(text[1:], "]")
		port, hasPort = strings.CutPrefix(rest, ":")
		if !closed || rest != "" && !hasPort {
			return target, errors.New("write a bracketed address as [address]:port")
		}
		target.Host = host
	case strings.Count(text, ":") == 1:
		target.Host, port, hasPort = strings.Cut(text, ":")
	default:
		target.Host = text
	}
	var err error
	if hasPort {
		target.Port, err = ParsePort(port)
	}
	return target, err
}

// ParsePort reads a TCP port number.
func ParsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("port %.20q is not a number from 1 to 65535", text)
	}
	return int(port), nil
}

// Check returns an error if the user or the host is not a plain name, or if there is a refusal.
func (t Target) Check() error {
	if t.Refusal != "" {
		return errors.New(t.Refusal)
	} else if t.Host == "" {
		return errors.New("the name is empty")
	}
	if err := checkWord(t.User, `._-+@\`); err != nil { // DOMAIN\user
		return err
	}
	if !strings.Contains(t.Host, ":") {
		return cmp.Or(checkWord(t.Host, "._-+"), checkPadding(t.Host))
	}
	address, err := netip.ParseAddr(t.Host)
	if err != nil {
		return errors.New("it has colons, and is no IPv6 address")
	}
	return checkWord(address.Zone(), "._-")
}

// checkPadding refuses an address such as 192.0.2.010, which resolvers read as
// 192.0.2.8. Up to 007, octal and decimal agree.
func checkPadding(host string) error {
	if !strings.Contains(host, ".") || strings.Trim(host, "0123456789.") != "" {
		return nil
	}
	for part := range strings.SplitSeq(host, ".") {
		if plain := strings.TrimLeft(part, "0"); plain != part && (len(plain) > 1 || plain > "7") {
			return fmt.Errorf("a leading zero makes %s an octal number, so this is not the address that it seems; write %s", part, plain)
		}
	}
	return nil
}

func checkWord(word, punctuation string) error {
	if strings.HasPrefix(word, "-") {
		return errors.New("a name cannot start with -")
	}
	if len(word) > 255 {
		return errors.New("a name has at most 255 characters")
	}
	for _, r := range word {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune(punctuation, r) {
			return fmt.Errorf("a name cannot hold %q", r)
		}
	}
	return nil
}

// String formats the target so that Parse reads it back.
func (t Target) String() string {
	text := t.Host
	if t.Port != 0 {
		if strings.Contains(text, ":") {
			text = "[" + text + "]"
		}
		text += ":" + strconv.Itoa(t.Port)
	}
	if t.User != "" {
		text = t.User + "@" + text
	}
	return text
}
