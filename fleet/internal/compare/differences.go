package compare

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// Difference is one way in which two hosts differ.
type Difference struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// File is the one whose step it is.
	File string `json:"file,omitempty"`
	// Only names the side that has it, if the other does not.
	Only string `json:"only,omitempty"`
	// Trait is what differs otherwise, and Values has that for each side, unless it is a file's content.
	Trait  string   `json:"trait,omitempty"`
	Values []string `json:"values,omitempty"`
}

// Side is one of the two that are compared.
type Side struct {
	Name  string
	State State
}

// differences returns what differs, by kind and name.
func (s Scope) differences(first, second Side) (all []Difference) {
	items, filled := maps.Clone(first.State), map[Item]bool{}
	maps.Copy(items, second.State)
	for item := range items {
		filled[Item{Kind: item.Kind, Name: path.Dir(item.Name)}] = item.Kind == File
	}
	for item := range items {
		a, b := first.State[item], second.State[item]
		found := Difference{Kind: item.Kind, Name: item.Name, File: item.Of}
		switch {
		case s.ignores(item) || leadsToOwnCertificate(a) || leadsToOwnCertificate(b):
		case a != nil && b != nil:
			all = append(all, found.inTraits(a, b)...)
		case filled[item]: // what is in the folder says it all
		case a != nil:
			found.Only = first.Name
			all = append(all, found)
		default:
			found.Only = second.Name
			all = append(all, found)
		}
	}
	slices.SortFunc(all, func(a, b Difference) int {
		return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), strings.Compare(a.File, b.File), strings.Compare(a.Name, b.Name), strings.Compare(a.Trait, b.Trait))
	})
	return all
}

// leadsToOwnCertificate is for the link that Debian names after a hash of the host's name.
func leadsToOwnCertificate(traits map[string]string) bool {
	return traits["target"] == "ssl-cert-snakeoil.pem"
}

// inTraits returns the difference once for each trait that is not alike. Between two types, no other trait counts.
func (d Difference) inTraits(a, b map[string]string) (all []Difference) {
	traits := maps.Clone(a)
	maps.Copy(traits, b)
	for trait := range traits {
		if a[trait] != b[trait] && (trait == typeTrait || a[typeTrait] == b[typeTrait]) {
			d.Trait, d.Values = trait, nil
			if trait != contentTrait {
				d.Values = []string{a[trait], b[trait]}
			}
			all = append(all, d)
		}
	}
	return all
}
