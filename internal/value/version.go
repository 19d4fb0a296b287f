package value

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Version is a text with the order of releases: 1.9 < 1.10-rc1 < 1.10 = 1.10.0 < 1.10-2.
type Version struct {
	text string
	// epoch is the 1 of Debian's 1:9.2, or "".
	epoch   string
	numbers []string
	// suffix is what follows the numbers, as runs of digits and of letters.
	suffix []string
	early  bool // whether the suffix is that of a pre-release
}

var (
	versionParts = regexp.MustCompile(`^(?:(\d+):)?[vV]?(\d+(?:\.\d+)*)([-+~._]?[A-Za-z\d][-+~._A-Za-z\d]*)?$`)
	suffixRuns   = regexp.MustCompile(`\d+|[a-z]+|~`)
	// earlySuffix leaves out the a of OpenSSL's 1.1.1a, which follows its release.
	earlySuffix = regexp.MustCompile(`^(~|[-._]?(alpha|beta|rc|pre|preview|dev|snapshot)([^a-z]|$)|[ab]\d)`)
)

// ParseVersion reads a text or a whole number. A float is refused, since 3.10 is 3.1 by then.
func ParseVersion(v any) (Version, error) {
	text, isText := AsText(v)
	switch v := v.(type) {
	case Version:
		return v, nil
	case Broken:
		return Version{}, v
	}
	if number, isNumber := numberOf(v); isNumber {
		text, isText = Format(number), true
		if strings.Contains(text, ".") {
			return Version{}, Unfit("%s may have lost a 0; put a version in quotes", Describe(v))
		}
	}
	parts := versionParts.FindStringSubmatch(strings.TrimSpace(text))
	if !isText || parts == nil || withUnit.MatchString(text) {
		return Version{}, notA(v, "not a version, such as 1.2.3 or v5.15.0-91-generic")
	}
	suffix := strings.ToLower(parts[3])
	return Version{parts[0], parts[1], strings.Split(parts[2], "."), suffixRuns.FindAllString(suffix, -1), earlySuffix.MatchString(suffix)}, nil
}

func (v Version) String() string { return v.text }

// Describe implements what the function of that name looks for.
func (v Version) Describe() string { return "the version " + v.text }

// MarshalJSON gives its text.
func (v Version) MarshalJSON() ([]byte, error) { return json.Marshal(v.text) }

func (v Version) compare(other Version) (int, error) {
	if (v.epoch == "") != (other.epoch == "") && strings.Trim(v.epoch+other.epoch, "0") != "" {
		return 0, fmt.Errorf("only one of the versions %s and %s has an epoch, the number before a colon; give one to both", v, other)
	}
	order := compareRuns(cmp.Or(v.epoch, "0"), cmp.Or(other.epoch, "0"))
	for i := range max(len(v.numbers), len(other.numbers)) {
		order = cmp.Or(order, compareRuns(v.number(i), other.number(i)))
	}
	return cmp.Or(order, v.stage()-other.stage(), slices.CompareFunc(v.endedSuffix(), other.endedSuffix(), compareRuns)), nil
}

func (v Version) number(i int) string {
	if i < len(v.numbers) {
		return v.numbers[i]
	}
	return "0"
}

// stage is -1 before the release, 0 for it, and 1 after.
func (v Version) stage() int {
	if v.early {
		return -1
	}
	return min(len(v.suffix), 1)
}

// endedSuffix has an empty run at its end, which a ~ comes before.
func (v Version) endedSuffix() []string { return append(slices.Clip(v.suffix), "") }

// compareRuns puts a ~ first, then the end, then letters, then numbers of any length.
func compareRuns(a, b string) int {
	rank := func(run string) int {
		switch {
		case run == "~":
			return 0
		case run == "":
			return 1
		case run[0] > '9':
			return 2
		}
		return 3
	}
	if rank(a) != 3 || rank(b) != 3 {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a, b))
	}
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(len(a)-len(b), strings.Compare(a, b))
}
