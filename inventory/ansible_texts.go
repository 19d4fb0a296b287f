package inventory

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ansibleTexts is what an inventory's files say and Ansible's JSON does not: how numbers are
// spelt, and which vars have no types. Nor does it say which file won, so a var is known by its name alone.
type ansibleTexts struct {
	// respelled has the error for each number that would be printed otherwise than it is written.
	respelled map[numberInVar]string
	inINI     map[string]bool
}

type numberInVar struct {
	name   string
	number any
}

var (
	parsedSource = regexp.MustCompile(`(?m)^Parsed (.+) inventory source with (?:\S+\.)?(ini|yaml|auto) plugin$`)
	// respelt finds what may be such a number: 3.10; 0644, which YAML takes for octal; 22:30, which it takes for 1350; or +47.
	respelt       = regexp.MustCompile(`[-+]?\b(\d+\.\d+0|0[0-7]+|[1-9]\d*(:[0-5]?\d)+)\b|\+[1-9]\d*\b`)
	topLevelEntry = regexp.MustCompile(`(?m)^[^\s#-].*(\n+(- |[ #}]).*)*`)
	iniKey        = regexp.MustCompile(`(?:^|\s)(\w+)\s*=`)
	iniFraction   = regexp.MustCompile(`(["']*)(-?\b\d+\.\d+0\b)`)
)

// readAnsibleTexts reads the sources that the log of ansible-inventory names, and the vars
// folders. It passes over a file that it cannot read, since Ansible has then not needed it.
func readAnsibleTexts(paths ansiblePaths, log string, encrypted vault) ansibleTexts {
	texts := ansibleTexts{map[numberInVar]string{}, map[string]bool{}}
	read := func(path string, scan func(file, text string)) {
		if text, err := os.ReadFile(path); err == nil {
			scan(relativeTo(paths.own, path), string(text))
		}
	}
	for _, match := range parsedSource.FindAllStringSubmatch(log, -1) {
		if match[2] != "ini" {
			read(match[1], texts.scanYAML)
		} else if encryptedWhole(match[1]) {
			texts.scanINI(inVault, encrypted.text)
		} else {
			read(match[1], texts.scanINI)
		}
	}
	for _, beside := range slices.Compact([]string{paths.inventoryFolder(), paths.playbook}) {
		for _, name := range varsFolders {
			folder := filepath.Join(beside, name)
			_ = fs.WalkDir(os.DirFS(folder), ".", func(path string, _ fs.DirEntry, _ error) error { // it returns no error
				if slices.Contains([]string{"", ".yml", ".yaml", ".json"}, filepath.Ext(path)) || !strings.Contains(path, "/") && !strings.HasSuffix(path, "~") {
					read(filepath.Join(folder, path), texts.scanYAML)
				}
				return nil
			})
		}
	}
	// The encrypted files come as one text, which is no YAML as a whole.
	for _, entry := range topLevelEntry.FindAllString(encrypted.text, -1) {
		texts.scanYAML(inVault, entry)
	}
	return texts
}

// inVault stands for the name of a file whose numbers are secret.
const inVault = "a file that Vault encrypts"

func (t ansibleTexts) noteNumber(file string, line int, name, spelling string, number any, quotes string) {
	why := fmt.Sprintf("%s holds a number in %s that would lose its spelling; put it in quotes", file, name)
	if file != inVault {
		why = respelledMessage(fmt.Sprintf("%s:%d", file, line), name, spelling, number, quotes)
	}
	t.respelled[numberInVar{name, number}] = why
}

// scanINI knows that a host's line loses one pair of quotes before its values are read.
func (t ansibleTexts) scanINI(file, text string) {
	inVars := false
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") {
			continue
		} else if heading, _, _ := strings.Cut(line, "]"); strings.HasPrefix(line, "[") && !strings.Contains(line, "=") {
			inVars = strings.HasSuffix(heading, ":vars")
		}
		quotes, lostQuotes, mostKeys := `'"%s"'`, 1, -1
		if inVars {
			quotes, lostQuotes, mostKeys = `"%s"`, 0, 1
		}
		keys := iniKey.FindAllStringSubmatchIndex(line, mostKeys)
		for _, key := range slices.Backward(keys) {
			name, written := line[key[2]:key[3]], line[key[1]:]
			t.inINI[name], line = true, line[:key[0]]
			for _, match := range iniFraction.FindAllStringSubmatch(written, -1) {
				if number, err := strconv.ParseFloat(match[2], 64); err == nil && len(match[1]) <= lostQuotes {
					t.noteNumber(file, i+1, name, match[2], number, quotes)
				}
			}
		}
	}
}

func (t ansibleTexts) scanYAML(file, text string) {
	if !respelt.MatchString(text) {
		return
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return
		}
		t.scanNode(file, &document, nil, map[keyedAlias]bool{})
	}
}

// keyedAlias lets an alias be followed once under each key, so that one that holds itself ends.
type keyedAlias struct {
	key    string
	target *yaml.Node
}

// scanNode notes a number under each of the keys above it, since any may be its var's name.
func (t ansibleTexts) scanNode(file string, node *yaml.Node, keys []string, followed map[keyedAlias]bool) {
	switch node.Kind {
	case yaml.ScalarNode:
		if number, loses := respelledYAML(node); loses {
			for _, key := range keys {
				t.noteNumber(file, node.Line, key, node.Value, number, `"%s"`)
			}
		}
	case yaml.AliasNode:
		for _, key := range keys {
			if alias := (keyedAlias{key, node.Alias}); !followed[alias] {
				followed[alias] = true
				t.scanNode(file, node.Alias, []string{key}, followed)
			}
		}
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			t.scanNode(file, pair[1], append(slices.Clip(keys), pair[0].Value), followed)
		}
	default:
		for _, item := range node.Content {
			t.scanNode(file, item, keys, followed)
		}
	}
}

// respelledYAML returns the number that Ansible makes of a scalar, if it would be printed otherwise.
func respelledYAML(scalar *yaml.Node) (number any, loses bool) {
	if scalar.Style != 0 || respelt.FindString(scalar.Value) != scalar.Value {
		return nil, false
	} else if whole, err := strconv.ParseInt(scalar.Value, 0, 0); err == nil {
		return int(whole), true
	} else if strings.Contains(scalar.Value, ":") {
		return inBaseSixty(scalar.Value), true
	}
	fraction, err := strconv.ParseFloat(scalar.Value, 64)
	return fraction, err == nil
}

func inBaseSixty(spelling string) (number int) {
	for digit := range strings.SplitSeq(strings.TrimLeft(spelling, "-+"), ":") {
		n, _ := strconv.Atoi(digit) // respelt has matched it
		number = 60*number + n
	}
	if spelling[0] == '-' {
		return -number
	}
	return number
}

// whyRespelled returns the error for a var that holds such a number, or "".
func (t ansibleTexts) whyRespelled(name string, arrived any) string {
	if len(t.respelled) == 0 {
		return ""
	}
	number := findWithin(arrived, func(v any) bool { return t.respelled[numberInVar{name, v}] != "" })
	return t.respelled[numberInVar{name, number}]
}
