package standin

import (
	"archive/tar"
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sub/sub/internal/parallel"
)

//go:embed standin.sh
var standInScript string

const (
	ownFolder  = "/.standin"
	scriptPath = ownFolder + "/standin.sh"
	// RebootCommand takes the place of a file's reboot_command.
	RebootCommand = "sh " + scriptPath + " restart"
)

// capabilities are those that root needs on a server, without any that could get a packet past the fence or a hand out of the container.
var capabilities = strings.Fields("AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT")

// forbidden has the bits of NET_ADMIN, NET_RAW, SYS_MODULE and SYS_ADMIN.
const forbidden = 1<<12 | 1<<13 | 1<<16 | 1<<21

// container is a stand-in. It is safe for concurrent use.
type container struct {
	engine Engine
	name   string
	init   initSystem

	mu   sync.Mutex
	boot *attachment // nil before the first
}

// containerFlags overrule whatever the image or the engine's own settings would give a container.
func (s *Site) containerFlags() []string {
	return append([]string{
		"--label", label, "--pull", "never", "--user", "0:0", "--workdir", "/", "--entrypoint", "/bin/sh", "--no-healthcheck", "--restart", "no",
		"--privileged=false", "--read-only=false", "--init=false", "--cap-drop", "ALL",
	}, s.Engine.only(Podman, "--http-proxy=false", "--env-host=false", "--pid", "private")...)
}

func (s *Site) createContainer(ctx context.Context, place *place, image string) (*container, error) {
	c := &container{engine: s.Engine, name: place.name, init: place.holder.init}
	flags := []string{"--name", c.name, "--network", "container:" + place.holder.name, "--tmpfs", "/run:exec,mode=755"}
	flags = append(flags, s.Engine.only(Podman, "--hostname", place.hostname(), "--systemd="+map[bool]string{true: "always", false: "false"}[c.init == systemd])...)
	flags = append(flags, s.Engine.only(Docker, "--env", "container=docker")...)
	for _, capability := range capabilities {
		flags = append(flags, "--cap-add", capability)
	}
	if _, err := s.Engine.run(ctx, slices.Concat([]string{"create"}, s.containerFlags(), flags, []string{image, scriptPath, "boot", string(c.init)})...); err != nil {
		return nil, err
	}
	_, err := s.Engine.feed(ctx, firstFiles(place.hostname(), s.hostsFile(place)), "cp", "-", c.name+":/")
	return c, err
}

// firstFiles returns an archive of what standin.sh needs before the first start.
func firstFiles(hostname, hosts string) io.Reader {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	add := func(header tar.Header, content string) { // to memory, so it cannot fail
		header.Name, header.Mode, header.Size = header.Name[1:], 0o755, int64(len(content))
		_ = archive.WriteHeader(&header)
		_, _ = io.WriteString(archive, content)
	}
	for _, folder := range []string{"/", "/bin/", "/engine/", "/first/", "/stowed/"} {
		add(tar.Header{Name: ownFolder + folder, Typeflag: tar.TypeDir}, "")
	}
	add(tar.Header{Name: scriptPath}, standInScript)
	// The real one would flush the operator's own disks after each step, for files that are thrown away.
	add(tar.Header{Name: ownFolder + "/bin/sync"}, "#!/bin/sh\n")
	add(tar.Header{Name: ownFolder + "/first/hosts"}, hosts)
	add(tar.Header{Name: ownFolder + "/first/hostname"}, hostname+"\n")
	add(tar.Header{Name: ownFolder + "/first/resolv.conf", Typeflag: tar.TypeSymlink, Linkname: "../engine/resolv.conf"}, "")
	for _, name := range []string{"hosts", "hostname", "resolv.conf"} {
		add(tar.Header{Name: "/etc/" + name, Typeflag: tar.TypeSymlink, Linkname: ownFolder + "/engine/" + name}, "")
	}
	_ = archive.Close()
	return &packed
}

// checkMounts refuses what the engine's own settings have added to every container.
func (s *Site) checkMounts(ctx context.Context) error {
	printed, err := s.Engine.run(ctx, append([]string{"container", "inspect"}, s.containerNames()...)...)
	if err != nil {
		return err
	}
	var found []struct {
		Mounts []struct{ Type, Source, Destination string }
	}
	if err := json.Unmarshal([]byte(printed), &found); err != nil || len(found) != len(s.places) {
		return fmt.Errorf("cannot read what %s says of the stand-ins", s.Engine)
	}
	for i, each := range found {
		for _, mount := range each.Mounts {
			if _, ofImage := s.places[i].Image.volumes[mount.Destination]; mount.Type != "tmpfs" && (mount.Type != "volume" || !ofImage) {
				return fmt.Errorf("%s mounts %s in every container, and a step could change it; take that out of the engine's settings, such as containers.conf", s.Engine, mount.Source)
			}
		}
	}
	return nil
}

// up starts the container unless it is running. So one that has stopped comes back, as a host does from a reboot.
func (c *container) up(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.boot != nil && !parallel.Closed(c.boot.ended) {
		return nil
	}
	boot, err := c.engine.attach(slices.Concat([]string{"start", "--attach"}, c.engine.only(Podman, "--sig-proxy=false"), []string{c.name})...)
	if err != nil {
		return err
	}
	c.boot = boot
	said, err := boot.awaitReady()
	if err != nil {
		return err
	}
	go io.Copy(io.Discard, boot.stdout) //nolint:errcheck // nothing more is expected
	if bounds, err := strconv.ParseUint(strings.Join(said, ""), 16, 64); err != nil || bounds&forbidden != 0 {
		return fmt.Errorf("%s has given it capabilities with which a step could lift the fence; take them out of the engine's settings", c.engine)
	} else if c.init == systemd && c.call(ctx, "await_systemd") != nil {
		return c.noSystemd()
	}
	return nil
}

func (c *container) noSystemd() error {
	cure := "see whether this works: podman run --rm -t --systemd=always IMAGE /sbin/init"
	if c.engine == Docker {
		cure = `docker runs it only with privileges that no stand-in gets; install podman, or use an image without /sbin/init`
	}
	return errors.New(strings.TrimSpace("its systemd did not come up; " + cure + "\n" + c.boot.stderr.String()))
}

// call runs a function of standin.sh.
func (c *container) call(ctx context.Context, function string) error {
	_, err := c.engine.run(ctx, "exec", c.name, "/bin/sh", scriptPath, function)
	return err
}

func (c *container) detach() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.boot != nil {
		c.boot.detach()
	}
}
