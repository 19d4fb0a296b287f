package inventory

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ansibleFiles is an Ansible inventory, read without Ansible, which would run its
// scripts and plugins. A value is kept as it is written.
type ansibleFiles struct {
	groups map[string]ansibleGroup
	// groupVars and hostVars hold, by name, a layer for each place that sets any.
	groupVars, hostVars map[string][]Vars
}

// readAnsibleFiles returns what a stage's files say of each host, by name.
func readAnsibleFiles(stage FromAnsible, files Files) map[string]mention {
	a := ansibleFiles{map[string]ansibleGroup{}, map[string][]Vars{}, map[string][]Vars{}}
	sources, beside := files(stage.Path), stage.Path
	if _, isFile := sources["."]; isFile {
		beside = filepath.Dir(stage.Path)
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if folder, _, _ := strings.Cut(name, "/"); !slices.Contains(varsFolders, folder) {
			a.readSource(sources[name])
		}
	}
	for _, dir := range slices.Compact([]string{filepath.Clean(beside), filepath.Clean(stage.PlaybookDir)}) {
		readVarsFolder(files(filepath.Join(dir, "group_vars")), a.groupVars)
		readVarsFolder(files(filepath.Join(dir, "host_vars")), a.hostVars)
	}

	mentions, memberships, chosen := map[string]mention{}, ansibleMemberships(a.groups), cmp.Or(stage.Group, everyHost)
	for _, group := range a.groups {
		for _, host := range group.Hosts {
			groups := slices.Sorted(slices.Values(memberships[host]))
			if chosen == everyHost || slices.Contains(groups, chosen) {
				mentions[host] = a.mentionOf(host, groups)
			}
		}
	}
	return mentions
}

func (a ansibleFiles) mentionOf(host string, groups []string) mention {
	found := mention{groups: groups}
	for _, group := range append([]string{everyHost}, groups...) {
		found.vars = append(found.vars, a.groupVars[group]...)
	}
	found.vars = append(found.vars, a.hostVars[host]...)
	for _, vars := range found.vars {
		if address, isText := vars["ansible_host"].(string); isText {
			found.address = address
		}
	}
	return found
}

func (a ansibleFiles) readSource(path string) {
	text, _ := os.ReadFile(path) // Collect reports it
	var groups map[string]yaml.Node
	if encrypted := encryptedVars(text); encrypted != nil {
		a.groupVars[everyHost] = append(a.groupVars[everyHost], encrypted)
	} else if yaml.Unmarshal(text, &groups) != nil {
		a.readINI(string(text))
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		a.readYAMLGroup(name, new(groups[name]), 0)
	}
}

// deepestGroup ends a loop of aliases.
const deepestGroup = 20

func (a ansibleFiles) readYAMLGroup(name string, node *yaml.Node, depth int) {
	var group struct {
		Hosts, Children map[string]yaml.Node
		Vars            yaml.Node
	}
	if depth > deepestGroup || node.Decode(&group) != nil {
		return
	}
	a.groupVars[name] = append(a.groupVars[name], yamlVars(&group.Vars))
	for _, pattern := range slices.Sorted(maps.Keys(group.Hosts)) {
		a.addHosts(name, pattern, yamlVars(new(group.Hosts[pattern])))
	}
	for _, child := range slices.Sorted(maps.Keys(group.Children)) {
		a.addChild(name, child)
		a.readYAMLGroup(child, new(group.Children[child]), depth+1)
	}
}

func yamlVars(node *yaml.Node) Vars {
	var decoded map[string]any
	_ = node.Decode(&decoded) // what is no table sets no var
	vars := Vars{}
	for name, each := range decoded {
		vars[name] = fmt.Sprint(each) // which prints a table in key order
	}
	return vars
}

var (
	iniHeading    = regexp.MustCompile(`^\[([^\]:\s]+)(?::(\w+))?\]`)
	iniAssignment = regexp.MustCompile(`\s(\w+)=((?:"[^"]*"|'[^']*'|\S)*)`)
)

func (a ansibleFiles) readINI(text string) {
	group, section := "ungrouped", ""
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		switch heading := iniHeading.FindStringSubmatch(line); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case heading != nil:
			group, section = heading[1], heading[2]
		case section == "vars":
			name, written, _ := strings.Cut(line, "=")
			a.groupVars[group] = append(a.groupVars[group], Vars{strings.TrimSpace(name): strings.TrimSpace(written)})
		case section == "children":
			a.addChild(group, strings.Fields(line)[0])
		default:
			vars := Vars{}
			for _, assignment := range iniAssignment.FindAllStringSubmatch(line, -1) {
				vars[assignment[1]] = assignment[2]
			}
			a.addHosts(group, strings.Fields(line)[0], vars)
		}
	}
}

func (a ansibleFiles) addChild(name, child string) {
	group := a.groups[name]
	group.Children = append(group.Children, child)
	a.groups[name] = group
}

var (
	// hostRange matches [01:20] and [a:f]. With a stride, it is taken to name the hosts between too.
	hostRange   = regexp.MustCompile(`\[(\d+|[a-zA-Z]):(\d+|[a-zA-Z])(?::\d+)?\]`)
	hostAndPort = regexp.MustCompile(`^(?:\[(.*)\]|([^:]*)):\d+$`)
)

func (a ansibleFiles) addHosts(name, written string, vars Vars) {
	hosts, err := parseBraces(hostAndPort.ReplaceAllString(hostRange.ReplaceAllString(written, "{$1..$2}"), "$1$2"))
	group := a.groups[name]
	for i := 0; err == nil && i < hosts.count; i++ {
		host := hosts.name(i)
		group.Hosts, a.hostVars[host] = append(group.Hosts, host), append(a.hostVars[host], vars)
	}
	a.groups[name] = group
}

// readVarsFolder adds a layer for each file, to the group or host that the file or its folder is named for.
func readVarsFolder(files map[string]string, layers map[string][]Vars) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		owner, _, inFolder := strings.Cut(name, "/")
		if extension := filepath.Ext(owner); !inFolder && slices.Contains([]string{".yml", ".yaml", ".json"}, extension) {
			owner = strings.TrimSuffix(owner, extension)
		}
		text, _ := os.ReadFile(files[name]) // Collect reports it
		var document yaml.Node
		if encrypted := encryptedVars(text); encrypted != nil {
			layers[owner] = append(layers[owner], encrypted)
		} else if yaml.Unmarshal(text, &document) == nil {
			layers[owner] = append(layers[owner], yamlVars(&document))
		}
	}
}

// encryptedVars returns nil for a file that Vault does not encrypt.
func encryptedVars(text []byte) Vars {
	if !strings.HasPrefix(string(text), ciphertext) {
		return nil
	}
	return Vars{ciphertext: fmt.Sprintf("%x", sha256.Sum256(text))}
}
