package sshconfig

import (
	"net/netip"
	"os"
	"strings"
	"unicode"
)

// hostPatterns lists the names and patterns by which ssh's config files can tell one
// host from another. Hosts that match the same ones can share an ssh -G answer.
type hostPatterns struct {
	opaque    bool            // the config tells hosts apart in some other way, such as Match exec
	usesPort  bool            // ssh -G puts the port into another value
	kexLists  []string        // the value of each KexAlgorithms line
	names     map[string]bool // named in full somewhere
	wildcards []string
}

func readHostPatterns(files []string) *hostPatterns {
	h := &hostPatterns{names: map[string]bool{}, opaque: len(files) == 0}
	for _, file := range files {
		text, err := os.ReadFile(file)
		h.opaque = h.opaque || err != nil
		for line := range strings.Lines(string(text)) {
			h.note(cutKeyword(line))
		}
	}
	return h
}

// note takes in one line of a config file.
func (h *hostPatterns) note(keyword, rest string) {
	switch keyword {
	case "host", "match", "hostname":
		rest = strings.NewReplacer(`"`, "", "'", "").Replace(rest)
		words := strings.FieldsFunc(rest, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",!=", r) })
		for i, word := range words {
			lower := strings.ToLower(word)
			switch {
			case keyword == "match" && i == 1 && strings.EqualFold(words[0], "sessiontype"): // its exec runs nothing
			case keyword == "match" && lower == "exec", strings.Contains(word, `\`):
				h.opaque = true
			case strings.ContainsAny(word, "*?"):
				h.wildcards = append(h.wildcards, word, lower) // Match folds case, Host does not
			default:
				h.names[lower] = true
			}
		}
	case "kexalgorithms":
		h.kexLists = append(h.kexLists, strings.Trim(rest, "\"' \t\r\n"))
	case "include":
		h.opaque = h.opaque || strings.Contains(rest, "%")
	case "controlpath", "proxycommand": // a shared ControlPath is never used, and ssh -G expands no ProxyCommand
	default:
		if !strings.HasPrefix(keyword, "#") {
			h.opaque = h.opaque || strings.Contains(rest, "%C") // it hides the name in a hash
			h.usesPort = h.usesPort || strings.Contains(rest, "%p")
		}
	}
}

// classOf returns the same class for hosts that every pattern treats alike. It
// reports false for a host that must be asked about by name.
func (h *hostPatterns) classOf(host string) (string, bool) {
	if h.opaque || h.names[host] || !keptAsWritten(host) {
		return "", false
	}
	class := make([]byte, len(h.wildcards))
	for i, pattern := range h.wildcards {
		if MatchWildcard(pattern, host) {
			class[i] = 1
		}
	}
	return string(class), true
}

// keptAsWritten is false for names that ssh folds to lower case, and addresses
// such as 127.1 that it rewrites.
func keptAsWritten(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.String() == host && address.Zone() == ""
	}
	label := host[strings.LastIndexByte(host, '.')+1:]
	return host == strings.ToLower(host) && label != "" && !unicode.IsDigit(rune(label[0]))
}

// MatchWildcard matches as ssh does: only * and ? are special.
func MatchWildcard(pattern, text string) bool {
	p, t, star, resume := 0, 0, -1, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, t
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == text[t]):
			p, t = p+1, t+1
		case star >= 0:
			resume++
			p, t = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}
