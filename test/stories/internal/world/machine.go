// Package world is where a story happens: in-process hosts that can be cut off, and an
// operator who runs sub within this process.
//
// It changes the process's account, folder, environment and standard streams, so a
// process must have only one story at a time, and do nothing else.
package world

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/sub/sub/test/stories/internal/site"
)

// Machine is what the stories of one process share.
type Machine struct {
	dir     string
	account site.Account
	hasSSH  bool
}

const nobody = 65534

// standIns take the place of programs that are slow, missing, or would leave the story.
var standIns = map[string]string{
	"sync":              "#!/bin/sh\n", // flushes are tested elsewhere, and would wait for all of this machine's disks
	"sudo":              "#!/bin/sh\nwhile [ \"$1\" != sh ]; do shift; done\nexec \"$@\"\n",
	"doas":              "#!/bin/sh\nshift\nexec \"$@\"\n",
	"ansible-inventory": "#!/bin/sh\nexec cat \"${1#--inventory=}.listed\"\n",
}

// NewMachine takes this process over. Root becomes nobody, so that stories go the same way
// for every account, and no step can harm the machine.
func NewMachine() (*Machine, error) {
	if os.Getuid() == 0 { // where that is not allowed, as in some containers, they run as root
		_ = errors.Join(syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody))
	}
	syscall.Umask(0o022)
	m := &Machine{account: currentAccount()}
	var err error
	for _, parent := range []string{"/dev/shm", os.TempDir(), "/tmp"} {
		if err = m.settle(parent); err == nil {
			return m, nil
		}
		m.Close()
	}
	return nil, err
}

func currentAccount() site.Account {
	uid, gid := strconv.Itoa(os.Getuid()), strconv.Itoa(os.Getgid())
	account := site.Account{User: uid, Group: gid, UID: os.Getuid(), GID: os.Getgid()}
	if found, err := user.LookupId(uid); err == nil {
		account.User = found.Username
	}
	if found, err := user.LookupGroupId(gid); err == nil {
		account.Group = found.Name
	}
	return account
}

// settle makes a folder with the programs that stories may run. It fails where they cannot be run.
func (m *Machine) settle(parent string) (err error) {
	if m.dir, err = os.MkdirTemp(parent, "stories"); err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(m.path("bin"), 0o755), os.Mkdir(m.path("openssh"), 0o755)); err != nil {
		return err
	}
	for name, script := range standIns {
		err = errors.Join(err, os.WriteFile(m.path("bin", name), []byte(script), 0o755))
	}
	for _, folder := range append([]string{"/usr/bin", "/bin"}, filepath.SplitList(os.Getenv("PATH"))...) {
		programs, _ := os.ReadDir(folder)
		for _, program := range programs {
			m.link(filepath.Join(folder, program.Name()))
		}
	}
	if err != nil {
		return err
	}
	if err := exec.CommandContext(context.Background(), m.path("bin", "sync")).Run(); err != nil {
		return fmt.Errorf("programs cannot be run in %s: %w", parent, err)
	}
	return nil
}

// link keeps the first program of each name. ssh is kept apart, since sub would call it in every command.
func (m *Machine) link(program string) {
	folder := "bin"
	if filepath.Base(program) == "ssh" {
		folder, m.hasSSH = "openssh", true
	}
	_ = os.Symlink(program, m.path(folder, filepath.Base(program)))
}

func (m *Machine) path(names ...string) string { return filepath.Join(m.dir, filepath.Join(names...)) }

// Close removes all that the stories left.
func (m *Machine) Close() {
	if m.dir != "" {
		_ = os.RemoveAll(m.dir)
	}
}
