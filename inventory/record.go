package inventory

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/remote"
)

// nameColumns are those that can name a host, strongest first.
var nameColumns = []string{"host", "name", "hostname"}

var errNoName = errors.New("there is no host, name or hostname")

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
	respelled map[string]string
}

// nameColumnOf returns the index in nameColumns of the strongest that a record has, or -1.
func nameColumnOf(record Vars) int {
	return slices.IndexFunc(nameColumns, func(key string) bool { return record[key] != nil })
}

func entryOf(record Vars) entry {
	var name string
	if column := nameColumnOf(record); column >= 0 {
		name = value.Format(record[nameColumns[column]])
	}
	host, err := hostOf(record)
	if err != nil {
		host = Host{Name: name, Vars: record}
	}
	return entry{Host: host, fault: err}
}

// hostOf makes a host of a row or an object. The other fields become its vars.
func hostOf(record Vars) (Host, error) {
	take := func(key string) string {
		field, given := record[key]
		delete(record, key)
		if !given {
			return ""
		}
		return strings.TrimSpace(value.Format(field))
	}
	column := nameColumnOf(record)
	if column < 0 {
		return Host{}, errNoName
	}
	switch record[nameColumns[column]].(type) {
	case string, value.Text, int:
	default:
		return Host{}, fmt.Errorf("%s must be a string, not %.40s", nameColumns[column], value.Format(record[nameColumns[column]]))
	}
	host, err := ParseHost(withoutMask(take(nameColumns[column])))
	if err != nil {
		return Host{}, err
	}

	// What the name itself says of user and port wins over the columns.
	columns := remote.Target{Host: host.Target.Host}
	if address := take("address"); address != "" {
		if columns, err = remote.ParseTarget(withoutMask(address)); err != nil {
			return Host{}, fmt.Errorf("address: %w", err)
		}
	}
	if user := take("user"); columns.User == "" {
		columns.User = user
	}
	if port := take("port"); port != "" && columns.Port == 0 {
		if columns.Port, err = remote.ParsePort(strings.TrimSuffix(port, ".0")); err != nil {
			return Host{}, err
		}
	}
	host.Target.Host = columns.Host
	if host.Target.User == "" {
		host.Target.User = columns.User
	}
	if host.Target.Port == 0 {
		host.Target.Port = columns.Port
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
