package site

import (
	"encoding/csv"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/tree"
)

func (w *writer) portInInventory() bool { return w.Spelling.Chance("port column", 40) }

// inventory returns the stages of [[collect]].
func (w *writer) inventory(given inventoryVars) tree.List {
	managed := slices.DeleteFunc(slices.Clone(w.Hosts), func(host *Host) bool { return host.Unmanaged })
	stages := w.generators(listing{"hosts", managed, true}, given)
	if len(managed) < len(w.Hosts) { // a host that another generator manages is managed
		others := dice.Pick(w.Spelling, "others", w.Hosts[len(managed):], w.Hosts)
		stages = append(stages, w.generators(listing{"others", others, false}, given)...)
	}
	edge := tree.Table{"type": tree.Text("gen/list"), "hosts": tree.Texts(HostNames[0]), "groups": tree.Texts("edge")}
	if w.portInInventory() { // the name alone would be another host
		edge = tree.Table{"type": tree.Text("gen/file"), "path": w.add("edge.csv", fmt.Sprintf("host,port\n%s,%d\n", HostNames[0], w.Port)), "groups": edge["groups"]}
	}
	return append(append(stages, edge), w.filters()...)
}

// listing is some hosts, and what the files that list them are called.
type listing struct {
	name    string
	hosts   []*Host
	managed bool
}

// generators returns those that find a listing's hosts, by themselves or through another file.
func (w *writer) generators(l listing, given inventoryVars) tree.List {
	var stages tree.List
	if w.Spelling.Chance("borrows "+l.name, 20) {
		lent := w.readers(l, inventoryVars{own: given.own})
		stages = tree.List{w.withVars(w.borrow(l.name+".toml", lent, l.managed), given.generator)}
	} else {
		stages = w.readers(l, given)
	}
	for _, stage := range stages {
		if generator, ok := stage.(tree.Table); ok && !l.managed {
			generator["manage"] = tree.Bool(false)
		}
	}
	return stages
}

func (w *writer) readers(l listing, given inventoryVars) tree.List {
	switch format := dice.Pick(w.Spelling, "inventory", "csv", "json", "list", "csv", "json", "list", "csv", "words", "ansible"); format {
	case "csv", "json":
		return tree.List{w.withVars(w.table(l, format, given.own), given.generator)}
	case "ansible":
		return tree.List{w.withVars(w.ansible(l, given.own), given.generator)}
	default:
		return w.oneByOne(l, format, given)
	}
}

func (*writer) withVars(generator, vars tree.Table) tree.Table {
	generator["groups"] = tree.Texts("web")
	if len(vars) > 0 {
		generator["vars"] = vars
	}
	return generator
}

// own returns a host's own values, with their types.
func (w *writer) own(host *Host, more tree.Table) tree.Table {
	values := tree.Table{"rack": tree.Int(host.Rack), "debug": tree.Bool(host.Debug), "release": tree.Text(host.release())}
	if w.Doubtful {
		values["release"] = tree.Fraction(host.release())
	}
	maps.Copy(values, more)
	return values
}

// reach returns the columns that say where a host is.
func (w *writer) reach(host *Host, nameColumn string) tree.Table {
	row := keys{Table: tree.Table{nameColumn: tree.Text(host.Name), "address": tree.Text(w.Addresses[host.Name])}}
	row.setIf(w.portInInventory(), "port", tree.Int(w.Port))
	return row.Table
}

// oneByOne gives each host a generator whose vars are its values, and then adds their addresses.
func (w *writer) oneByOne(l listing, format string, given inventoryVars) (stages tree.List) {
	var addresses tree.List
	for _, host := range l.hosts {
		generator := tree.Table{"type": tree.Text("gen/list"), "hosts": tree.Texts(host.Name)}
		if format == "words" {
			generator = w.reader(host.Name+".txt", format, host.Name+" # a comment\n")
		}
		vars := w.own(host, given.own)
		maps.Copy(vars, given.generator)
		stages, addresses = append(stages, w.withVars(generator, vars)), append(addresses, w.reach(host, "host"))
	}
	return append(stages, tree.Table{"type": tree.Text("gen/file"), "path": w.add(l.name+"-addresses.json", tree.JSON(addresses)+"\n")})
}

// reader makes a file, and returns a generator that reads it.
func (w *writer) reader(path, format, text string) tree.Table {
	t := keys{tree.Table{"type": tree.Text("gen/file"), "path": w.add(path, text)}, w.Spelling.In("reader")}
	if t.dice.Chance("bash", 15) {
		t.Table = tree.Table{"type": tree.Text("gen/bash"), "cmd": tree.Text("cat " + path), "format": tree.Text(format)}
		t.maybe(30, "timeout", tree.Text("2m"))
	}
	t.maybe(30, "format", tree.Text(format))
	return t.Table
}

