package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/remote"
)

// ansibleColumns are the settings that sub follows, by the column that means the same.
var ansibleColumns = map[string]string{"host": "address", "user": "user", "port": "port"}

func columnFor(setting string) string {
	return ansibleColumns[strings.TrimPrefix(strings.TrimPrefix(setting, "ansible_"), "ssh_")]
}

// connectionOptions has the settings that decide where, or as whom, Ansible logs in, without
// the prefixes of their names. Each has the option of ssh that does the same, if there is one.
var connectionOptions = map[string]string{
	"host": "hostname", "user": "user", "port": "port",
	"private_key_file": "identityfile", "private_key": "identityfile", "pkcs11_provider": "pkcs11provider", "proxy_command": "proxyjump",
	"connection": "", "executable": "", "args": "", "common_args": "", "extra_args": "",
}

var (
	settingPrefix = regexp.MustCompile(`^ansible_(ssh_|paramiko_)?`)
	sshConnection = regexp.MustCompile(`^(ansible\.(builtin|legacy)\.)?(ssh|smart|paramiko|paramiko_ssh|mitogen_ssh)$`)
	// forModules are the settings of how Ansible runs its modules, which mean nothing to sub.
	forModules = regexp.MustCompile(`_(interpreter|pipelining|remote_tmp|transfer_method|async_dir)$|^ansible_(executable|managed)$`)
)

// reach makes a host of a name and Ansible's settings for it. If one that
// decides how to log in cannot be followed, the host's target has a refusal.
func (a *ansibleHosts) reach(name string, settings Vars) entry {
	record := Vars{"host": name}
	var unfollowed []string
	for _, setting := range slices.Sorted(maps.Keys(settings)) {
		plain, loss := unwrap(settings[setting])
		short := settingPrefix.ReplaceAllString(setting, "")
		_, connects := connectionOptions[short]
		switch column := columnFor(setting); {
		case column != "" && setting == "ansible_"+short && settings["ansible_ssh_"+short] != nil: // which wins, as in Ansible
		case column != "" && loss == noLoss:
			record[column] = plain
		case slices.Contains(a.stage.Ignore, setting), plain == "", forModules.MatchString(setting):
		case short == "connection" && sshConnection.MatchString(value.Format(plain)):
		case !connects:
			a.note(settingDropped, setting)
		case !a.cover.covers(setting, plain):
			a.note(hostRefused, setting)
			unfollowed = append(unfollowed, setting)
		}
	}
	found := naming("host").entryOf(record)
	if unfollowed != nil {
		found.Target.Refusal = a.refusal(unfollowed)
	}
	return found
}

// refusal quotes no value, since one may be a secret.
func (a *ansibleHosts) refusal(settings []string) string {
	ignore := fmt.Sprintf(`set ignore = ["%s"] on the gen/ansible stage`, strings.Join(slices.Concat(a.stage.Ignore, settings), `", "`))
	why := fmt.Sprintf("%s, which sub cannot follow; put the same in [ssh], or put it in ssh's config and", strings.Join(settings, " and "))
	if slices.Contains(settings, "ansible_connection") {
		why = "an ansible_connection that is not SSH; take the host out of the inventory, or if SSH does reach it,"
	} else if i := slices.IndexFunc(settings, func(setting string) bool { return columnFor(setting) != "" }); i >= 0 {
		why = fmt.Sprintf("%s in Jinja or encrypted inline; write its value out, or put it in ssh's config and", settings[i])
	}
	return fmt.Sprintf("not dialled, since %s gives it %s %s", a.stage.Path, why, ignore)
}

// sshCover tells whether the file's own flags for ssh take the place of a setting.
type sshCover struct {
	options map[string]string
	// routesDiffer is whether the hosts have different jump hosts, so that one cannot stand for all.
	routesDiffer bool
}

func newSSHCover(flags remote.Flags, settings []Vars) sshCover {
	cover, routes := sshCover{options: sshOptions(flags)}, map[string]bool{}
	if cover.options["proxyjump"] == "" {
		return cover
	}
	for _, own := range settings {
		for setting, marked := range own {
			plain, _ := unwrap(marked)
			if route := optionsOf(setting, plain)["proxyjump"]; route != "" {
				routes[route] = true
			}
		}
	}
	cover.routesDiffer = len(routes) > 1
	return cover
}

func (c sshCover) covers(setting string, plain any) bool {
	wanted := optionsOf(setting, plain)
	for option, text := range wanted {
		if c.options[option] == "" || option == "proxyjump" && c.routesDiffer && text != c.options[option] {
			return false
		}
	}
	return wanted != nil
}

// optionsOf returns the options of ssh that a setting comes to, or nil if that is not known.
func optionsOf(setting string, plain any) map[string]string {
	short := settingPrefix.ReplaceAllString(setting, "")
	if option := connectionOptions[short]; option != "" {
		return map[string]string{option: value.Format(plain)}
	}
	text, isText := plain.(string)
	if _, connects := connectionOptions[short]; !connects || !isText || !strings.HasSuffix(short, "args") || strings.Contains(text, "<(") || strings.Contains(text, ">(") {
		return nil // the library panics at a process substitution
	}
	words, wordsErr := shell.Fields(text, func(string) string { return "" })
	flags, flagsErr := remote.ParseFlags(words...)
	if wordsErr != nil || flagsErr != nil {
		return nil
	}
	return sshOptions(flags)
}

// sshOptions returns what flags set, under one name for the options that do the same.
func sshOptions(flags remote.Flags) map[string]string {
	synonyms := map[string]string{"-l": "user", "-p": "port", "-i": "identityfile", "proxycommand": "proxyjump"}
	options := map[string]string{}
	for pair := range slices.Chunk(flags.Args(), 2) {
		option, text := pair[0], pair[1]
		if option == "-o" {
			option, text, _ = strings.Cut(text, "=")
		}
		option = cmp.Or(synonyms[option], option)
		options[option] = cmp.Or(options[option], text)
	}
	return options
}
