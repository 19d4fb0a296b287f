package inventory

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sub/sub/internal/folder"
)

// varsFolders are what Ansible reads beside an inventory, and beside a playbook.
var varsFolders = []string{"group_vars", "host_vars"}

// ansiblePaths are absolute.
type ansiblePaths struct {
	// own is the folder of sub's file.
	own       string
	inventory string
	// playbook is the folder whose vars folders are read besides the inventory's.
	playbook string
	// work is where Ansible runs, and so looks for ansible.cfg.
	work string
}

func (g FromAnsible) paths(dir string) (ansiblePaths, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return ansiblePaths{}, err
	}
	own := folder.Folder{Dir: dir}
	paths := ansiblePaths{own: dir, inventory: own.Path(g.Path), playbook: dir, work: dir}
	if _, err := os.Stat(paths.inventory); err != nil {
		return paths, err
	} else if g.PlaybookDir == "" {
		return paths, paths.checkNoVarsAreMissed()
	}
	paths.playbook = own.Path(g.PlaybookDir)
	if !isFolder(paths.playbook) {
		return paths, fmt.Errorf("playbook_dir: %s is not a folder", g.PlaybookDir)
	} else if !exists(dir, "ansible.cfg") && exists(paths.playbook, "ansible.cfg") {
		paths.work = paths.playbook
	}
	return paths, nil
}

// inventoryFolder returns the inventory, if that is a folder, or else the folder that it is in.
func (p ansiblePaths) inventoryFolder() string {
	if isFolder(p.inventory) {
		return filepath.Clean(p.inventory)
	}
	return filepath.Dir(p.inventory)
}

// checkNoVarsAreMissed looks for vars folders where playbooks usually are: up to two folders
// above the inventory's (inventories/prod), within its repository, or in playbooks/ there.
func (p ansiblePaths) checkNoVarsAreMissed() error {
	read := []string{p.inventoryFolder(), p.playbook}
	above := read[0]
	for range 3 {
		for _, candidate := range []string{above, filepath.Join(above, "playbooks")} {
			i := slices.IndexFunc(varsFolders, func(name string) bool {
				isSame := func(dir string) bool { return sameFile(filepath.Join(dir, name), filepath.Join(candidate, name)) }
				return isFolder(filepath.Join(candidate, name)) && !slices.ContainsFunc(read, isSame)
			})
			if i >= 0 {
				dir := relativeTo(p.own, candidate)
				return fmt.Errorf(`Ansible reads %s only for a playbook beside it; to read it, set playbook_dir = %q on this stage, or to do without, playbook_dir = "."`, //nolint:staticcheck // a name
					filepath.Join(dir, varsFolders[i]), dir)
			}
		}
		if exists(above, ".git") {
			break
		}
		above = filepath.Dir(above)
	}
	return nil
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func sameFile(a, b string) bool {
	x, xErr := os.Stat(a)
	y, yErr := os.Stat(b)
	return xErr == nil && yErr == nil && os.SameFile(x, y)
}

func relativeTo(dir, path string) string {
	if relative, err := filepath.Rel(dir, path); err == nil {
		return relative
	}
	return path
}
