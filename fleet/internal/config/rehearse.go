package config

import (
	"net/netip"
	"path"
	"regexp"
	"strings"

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

func settingOf(n *node) Setting {
	if n == nil {
		return Setting{}
	}
	return Setting{valueOf[string](n), n.at}
}

// Rehearsal returns the zero value if there is no such table.
func (f *File) Rehearsal() Rehearsal {
	table := f.root.get("rehearse")
	return Rehearsal{
		Image: settingOf(table.get("image")), Engine: settingOf(table.get("engine")), Network: settingOf(table.get("network")),
		Reach: lists.Map(table.list("reach"), settingOf), Paths: table.texts("paths"), Ignore: table.texts("ignore"),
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
	table := b.root.get("rehearse")
	for _, item := range b.Rehearsal().Reach {
		switch block, spelt := item.Block(); {
		case !spelt && !dnsName.MatchString(item.Text):
			b.mistakes.add(item.At, `reach: %.80q is no address, CIDR block or name, such as "192.0.2.0/24" or "mirror.example.org"`, item.Text)
		case spelt && !block.Addr().Is4():
			b.mistakes.add(item.At, "reach: %s is IPv6, and stand-ins have only IPv4", item.Text)
		case spelt && block != block.Masked():
			b.mistakes.add(item.At, "reach: %s is not the start of its block; write %s, or %s alone", item.Text, block.Masked(), block.Addr())
		}
	}
	for _, pattern := range table.list("ignore") {
		if _, err := path.Match(strings.ReplaceAll(valueOf[string](pattern), "[!", "[^"), ""); err != nil {
			b.mistakes.add(pattern.at, `ignore: %s is no pattern; to mean a [ or a \ itself, put a \ before it`, pattern.describe())
		}
	}
	for name, source := range table.get("secrets").entries {
		b.checkSource("rehearse.secrets."+name, source)
	}
	for name, value := range table.get("vars").entries {
		b.checkName(name, value)
		value.eachScalar(name, func(path string, number *node) {
			if err := misspelt(path, number); err != nil {
				b.mistakes.add(number.at, "%w", err)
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
func (f *File) WantsBlankHosts() bool { return f.root.get("provision").boolean("claim") }
