package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/internal/textfile"
	"github.com/sub/sub/inventory"
)

// choice is Options.Limit and Options.Where, ready to be applied to hosts.
type choice struct {
	limit      []string
	conditions []condition
}

func (f *Fleet) readChoice() (c choice, err error) {
	if c.conditions, err = f.file.conditions(f.options.Where); err == nil {
		c.limit, err = f.limitPatterns()
	}
	return c, err
}

// choose applies the limit first, so that no condition asks a host outside it about itself.
func (f *Fleet) choose(ctx context.Context, c choice) (err error) {
	f.chosen = f.all
	if len(c.limit) > 0 {
		if f.chosen, err = inventory.Limit(f.all, c.limit); err != nil {
			return fmt.Errorf("--limit: %w", err)
		}
	}
	for _, each := range c.conditions {
		if f.chosen, err = f.narrow(ctx, each); err != nil {
			return fmt.Errorf("--where: %w", err)
		}
	}
	return nil
}

// choiceFlags formats the flags that choose this run's hosts again. Hosts that were
// chosen by their facts are named, since the run may have changed those.
func (f *Fleet) choiceFlags() string {
	if f.chosenByFacts {
		return repeated("--limit", strings.Join(lists.Map(f.chosen, func(host inventory.Host) string { return host.Name }), ","))
	}
	return repeated("--limit", f.options.Limit...) + repeated("--where", f.options.Where...)
}

func isNegation(pattern string) bool { return strings.HasPrefix(pattern, "!") }

// limitPatterns never lets an empty limit mean every host, nor an empty item beside
// a negation mean all the others: it is most likely an unset variable.
func (f *Fleet) limitPatterns() ([]string, error) {
	var patterns []string
	hasEmptyItem := slices.ContainsFunc(f.options.Limit, func(value string) bool {
		return slices.ContainsFunc(strings.Split(value, ","), func(item string) bool { return strings.TrimSpace(item) == "" })
	})
	items := splitList(f.options.Limit)
	for _, item := range items {
		found, err := f.patternsOf(item)
		if err != nil {
			return nil, badInput("--limit %s: %w", item, err)
		} else if len(found) == 0 && isNegation(item) {
			f.warn("--limit " + item + " leaves no host out, since the file names none")
		} else if len(found) == 0 {
			hasEmptyItem = true
		}
		patterns = append(patterns, found...)
	}
	switch {
	case f.options.Limit == nil || slices.ContainsFunc(patterns, func(pattern string) bool { return !isNegation(pattern) }):
	case len(items) == 0 || hasEmptyItem && len(patterns) == 0:
		return nil, errors.New("--limit is empty, so no host matches")
	case hasEmptyItem:
		return nil, errors.New("--limit has an empty item or file, and otherwise only leaves hosts out, so no host matches")
	}
	return patterns, nil
}

// patternsOf reads @file and !@file. Any other item is a pattern itself.
func (f *Fleet) patternsOf(item string) (patterns []string, err error) {
	negation, name, isFile := strings.Cut(item, "@")
	if !isFile || negation != "" && negation != "!" {
		return []string{item}, nil
	}
	var from folder.Folder
	if f.file.confined {
		from.FS = f.file.config.FS
	}
	text, err := textfile.Read(from, name, local.OutputLimit)
	for line := range strings.Lines(strings.ReplaceAll(text, "\r", "\n")) { // a comment must not swallow a negation
		line, _, _ = strings.Cut(line, "#")
		for _, pattern := range splitList([]string{strings.TrimSpace(line)}) {
			patterns = append(patterns, negation+pattern)
		}
	}
	return patterns, err
}
