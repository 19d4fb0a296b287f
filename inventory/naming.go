package inventory

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sub/sub/internal/value"
)

// naming says which column or key names a host: the one that the generator gives, or if it is empty, a usual one.
type naming string

var usualNameColumns = []string{"host", "name", "hostname"}

func namingBy(column string) naming { return naming(cmp.Or(varName(column), column)) }

// columns returns those that can name a host, strongest first.
func (n naming) columns() []string {
	if n == "" {
		return usualNameColumns
	}
	return []string{string(n)}
}

func (n naming) String() string { return cmp.Or(string(n), "host, name or hostname") }

// cure ends the message of an error that no column names the hosts.
func (n naming) cure() string {
	if n == "" {
		return `if another names the hosts, set column = "HEADING" on this stage`
	}
	return "correct column on this stage"
}

// isHeading reports whether a cell is the heading of a column that can name a host.
func (n naming) isHeading(cell string) bool {
	if n == "" {
		return slices.Contains(usualNameColumns, strings.ToLower(cell))
	}
	return varName(cell) == string(n)
}

// columnOf returns the column that names a record, or "".
func (n naming) columnOf(record Vars) string { return firstOf(record, n.columns()) }

func firstOf(record Vars, columns []string) string {
	if i := slices.IndexFunc(columns, func(column string) bool { return record[column] != nil }); i >= 0 {
		return columns[i]
	}
	return ""
}

// An export of virtual machines has a column Host, which is their hypervisor. These give it away.
var (
	guestColumns     = []string{"vm", "vm_name", "vmname", "virtual_machine", "virtual_machine_name", "virtualmachine", "guest", "guest_name", "instance_name"}
	guestNameColumns = []string{"name", "hostname", "dns_name", "display_name"}
	guestFactColumns = []string{"powerstate", "power_state", "guest_os", "guestos", "vmid", "vm_id", "vm_state", "vm_uuid", "vcpu", "vcpus", "provisioned_space"}
	hypervisorName   = regexp.MustCompile(`^(esxi?|pve|proxmox|hv|hyper-?v|hypervisor|kvm|xen|xcp|vmhost)([^a-z]|$)`)
)

// checkIsNoGuest refuses a record whose host may be only where it runs, unless the generator gives a column.
func (n naming) checkIsNoGuest(record Vars) error {
	host, _ := value.AsText(record["host"])
	if n != "" || host == "" {
		return nil
	}
	host = strings.ToLower(host)
	columns := guestColumns
	if firstOf(record, guestNameColumns) != "" && (firstOf(record, guestFactColumns) != "" || hypervisorName.MatchString(host)) {
		columns = slices.Concat(guestColumns, guestNameColumns)
	}
	for _, column := range columns {
		if guest, _ := value.AsText(record[column]); isAnotherName(strings.ToLower(guest), host) {
			return fmt.Errorf(`host may be the hypervisor of the machine in %s; say which names the hosts, with column = %[1]q or column = "host" on this stage`, column)
		}
	}
	return nil
}

// isAnotherName is false of a mark, of an id, and of the host's own name with or without its domain.
func isAnotherName(text, host string) bool {
	_, isBoolean := value.SpeltBoolean(text)
	_, isNumber := value.SpeltNumber(text)
	return text != "" && !isBoolean && !isNumber && !strings.HasPrefix(host+".", text+".") && !strings.HasPrefix(text, host+".")
}
