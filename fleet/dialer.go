package fleet

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/remote"
)

// makeDialer is given what names the hosts at a target, for events.
func (f *reachedFile) makeDialer(hostKeys map[remote.Target]string, namesAt func(remote.Target) []string) (err error) {
	ssh, o := f.file.config.SSH, f.options
	options := remote.Options{
		Flags: ssh.Flags, Dir: f.file.config.Dir, Timeout: ssh.Timeout, OpenSSH: ssh.OpenSSH, Sudo: ssh.Sudo, Warn: f.warn,
		AcceptNew: o.AcceptNew, Keys: o.PrivateKeys, KnownHosts: o.KnownHosts, HostKeys: hostKeys,
		AcceptedKeys: o.acceptedKeys(), Confined: f.file.confined, AllowAddress: o.AllowAddress,
	}
	if o.Prompt != nil {
		options.Askpass = o.Askpass
		options.Prompt = func(question string) (string, error) { return o.Prompt(f.masker.Message(question)) }
	}
	if o.OnNewKey != nil {
		options.OnNewKey = func(target remote.Target, key string) {
			for _, name := range namesAt(target) {
				o.OnNewKey(name, key)
			}
		}
	}
	if options.SudoPassword, err = f.sudoPassword(); err != nil {
		return err
	}
	f.options.SudoPassword = options.SudoPassword // so that a required file does not ask again
	f.masker.AddUnlisted(options.SudoPassword)
	if f.dialer, err = remote.NewDialer(options); err != nil {
		return inputError(err)
	}
	if f.waiter == nil { // a required file has the outer file's
		f.waiter = f.newWaiter(namesAt)
	}
	f.dialer = f.dialer.Waiting(f.waiter)
	return nil
}

func (f *openFile) namesAt(target remote.Target) (names []string) {
	for _, host := range f.all {
		if host.Target == target {
			names = append(names, host.Name)
		}
	}
	if names == nil {
		return []string{target.String()}
	}
	return names
}

func (f *reachedFile) sudoPassword() (string, error) {
	switch {
	case f.options.SudoPassword != "":
		return f.options.SudoPassword, nil
	case f.options.AskSudoPassword:
		return f.options.Prompt("sudo password: ")
	case f.file.confined:
		return "", nil
	}
	return os.Getenv(local.SudoPasswordVariable), nil
}

// newWaiter returns nil if machines that are booting are not waited for.
func (f *reachedFile) newWaiter(namesAt func(remote.Target) []string) *remote.Waiter {
	limit := cmp.Or(f.options.Wait, f.file.config.SSH.Wait)
	if limit == 0 || f.options.NoWait {
		return nil
	}
	announce := func(target remote.Target, why *remote.Error, left time.Duration) {
		reason, _, _ := strings.Cut(why.Error(), "\n")
		for _, name := range namesAt(target) {
			f.raise(Event{Kind: Notice, Host: name, Text: fmt.Sprintf("waiting up to %s for the host: %s", left.Round(time.Second), reason)})
		}
	}
	return remote.NewWaiter(remote.WaitOptions{Limit: limit, Parallel: f.parallel(), Stop: f.options.Stop, Notify: announce})
}
