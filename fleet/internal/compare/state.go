package compare

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/lockfile"
)

// Kind is that of an Item.
type Kind string

// The kinds.
const (
	Generation Kind = "generation"
	Step       Kind = "step"
	Package    Kind = "package"
	Account    Kind = "account"
	Group      Kind = "group"
	Service    Kind = "service"
	File       Kind = "file"
)

// kinds holds them in the order of a report.
var kinds = []Kind{Generation, Step, Package, Account, Group, Service, File}

// Item is something that a host may have.
type Item struct {
	Kind Kind
	Name string
	// Of is the file whose step it is.
	Of string
}

// State is what a host has. Of each item it holds some traits, such as its version or its mode.
type State map[Item]map[string]string

// The traits that have rules of their own.
const (
	typeTrait    = "type"
	contentTrait = "content"
)

func (s State) set(item Item, trait, value string) {
	if s[item] == nil {
		s[item] = map[string]string{}
	}
	s[item][trait] = value
}

func (s State) setIfPresent(item Item, trait, value string) {
	if s[item] != nil {
		s[item][trait] = value
	}
}

// AddLedger adds which version of each step has run, given the steps of the ledger's file as they are now.
func (s State) AddLedger(file string, steps []lockfile.Step, ledger *lockfile.Ledger) {
	if ledger.Generation != "" {
		s.set(Item{Kind: Generation, Name: file}, "generation", ledger.Generation)
	}
	known := map[string]lockfile.Step{}
	for _, step := range steps {
		known[step.Name] = step
	}
	for name, lock := range ledger.Locks {
		step, inFile := known[name]
		switch item := (Item{Step, name, file}); {
		case lock.Repeatable && !inFile: // only what it has left behind counts
		case lock.Skipped:
			s.set(item, "version", "skipped")
		case lock.Checksum == step.Checksum || step.Accepted(lock.Checksum):
			s.set(item, "version", "the file's")
		default:
			s.set(item, "version", fmt.Sprintf("%.12s", lock.Checksum))
		}
	}
}

// unreadError says that a host could not be described whole, given its complaints.
func unreadError(said []string) error {
	complaints, cure := strings.Join(slices.Compact(slices.Sorted(slices.Values(said))), "\n"), ""
	if strings.Contains(complaints, "Permission denied") {
		cure = fmt.Sprintf("; run again with %s, or add to ignore in [rehearse]", option.Sudo)
	}
	return fmt.Errorf("not all of it can be read, so it cannot be compared%s\n%s", cure, complaints)
}

var errGarbled = errors.New("its description is cut short or garbled")

// add reads what survey.sh prints.
func (s State) add(printed string) error {
	fields := strings.Split(printed, "\x00")[1:]
	if len(fields) < 3 || len(fields)%3 != 0 || fields[len(fields)-3] != "failures" {
		return errGarbled
	} else if said := slices.DeleteFunc(lines(fields[len(fields)-1]), isAbsence); len(said) > 0 {
		return unreadError(said)
	}
	texts := map[string]string{}
	for record := range slices.Chunk(fields[:len(fields)-3], 3) {
		kind, name, text := record[0], record[1], record[2]
		switch kind {
		case "passwd", "group", "passwords", "hosts":
			texts[kind] = text
		case "link":
			s.set(Item{Kind: File, Name: name}, "target", strings.TrimSuffix(text, "\n"))
		default:
			for _, line := range lines(text) {
				if !s.addLine(kind, name, line) {
					return errGarbled
				}
			}
		}
	}
	s.addAccounts(texts["passwd"], texts["group"])
	for _, line := range lines(texts["passwords"]) {
		name, password, _ := strings.Cut(line, " ")
		s.setIfPresent(Item{Kind: Account, Name: name}, "password", password)
	}
	if sum, has := texts["hosts"]; has {
		s.setIfPresent(Item{Kind: File, Name: "/etc/hosts"}, contentTrait, sum)
	}
	return nil
}

// isAbsence is for a complaint about a path that is not there, or has gone meanwhile.
func isAbsence(line string) bool { return strings.HasSuffix(line, "No such file or directory") }

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// addLine is for a line of a record. Where the record has no name, the line has.
func (s State) addLine(kind, name, line string) (understood bool) {
	first, rest, understood := strings.Cut(line, " ")
	switch kind {
	case "packages": // there may be several versions, as of a kernel
		item := Item{Kind: Package, Name: first}
		s.set(item, "version", strings.Join(slices.Sorted(slices.Values(append(strings.FieldsFunc(s[item]["version"], isComma), rest))), ","))
	case "services":
		state, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
		s.set(Item{Kind: Service, Name: first}, "state", state)
	case "sum", "sums":
		s.set(Item{Kind: File, Name: cmp.Or(name, strings.TrimPrefix(rest, " "))}, contentTrait, first)
	case "stat", "stats":
		return s.addStat(strings.SplitN(line+strings.Repeat(":", min(len(name), 1))+name, ":", 6))
	}
	return understood
}

func isComma(r rune) bool { return r == ',' }

var fileTypes = map[uint64]string{0o01: "pipe", 0o02: "device", 0o04: "folder", 0o06: "device", 0o10: "file", 0o12: "link", 0o14: "socket"}

// addStat names an owner where it can, since two hosts seldom number their system accounts alike.
func (s State) addStat(fields []string) (understood bool) {
	mode, err := strconv.ParseUint(fields[0], 16, 16)
	if err != nil || len(fields) < 6 {
		return false
	}
	named := func(name, number string) string { return strings.Replace(name, "UNKNOWN", number, 1) }
	item := Item{Kind: File, Name: fields[5]}
	s.set(item, typeTrait, fileTypes[mode>>12])
	s.set(item, "mode", fmt.Sprintf("%04o", mode&0o7777))
	s.set(item, "owner", named(fields[3], fields[1])+":"+named(fields[4], fields[2]))
	return true
}

// firstPersonsID is where the numbers of people's accounts begin. Below it, they go by the order in which packages came.
const firstPersonsID = 1000

func (s State) addAccounts(passwd, group string) {
	groupNames, memberships := map[string]string{}, map[string][]string{}
	for _, line := range lines(group) {
		if fields := strings.Split(line, ":"); len(fields) == 4 {
			groupNames[fields[2]] = cmp.Or(groupNames[fields[2]], fields[0])
			s.set(Item{Kind: Group, Name: fields[0]}, typeTrait, "group")
			for _, member := range strings.FieldsFunc(fields[3], isComma) {
				memberships[member] = append(memberships[member], fields[0])
			}
		}
	}
	for _, line := range lines(passwd) {
		if fields := strings.Split(line, ":"); len(fields) == 7 {
			item := Item{Kind: Account, Name: fields[0]}
			if id, _ := strconv.Atoi(fields[2]); id > 0 && id < firstPersonsID {
				fields[2] = "a system account's"
			}
			s.set(item, "uid", fields[2])
			s.set(item, "groups", strings.Join(append([]string{cmp.Or(groupNames[fields[3]], fields[3])}, slices.Sorted(slices.Values(memberships[item.Name]))...), ","))
			s.set(item, "home", fields[5])
			s.set(item, "shell", fields[6])
		}
	}
}
