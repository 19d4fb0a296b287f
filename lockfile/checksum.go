package lockfile

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// File is what a checksum covers of one uploaded file.
type File struct {
	Source   string // the SHA-256 of its bytes, in hex; for a template, before rendering
	Dest     string
	Mode     uint32
	Owner    string
	Group    string
	Template bool
}

// Normalize returns a script as it is summed and run: with LF line ends, and
// without outer white space.
func Normalize(script string) string {
	return strings.TrimSpace(strings.ReplaceAll(script, "\r\n", "\n"))
}

// Checksum identifies a version of a step. Ledgers hold it for years, so what
// goes into it never changes within one format of the ledger.
func Checksum(script, shell string, files []File) string {
	parts := []string{"sub step v1", Normalize(script), shell}
	byDest := func(a, b File) int { return strings.Compare(a.Dest, b.Dest) }
	for _, file := range slices.SortedFunc(slices.Values(files), byDest) {
		parts = append(parts, file.Source, file.Dest, fmt.Sprintf("%04o", file.Mode), file.Owner, file.Group, strconv.FormatBool(file.Template))
	}
	return digest(parts)
}

// Conditions is what decides where a step runs, and with what values.
type Conditions struct {
	When  string
	Let   map[string]string
	Fleet bool
}

// Extend returns the checksum of a step that has these too. With none, it is unchanged.
func (c Conditions) Extend(checksum string) string {
	if c.When == "" && len(c.Let) == 0 && !c.Fleet {
		return checksum
	}
	parts := []string{"sub conditions v1", checksum, Normalize(c.When), strconv.FormatBool(c.Fleet)}
	for _, name := range slices.Sorted(maps.Keys(c.Let)) {
		parts = append(parts, name, Normalize(c.Let[name]))
	}
	return digest(parts)
}

// Removals is what a step removes from a host.
type Removals struct {
	Absent []string // destinations
	Pruned []string // those of folders, each with a last slash
}

// Extend returns the checksum of a step that has these too. With none, it is unchanged.
func (r Removals) Extend(checksum string) string {
	if len(r.Absent)+len(r.Pruned) == 0 {
		return checksum
	}
	head := []string{"sub removals v1", checksum, strconv.Itoa(len(r.Absent))}
	return digest(slices.Concat(head, slices.Sorted(slices.Values(r.Absent)), slices.Sorted(slices.Values(r.Pruned))))
}

// Settings holds a step's params that with gives, as "with NAME", and its entries whose dest is a template, as "each DEST".
type Settings map[string]string

// Extend returns the checksum of a step that has these too. With none, it is unchanged.
func (s Settings) Extend(checksum string) string {
	if len(s) == 0 {
		return checksum
	}
	parts := []string{"sub settings v1", checksum}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		parts = append(parts, name, s[name])
	}
	return digest(parts)
}

// Inputs is what a step is given besides its own text.
type Inputs struct {
	Rendered map[string]string // the SHA-256 of each rendered template, by destination
	Secrets  map[string]string
	Vars     map[string]string // those whose names occur in the step's text
}

// Digest identifies the inputs. It derives from secrets, so it is never shown.
func (in Inputs) Digest() string {
	parts := []string{"sub inputs v1"}
	for _, group := range []map[string]string{in.Rendered, in.Secrets, in.Vars} {
		parts = append(parts, strconv.Itoa(len(group)))
		for _, name := range slices.Sorted(maps.Keys(group)) {
			parts = append(parts, name, group[name])
		}
	}
	return digest(parts)
}

// digest puts each part's length before it, so that no two lists run together.
func digest(parts []string) string {
	var framed []byte
	for _, part := range parts {
		framed = append(append(strconv.AppendInt(framed, int64(len(part)), 10), ':'), part...)
	}
	sum := sha256.Sum256(framed)
	return hex.EncodeToString(sum[:])
}
