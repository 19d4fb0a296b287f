package config

import (
	"net/netip"
	"path"
	"regexp"
	"strings"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/lists"
)

// Rehearsal is a file's own [rehearse] table, but for its Substitutes.
type Rehearsal struct {
	Image, Engine, Network Setting
	Reach                  []Setting
	Paths, Ignore          []string
}

// Setting is a text and its place. It is zero if the key is absent.
type Setting struct {
	Text string
	At   Position
}

func settingOf(n *document.Node) Setting {
	if n == nil {
		return Setting{}
	}
	return Setting{n.AsText(), n.At}
}

// Rehearsal returns the zero value if there is no such table.
func (f *File) Rehearsal() Rehearsal {
	table := f.root.Get("rehearse")
	return Rehearsal{
		Image: settingOf(table.Get("image")), Engine: settingOf(table.Get("engine")), Network: settingOf(table.Get("network")),
		Reach: lists.Map(table.List("reach"), settingOf), Paths: table.Texts("paths"), Ignore: table.Texts("ignore"),
	}
}

var dnsName = regexp.MustCompile(`^([\w-]+\.)*[\w-]*[A-Za-z][\w-]*\.?$`)

// Block returns the addresses that an item of Reach spells, unless it is a name.
func (s Setting) Block() (block netip.Prefix, spelt bool) {
	if address, err := netip.ParseAddr(s.Text); err == nil {
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	block, err := netip.ParsePrefix(s.Text)
	return block, err == nil
}

func (b *builder) checkRehearse() {
	table := b.root.Get("rehearse")
	for _, item := range b.Rehearsal().Reach {
		switch block, spelt := item.Block(); {
		case !spelt && !dnsName.MatchString(item.Text):
			b.mistakes.Add(item.At, `reach: %.80q is no address, CIDR block or name, such as "192.0.2.0/24" or "mirror.example.org"`, item.Text)
		case spelt && !block.Addr().Is4():
			b.mistakes.Add(item.At, "reach: %s is IPv6, and stand-ins have only IPv4", item.Text)
		case spelt && block != block.Masked():
			b.mistakes.Add(item.At, "reach: %s is not the start of its block; write %s, or %s alone", item.Text, block.Masked(), block.Addr())
		}
	}
	for _, pattern := range table.List("ignore") {
		if _, err := path.Match(strings.ReplaceAll(pattern.AsText(), "[!", "[^"), ""); err != nil {
			b.mistakes.Add(pattern.At, `ignore: %s is no pattern; to mean a [ or a \ itself, put a \ before it`, pattern.Describe())
		}
	}
	for name, source := range table.Get("secrets").Entries {
		b.checkSource("rehearse.secrets."+name, source)
	}
	for name, value := range table.Get("vars").Entries {
		b.checkName(name, value)
		value.EachScalar(name, func(path string, number *document.Node) {
			if err := misspelt(path, number); err != nil {
				b.mistakes.Add(number.At, "%w", err)
			}
		})
	}
}

// makeHarmless takes from a file that is loaded for a rehearsal what would reach production, or wait for it.
func (b *builder) makeHarmless() {
	if b.substitutes == nil || b.Provision == nil {
		return
	}
	b.Provision.Claim, b.Provision.RebootCommand = true, b.substitutes.rebootCommand
	if rollout := b.Provision.Rollout; rollout != nil {
		rollout.Before, rollout.After, rollout.Pause = "", "", 0
	}
}

// WantsBlankHosts is the file's own claim, which a rehearsal overrules.
func (f *File) WantsBlankHosts() bool { return f.root.Get("provision").Boolean("claim") }
