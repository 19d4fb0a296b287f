package rehearsal

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/standin"
	"github.com/sub/sub/internal/plaintext"
)

// Settings is what the files and the operator say of the stand-ins.
type Settings struct {
	// Estates are the files that only list the other Files.
	Estates, Files []*config.File
	// Engine and Image win over those.
	Engine, Image string
}

// Layout asks the engine for the images.
func (s Settings) Layout(ctx context.Context, cast Cast) (layout standin.Layout, err error) {
	all := slices.Concat(s.Estates, s.Files)
	network, err := agreed("network", all, func(r config.Rehearsal) config.Setting { return r.Network })
	if err != nil {
		return layout, err
	}
	layout.Network = cmp.Or(standin.Network(network), standin.Fenced)
	if s.Engine == "" {
		if s.Engine, err = agreed("engine", all, func(r config.Rehearsal) config.Setting { return r.Engine }); err != nil {
			return layout, err
		}
	}
	for _, part := range cast {
		host := standin.Host{Name: part.Names[0], Aliases: part.Names, Image: standin.Image{Name: s.Image}}
		if s.Image == "" {
			if host.Image.Name, err = part.Image(s.Estates); err != nil {
				return layout, err
			}
		}
		layout.Hosts = append(layout.Hosts, host)
	}
	if layout.Engine, err = standin.FindEngine(standin.Engine(s.Engine)); err != nil {
		return layout, err
	}
	images := map[string]standin.Image{}
	for i, host := range layout.Hosts {
		if _, known := images[host.Image.Name]; !known {
			if images[host.Image.Name], err = layout.Engine.Image(ctx, host.Image.Name); err != nil {
				return layout, err
			}
		}
		layout.Hosts[i].Image = images[host.Image.Name]
	}
	return layout, nil
}

// Fence adds to a layout what its stand-ins may reach, and what they may not.
func (s Settings) Fence(ctx context.Context, layout *standin.Layout, production *Production, warn func(string)) error {
	layout.Production, layout.Unresolved = production.locate(ctx, layout.Network == standin.Fenced)
	layout.Unresolved = slices.DeleteFunc(layout.Unresolved, func(name string) bool {
		return slices.ContainsFunc(layout.Hosts, func(host standin.Host) bool {
			return slices.ContainsFunc(host.Aliases, func(alias string) bool { return strings.EqualFold(alias, name) })
		})
	})
	if layout.Network != standin.Fenced {
		return nil
	}
	for _, file := range slices.Concat(s.Estates, s.Files) {
		for _, item := range file.Rehearsal().Reach {
			blocks, err := blocksOf(ctx, item)
			if err != nil {
				return config.Error{{Position: item.At, Err: fmt.Errorf("reach: %w", err)}}
			}
			var barred []string
			for _, address := range layout.Production {
				if slices.ContainsFunc(blocks, func(block netip.Prefix) bool { return block.Contains(address) }) {
					barred = append(barred, address.String())
				}
			}
			if len(barred) > 0 {
				warn(fmt.Sprintf("%s: reach has %s, but no address of the inventory is ever reached: %s", item.At, item.Text, plaintext.Some(barred, 3)))
			}
			layout.Reach = append(layout.Reach, blocks...)
		}
	}
	return nil
}

func blocksOf(ctx context.Context, item config.Setting) (blocks []netip.Prefix, err error) {
	if block, spelt := item.Block(); spelt {
		return []netip.Prefix{block}, nil
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip4", item.Text)
	slices.SortFunc(addresses, netip.Addr.Compare) // they are part of the cache's key
	for _, address := range addresses {
		blocks = append(blocks, netip.PrefixFrom(address.Unmap(), 32))
	}
	return blocks, err
}