func (w *writer) table(l listing, format string, more tree.Table) tree.Table {
	column := dice.Pick(w.Spelling, "column", "host", "name", "vm")
	var rows []tree.Table
	for _, host := range l.hosts {
		row := w.own(host, more)
		maps.Copy(row, w.reach(host, column))
		rows = append(rows, row)
	}
	text := w.csv(rows)
	if format == "json" {
		text = ""
		for _, row := range rows {
			text += tree.JSON(row) + "\n"
		}
	}
	generator := w.reader(l.name+"."+format, format, text)
	if column == "vm" {
		generator["column"] = tree.Text(column)
	}
	return generator
}

func (w *writer) csv(rows []tree.Table) string {
	var text strings.Builder
	table := csv.NewWriter(&text)
	table.Comma, table.UseCRLF = dice.Pick(w.Spelling, "separator", ',', ';', '\t'), w.Spelling.Chance("csv crlf", 20)
	columns := slices.Sorted(maps.Keys(rows[0]))
	records := [][]string{nil}
	for _, column := range columns {
		records[0] = append(records[0], dice.Pick(w.Spelling, "headings", column, strings.ToUpper(column[:1])+column[1:]))
	}
	for _, row := range rows {
		var cells []string
		for _, column := range columns {
			cells = append(cells, w.untyped(column, row[column]))
		}
		records = append(records, cells)
	}
	_ = table.WriteAll(records) // a Builder takes anything
	return text.String()
}

// ansible writes an inventory in YAML, and beside it what ansible-inventory would print for it.
func (w *writer) ansible(l listing, more tree.Table) tree.Table {
	t := keys{tree.Table{"type": tree.Text("gen/ansible")}, w.Spelling.In("ansible")}
	t.maybe(40, "group", tree.Text("servers"))
	t.maybe(30, "playbook_dir", tree.Text("."))
	ignores := t.maybe(30, "ignore", tree.Texts("ansible_ssh_common_args"))
	hosts, names := tree.Table{}, tree.List{}
	for _, host := range l.hosts {
		vars := keys{Table: w.own(host, more)}
		vars.Table["ansible_host"] = tree.Text(w.Addresses[host.Name])
		vars.setIf(w.portInInventory(), "ansible_port", tree.Int(w.Port))
		vars.setIf(ignores, "ansible_ssh_common_args", tree.Text("-o Compression=yes"))
		vars.setIf(w.Doubtful, "release", tree.Text("{{ next_release }}"))
		hosts[host.Name], names = vars.Table, append(names, tree.Text(host.Name))
	}
	t.Table["path"] = w.add(l.name+".yml", tree.JSON(tree.Table{"servers": tree.Table{"hosts": hosts}})+"\n")
	w.add(l.name+".yml.listed", tree.JSON(tree.Table{
		"_meta": tree.Table{"hostvars": hosts}, "all": tree.Table{"children": tree.Texts("ungrouped", "servers")}, "servers": tree.Table{"hosts": names},
	})+"\n")
	return t.Table
}

// FilterLogsIn reports whether the file has fil/ssh.
func (s *Site) FilterLogsIn() bool { return s.DropsUnreachable && s.settings.Chance("fil/ssh", 30) }

func (w *writer) filters() (stages tree.List) {
	d := w.settings.In("filter")
	if w.Match != nil && w.Spelling.Chance("fil/bash", 25) {
		var names []string
		for _, host := range w.Hosts {
			if w.Match.Holds(host) {
				names = append(names, fmt.Sprint(host.Name, "/", host.Rack))
			}
		}
		cmd := fmt.Sprintf(`case $SUB_HOST/$rack in %s) ;; *) exit 1 ;; esac`, strings.Join(names, "|"))
		stages = append(stages, tree.Table{"type": tree.Text("fil/bash"), "cmd": tree.Text(cmd)})
	} else if w.Match != nil {
		stages = append(stages, tree.Table{"type": tree.Text("fil/match"), "expr": tree.Text(w.Match.Expr)})
	}
	if !w.DropsUnreachable {
		return stages
	}
	t := keys{tree.Table{"type": tree.Text("fil/port")}, d}
	if w.FilterLogsIn() {
		t.Table["type"] = tree.Text("fil/ssh")
		t.maybe(50, "cmd", tree.Text("[ -d story ]"))
	} else {
		t.maybe(40, "port", tree.Int(w.Port))
		t.maybe(40, "timeout", tree.Text("30s"))
	}
	return append(stages, t.Table)
}
