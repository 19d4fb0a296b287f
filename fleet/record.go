package fleet

import (
	"context"
	"os"
	"os/user"
	"strings"
)

const (
	operatorVariable = "SUB_OPERATOR"
	// Both are in bytes. Every reading of a ledger fetches them.
	operatorLimit, noteLimit = 200, 2000
)

// operator is who the ledger says has changed a host.
func (f *Fleet) operator() string {
	switch named := strings.TrimSpace(os.Getenv(operatorVariable)); {
	case f.options.Operator != "":
		return f.options.Operator
	case f.file.confined:
		return "sub"
	case named != "":
		return f.masker().Text(named)
	}
	name := os.Getenv("USER")
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	machine, _ := os.Hostname() // the account's name will do
	return name + "@" + machine
}

func (f *Fleet) checkOperator() error {
	if size := len(os.Getenv(operatorVariable)); size > operatorLimit && f.options.Operator == "" && !f.file.confined {
		return badInput("%s is %d bytes long, and the limit is %d", operatorVariable, size, operatorLimit)
	}
	return nil
}

// dirty reports whether the file's checkout has uncommitted changes, or nil if that
// cannot be told. git may take long, so this is asked only once there is something to record.
func (f *File) dirty(ctx context.Context, given *Commit, warn func(string)) *bool {
	switch {
	case given != nil:
		return new(given.Dirty)
	case f.commitErr != nil:
		return nil
	case f.config.FS != nil || !inWorkingTree(f.config.Dir):
		return new(false)
	}
	status, err := git(ctx, f.config.Dir, []string{"GIT_OPTIONAL_LOCKS=0"}, "status", "--porcelain=v2", "--branch", "--untracked-files=normal")
	if err != nil {
		if ctx.Err() == nil {
			warn("whether the checkout has uncommitted changes is not recorded: " + err.Error())
		}
		return nil
	}
	if f.commit != nil && !strings.Contains(status, "# branch.oid "+f.commit.Hash) {
		return nil // a commit that was made since Load must not vouch for what was loaded
	}
	for line := range strings.Lines(status) {
		if !strings.HasPrefix(line, "#") {
			return new(true)
		}
	}
	return new(false)
}
