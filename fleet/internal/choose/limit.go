// Package choose narrows an inventory to the hosts of one run: by a limit, and by conditions on their vars and facts.
package choose

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/textfile"
	"github.com/sub/sub/inventory"
)

// ErrNoMatch is wrapped by the error of a condition, or an empty limit, that leaves no host.
var ErrNoMatch = errors.New("no host matches")

func isNegation(pattern string) bool { return strings.HasPrefix(pattern, "!") }

// Patterns returns the items of a limit, with those of the files that it names. It never lets
// an empty limit mean every host, nor an empty item beside a negation mean all the
// others: that is most likely an unset variable.
func Patterns(limit []string, from folder.Folder, warn func(string)) ([]string, error) {
	var patterns []string
	hasEmptyItem := slices.ContainsFunc(limit, func(value string) bool {
		return slices.ContainsFunc(strings.Split(value, ","), func(item string) bool { return strings.TrimSpace(item) == "" })
	})
	items := option.Split(limit)
	for _, item := range items {
		found, err := patternsOf(item, from)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", option.Limit, item, err)
		} else if len(found) == 0 && isNegation(item) {
			warn(fmt.Sprintf("%s %s leaves no host out, since the file names none", option.Limit, item))
		} else if len(found) == 0 {
			hasEmptyItem = true
		}
		patterns = append(patterns, found...)
	}
	switch {
	case limit == nil || slices.ContainsFunc(patterns, func(pattern string) bool { return !isNegation(pattern) }):
	case len(items) == 0 || hasEmptyItem && len(patterns) == 0:
		return nil, fmt.Errorf("%s is empty, so %w", option.Limit, ErrNoMatch)
	case hasEmptyItem:
		return nil, fmt.Errorf("%s has an empty item or file, and otherwise only leaves hosts out, so %w", option.Limit, ErrNoMatch)
	}
	return patterns, nil
}

// Named returns a function that tells the hosts which the patterns give by name or address from those that a glob or a group picks.
func Named(hosts []inventory.Host, patterns []string) func(name string) bool {
	isHost := Among(hosts)
	var named []inventory.Host
	for _, pattern := range patterns {
		if isHost(pattern) {
			named = append(named, inventory.Host{Name: pattern})
		} else if !strings.ContainsAny(pattern, "!*?[") && !strings.HasPrefix(pattern, "group:") {
			picked, _ := inventory.Limit(hosts, []string{pattern}) // other patterns may have left them out
			named = append(named, picked...)
		}
	}
	return Among(named)
}

// patternsOf reads @file and !@file. Any other item is a pattern itself.
func patternsOf(item string, from folder.Folder) (patterns []string, err error) {
	negation, name, isFile := strings.Cut(item, "@")
	if !isFile || negation != "" && negation != "!" {
		return []string{item}, nil
	}
	text, err := textfile.Read(from, name, local.OutputLimit)
	for line := range strings.Lines(strings.ReplaceAll(text, "\r", "\n")) { // a comment must not swallow a negation
		line, _, _ = strings.Cut(line, "#")
		for _, pattern := range option.Split([]string{strings.TrimSpace(line)}) {
			patterns = append(patterns, negation+pattern)
		}
	}
	return patterns, err
}

// Managed leaves out the hosts that have manage = false. If none has, it returns the same slice.
func Managed(hosts []inventory.Host) []inventory.Host {
	if isUnmanaged := func(host inventory.Host) bool { return host.Unmanaged }; slices.ContainsFunc(hosts, isUnmanaged) {
		return slices.DeleteFunc(slices.Clone(hosts), isUnmanaged)
	}
	return hosts
}

// Names returns those of the hosts.
func Names(hosts []inventory.Host) []string {
	return lists.Map(hosts, func(host inventory.Host) string { return host.Name })
}
