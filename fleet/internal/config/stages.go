package config

import (
	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/inventory"
)

func (b *builder) stage(table *document.Node) inventory.Stage {
	var vars inventory.Vars
	if table.Get("vars") != nil {
		vars = inventory.Vars{}
	}
	places := inventory.Places{Stage: table.At.String(), Vars: map[string]string{}}
	for name, value := range table.Get("vars").Entries {
		b.checkName(name, value)
		vars[name], places.Vars[name] = value.Data(), value.At.String()
	}
	format, groups, unmanaged := inventory.Format(table.Text("format")), table.Texts("groups"), !table.Boolean("manage")
	if column := table.Get("column"); column != nil && format == inventory.Words {
		b.mistakes.Add(column.At, `column needs format = "csv" or "json"`)
	}
	if table.Text("type") == "fil/ssh" {
		return inventory.IfSSH{Script: b.hostScript("fil/ssh", table.Get("cmd"))}
	}
	command := b.script(table.Text("type"), table.Get("cmd"))
	switch table.Text("type") {
	case "gen/bash":
		return inventory.FromCommand{Script: command, Format: format, Column: table.Text("column"), Timeout: table.Duration("timeout"), Vars: vars, Groups: groups, Places: places, Unmanaged: unmanaged}
	case "gen/list":
		b.checkPatterns(table.List("hosts"))
		return inventory.FromList{Patterns: table.Texts("hosts"), Vars: vars, Groups: groups, Places: places, Unmanaged: unmanaged}
	case "gen/file":
		return inventory.FromFile{Path: table.Text("path"), Format: format, Column: table.Text("column"), Vars: vars, Groups: groups, Places: places, Unmanaged: unmanaged}
	case "gen/ansible":
		return inventory.FromAnsible{
			Path: table.Text("path"), Group: table.Text("group"), PlaybookDir: table.Text("playbook_dir"),
			Ignore: table.Texts("ignore"), SSH: b.SSH.Flags, Vars: vars, Groups: groups, Places: places, Unmanaged: unmanaged,
		}
	case "gen/sub":
		return inventory.FromOther{Path: table.Text("path"), Vars: vars, Groups: groups, Places: places, Unmanaged: unmanaged}
	case "fil/ping":
		return inventory.IfPing{Timeout: table.Duration("timeout"), Count: table.Integer("count")}
	case "fil/port":
		return inventory.IfPort{Port: table.Integer("port"), Timeout: table.Duration("timeout")}
	case "fil/bash":
		return inventory.IfCommand{Script: command}
	}
	match := inventory.IfMatch{Expression: table.Text("expr"), Confined: b.confined}
	if err := match.Check(); err != nil {
		b.mistakes.Add(table.Get("expr").At, "fil/match: %w", err)
	}
	return match
}

func (b *builder) checkPatterns(patterns []*document.Node) {
	for _, pattern := range patterns {
		count, err := inventory.CountPattern(pattern.AsText())
		if err != nil {
			b.mistakes.Add(pattern.At, "gen/list: %w", err)
		}
		before := b.listed
		b.listed += count
		if b.listed > inventory.MaxHosts && before <= inventory.MaxHosts {
			b.mistakes.Add(pattern.At, "gen/list: %v", inventory.ErrTooManyHosts)
		}
	}
}
