package inventory

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"unicode"

	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/remote"
)

var errNoName = errors.New("nothing names the host")

// varName turns a heading such as "Data Center" into data_center.
func varName(heading string) string {
	words := strings.FieldsFunc(strings.ToLower(heading), func(r rune) bool {
		return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
	})
	return strings.Join(words, "_")
}

// withoutMask drops the /24 of an interface's address. A network keeps its own, and so is no host.
func withoutMask(text string) string {
	if !strings.Contains(text, "/") {
		return text
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil || prefix == prefix.Masked() && prefix.Addr().BitLen()-prefix.Bits() > 1 {
		return text
	}
	return prefix.Addr().String()
}

// entry is a row or an object of a list, which may turn out not to be wanted.
type entry struct {
	Host
	line int
	// fault says why it is no host. It still has a name and vars, for fil/match to judge.
	fault error
	// respelled holds, as they were written, the vars' numbers that print otherwise.
	respelled map[string]json.Number
}

// reachColumns say how to reach a host, and are no vars.
var reachColumns = []string{"address", "user", "port"}

func (n naming) entryOf(record Vars) entry {
	column := n.columnOf(record)
	if column == "" {
		return entry{Host: Host{Vars: record}, fault: errNoName}
	}
	name := value.Format(record[column])
	host, err := hostOf(record, column)
	if err != nil {
		host = Host{Name: name, Vars: record}
	}
	return entry{Host: host, fault: err}
}

// hostOf makes a host of a row or an object, which a column names. The other fields become its vars.
func hostOf(record Vars, column string) (Host, error) {
	take := func(key string) string {
		field, given := record[key]
		delete(record, key)
		if !given {
			return ""
		}
		return strings.TrimSpace(value.Format(field))
	}
	switch record[column].(type) {
	case string, value.Text, int:
	default:
		return Host{}, fmt.Errorf("%s must be a string, not %.40s", column, value.Format(record[column]))
	}
	host, err := ParseHost(withoutMask(take(column)))
	if err != nil {
		return Host{}, err
	}
	if host.Target, err = withColumns(host.Target, take("address"), take("user"), take("port")); err != nil {
		return Host{}, err
	}
	if err := host.Target.Check(); err != nil {
		return Host{}, fmt.Errorf("user %.300q: %w", host.Target.User, err)
	}
	for name, field := range record {
		if text, _ := value.AsText(field); strings.ContainsRune(text, 0) {
			return Host{}, fmt.Errorf("%s holds a NUL byte, which no variable can", name)
		}
	}
	host.Vars = record
	return host, nil
}

// withColumns adds to a host's name what its columns say of how to reach it. Any of them may be empty.
func withColumns(named remote.Target, address, user, port string) (_ remote.Target, err error) {
	addressed, columns := named, remote.Target{User: user}
	if address != "" {
		if addressed, err = remote.ParseTarget(withoutMask(address)); err != nil {
			return named, fmt.Errorf("address: %w", err)
		}
	}
	if port != "" {
		if columns.Port, err = remote.ParsePort(strings.TrimSuffix(port, ".0")); err != nil {
			return named, err
		}
	}
	target := remote.Target{Host: addressed.Host}
	var userErr, portErr error
	target.User, userErr = theOne("user", named.User, addressed.User, columns.User)
	target.Port, portErr = theOne("port", named.Port, addressed.Port, columns.Port)
	return target, cmp.Or(userErr, portErr)
}

// theOne returns the value that all have which are not zero.
func theOne[T comparable](what string, values ...T) (T, error) {
	var none T
	first := cmp.Or(values...)
	for _, each := range values {
		if each != none && each != first {
			return none, fmt.Errorf("the %s is given as both %v and %v; remove one", what, first, each)
		}
	}
	return first, nil
}
