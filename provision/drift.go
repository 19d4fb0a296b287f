package provision

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

const (
	probeTimeout = 30 * time.Second
	pathsPerCall = 200
	diffLimit    = 256 << 10
	diffsPerStep = 20
)

// lookForDrift checks the repeatable steps that are otherwise done, and decides again.
func (j *job) lookForDrift(seen survey, decision lockfile.Decision) (lockfile.Decision, error) {
	var suspects []int
	var uploads []*upload
	for i, s := range j.steps[:j.through] {
		if s.Repeatable && decision.Needs[i] == lockfile.Done && !j.ran[i] && (s.Probe != "" || len(s.uploads) > 0) {
			suspects, uploads = append(suspects, i), append(uploads, s.uploads...)
		}
	}
	if len(suspects) == 0 {
		return decision, nil
	}
	found, err := j.describe(uploads)
	if err != nil {
		return decision, err
	}
	history := j.history
	history.Steps = slices.Clone(history.Steps)
	var probed []int
	var probes []remote.Command
	for _, i := range suspects {
		s := j.steps[i]
		history.Steps[i].Drifted = slices.ContainsFunc(s.uploads, func(u *upload) bool { return j.difference(u, found[u.Dest]) != "" })
		if s.Probe != "" && !history.Steps[i].Drifted {
			// Without pipefail: "list | grep -q x" would fail at random.
			probe := remote.Command{Script: "set -eu; " + s.Probe, Env: j.env(s), Timeout: cmp.Or(s.Timeout, probeTimeout), Silent: true}
			probed, probes = append(probed, i), append(probes, probe)
		}
	}
	outcomes, err := j.Batch(probes)
	if err != nil {
		return decision, err
	}
	var doubts []string
	for n, outcome := range outcomes {
		step := &history.Steps[probed[n]]
		step.Drifted = outcome.Status != 0 || outcome.Err != nil
		if outcome.Err != nil {
			doubts = append(doubts, fmt.Sprintf("the probe of step %s %v, which counts as drift", step.Name, outcome.Err))
		} else if outcome.Status == 127 {
			doubts = append(doubts, fmt.Sprintf("the probe of step %s did not find a command, which counts as drift", step.Name))
		}
	}
	decision = lockfile.Decide(history, seen.Ledger)
	j.report(seen, decision)
	j.result.Warnings = append(j.result.Warnings, doubts...)
	return decision, nil
}

// hostFile is what a host has at a destination.
type hostFile struct {
	exists, plain bool
	hash          string
	mode          uint32
	owner, group  [2]string // number and name
}

// describe looks at every destination in one round trip.
func (s *session) describe(uploads []*upload) (map[string]hostFile, error) {
	if len(uploads) > 0 {
		if err := s.send(lookLibrary, describeRequest(uploads)); err != nil {
			return nil, err
		}
	}
	return s.hearDescriptions(uploads)
}

func describeRequest(uploads []*upload) string {
	var request strings.Builder
	for chunk := range slices.Chunk(uploads, pathsPerCall) {
		request.WriteString("describe")
		for _, u := range chunk {
			request.WriteString(" " + remote.Quote(u.Dest))
		}
		request.WriteByte('\n')
	}
	return request.String()
}

func (s *session) hearDescriptions(uploads []*upload) (map[string]hostFile, error) {
	found := make(map[string]hostFile, len(uploads))
	for chunk := range slices.Chunk(uploads, pathsPerCall) {
		reply, body, err := s.hearAll()
		if err != nil {
			return nil, err
		} else if len(reply.Word(1)) != len(chunk) {
			return nil, unexpected(reply, body)
		}
		for i, u := range chunk {
			found[u.Dest] = hostFile{exists: reply[1][i] != '-', plain: reply[1][i] == 'f'}
		}
		parseDescriptions(body, found)
	}
	return found, nil
}

func parseDescriptions(body string, found map[string]hostFile) {
	for line := range strings.SplitSeq(body, "\n") {
		if fields := strings.SplitN(line, "\t", 7); len(fields) == 7 && fields[0] == "stat" {
			file := found[fields[6]]
			mode, _ := strconv.ParseUint(fields[1], 8, 32) // nonsense reads as a mode that differs
			file.mode, file.owner, file.group = uint32(mode), [2]string(fields[2:4]), [2]string(fields[4:6])
			found[fields[6]] = file
		} else if hash, path, ok := strings.Cut(line, "  "); ok {
			if plain, escaped := strings.CutPrefix(hash, `\`); escaped {
				hash, path = plain, strings.ReplaceAll(path, `\\`, `\`)
			}
			file := found[path]
			file.hash = hash
			found[path] = file
		}
	}
}

// difference says how a host's file differs from what it should be, or "".
func (b *binding) difference(u *upload, file hostFile) string {
	switch {
	case !file.exists:
		return "new file"
	case !file.plain:
		return "replaces something that is not a plain file"
	}
	var differences []string
	if file.hash != b.content(u).hash {
		differences = append(differences, "content")
	}
	if file.mode != u.Mode {
		differences = append(differences, fmt.Sprintf("mode %04o to %04o", file.mode, u.Mode))
	}
	if u.Owner != "" && !slices.Contains(file.owner[:], u.Owner) {
		differences = append(differences, fmt.Sprintf("owner %s to %s", file.owner[1], u.Owner))
	}
	if u.Group != "" && !slices.Contains(file.group[:], u.Group) {
		differences = append(differences, fmt.Sprintf("group %s to %s", file.group[1], u.Group))
	}
	return strings.Join(differences, ", ")
}
