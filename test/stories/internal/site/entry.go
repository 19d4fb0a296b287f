package site

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/tree"
)

// Kind is what an entry of a step's files does.
type Kind int

// The kinds of entry.
const (
	Plain Kind = iota
	Template
	Folder
	SecretBytes
	Absent
)

// Every file goes below ManagedFolder in a host's home, to which the link ManagedLink leads too.
const (
	ManagedFolder = "etc"
	ManagedLink   = "link"
)

// Entry is one of a step's files.
type Entry struct {
	Kind Kind
	// Version is in the text. A folder has its second file only in odd versions.
	Version int

	name, path string
	phrases    []phrase
	dice       dice.Dice
}

func newEntry(name string, d dice.Dice, portable bool) *Entry {
	e := &Entry{Kind: dice.Pick(d, "kind", Plain, Plain, Template, Template, Template, Template, Folder, SecretBytes, Absent), Version: 1, name: name, dice: d}
	if portable && e.Kind == SecretBytes {
		e.Kind = Plain
	}
	e.path = path.Join(ManagedFolder, dice.Pick(d, "parent", "", "", "", name+".d"), name+dice.Pick(d, "suffix", "", "", "", " x", "[id]"))
	e.phrases = choosePhrases(d, templatePhrases, portable)
	return e
}

// Paths returns the files that the entry has ever had to do with.
func (e *Entry) Paths() []string {
	if e.Kind == Folder {
		return []string{e.path + "/index", e.path + "/more/index", e.path + "/.git/HEAD"}
	}
	return []string{e.path}
}

func (e *Entry) prunes() bool { return e.Kind == Folder && e.dice.Chance("prune", 60) }

func (e *Entry) sendsGit() bool { return e.dice.Chance("send_ignored", 15) }

// diff returns the value of that key, or nil.
func (e *Entry) diff() tree.Node {
	if e.Kind == SecretBytes || e.Kind == Absent || !e.dice.Chance("diff", 20) {
		return nil
	}
	return tree.Bool(e.dice.Chance("shown", 50))
}

// AsksForDiff reports whether a file's entry has diff = true.
func (s *Site) AsksForDiff(path string) bool {
	return slices.ContainsFunc(s.AllSteps(), func(step *Step) bool {
		return slices.ContainsFunc(step.Entries, func(e *Entry) bool { return e.diff() == tree.Bool(true) && slices.Contains(e.Paths(), path) })
	})
}

// Gone returns the files that must not stay as the step wrote them.
func (e *Entry) Gone() []string {
	switch {
	case e.Kind == Absent:
		return e.Paths()
	case e.prunes() && e.Version%2 == 0:
		return e.Paths()[1:2]
	}
	return nil
}

// Want returns the text of each file that the entry must put on a host.
func (e *Entry) Want(site *Site, step *Step, host *Host) map[string]string {
	text := e.heading()
	switch e.Kind {
	case Absent:
		return nil
	case Folder:
		files := map[string]string{}
		for name, text := range e.members() {
			files[e.path+"/"+name] = text
		}
		return files
	case SecretBytes:
		text = site.Secret(Key, host.Name).Value
	case Template:
		for _, phrase := range e.phrases {
			text += phrase.want(site, host) + "\n"
		}
		if step.Secret {
			encoding := e.encoding()
			text += encoding.apply(site.Secret(Token, host.Name).Value) + "\n"
		}
	}
	return map[string]string{e.path: text}
}

func (e *Entry) heading() string { return fmt.Sprintf("%s v%d\n", e.name, e.Version) }

func (e *Entry) members() map[string]string {
	members := map[string]string{"index": e.heading()}
	if e.Version%2 == 1 {
		members["more/index"] = "more of " + e.name + "\n"
	}
	if e.sendsGit() {
		members[".git/HEAD"] = "ref: refs/heads/main\n"
	}
	return members
}

// encoding is a way for a template to write a secret.
type encoding struct {
	pipe  string
	apply func(string) string
}

func (e *Entry) encoding() encoding {
	return dice.Pick(e.dice, "encoding",
		encoding{"", func(text string) string { return text }},
		encoding{"| b64enc ", func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }},
		encoding{"| urlquery ", url.QueryEscape},
		encoding{"| upper ", strings.ToUpper},
	)
}

func (w *writer) entry(e *Entry, step *Step) tree.Table {
	dest := dice.Pick(e.dice, "dest", "~/", "", "~/out/../") + e.path
	if e.Kind != Absent && !e.prunes() && e.dice.Chance("link", 15) { // nothing is removed through a link
		dest = ManagedLink + strings.TrimPrefix(e.path, ManagedFolder)
	}
	t := keys{tree.Table{"dest": tree.Text(dest)}, e.dice}
	t.setIf(strings.Contains(dest, "["), "literal", tree.Bool(true))
	switch e.Kind {
	case Absent:
		t.Table["absent"] = tree.Bool(true)
		return t.Table
	case SecretBytes:
		t.Table["secret"] = tree.Text(Key)
	case Folder:
		w.folder(t, e)
	case Plain, Template:
		w.text(t, e, step)
	}
	if e.Kind == Template && !strings.Contains(dest, "[") && !strings.Contains(dest, "..") && e.dice.Chance("each", 25) {
		t.Table["each"], t.Table["dest"] = tree.Text(fmt.Sprintf("[%q]", path.Base(dest))), tree.Text(path.Dir(dest)+"/{{ .item }}")
	}
	t.maybe(15, "mode", tree.Text("0640"), tree.Text("0600"), tree.Text("0750"))
	t.maybe(8, "owner", tree.Text(w.Account.User), tree.Int(w.Account.UID))
	t.maybe(8, "group", tree.Text(w.Account.Group), tree.Int(w.Account.GID))
	t.maybe(8, "validate", tree.Text(`[ -s "$SUB_FILE" ]`))
	t.setIf(e.diff() != nil, "diff", e.diff())
	return t.Table
}

func (w *writer) folder(t keys, e *Entry) {
	source := "files/" + e.name
	t.Table["src"] = tree.Text(source)
	for name, text := range e.members() {
		w.add(source+"/"+name, text)
	}
	if t.maybe(30, "exclude", tree.Texts("*.swp")) {
		w.add(source+"/index.swp", "left out\n")
	}
	t.setIf(e.sendsGit(), "send_ignored", tree.Bool(true))
	t.setIf(e.prunes(), "prune", tree.Bool(true))
}

func (w *writer) text(t keys, e *Entry, step *Step) {
	text := e.heading()
	if e.Kind == Template {
		t.Table["template"] = tree.Bool(true)
		for _, phrase := range e.phrases {
			text += phrase.source + "\n"
		}
		if step.Secret {
			text += "{{ .secrets.TOKEN " + e.encoding().pipe + "}}\n"
		}
	}
	if w.Spelling.Chance("src of "+e.name, 50) {
		t.Table["src"] = w.add("files/"+e.name, text)
	} else {
		t.Table["content"] = tree.Text(text)
	}
}
