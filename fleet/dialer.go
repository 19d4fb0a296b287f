package fleet

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sub/sub/remote"
)

// makeDialer gives the file its way to log in.
func (f *reachedFile) makeDialer() error {
	dialer, err := f.shared.dialerFor(f.file.config, f.newDialer)
	if err != nil {
		return err
	}
	if f.waiter == nil { // a required file has the outer file's
		f.waiter = f.newWaiter()
	}
	f.dialer = dialer.Waiting(f.waiter)
	return nil
}

func (f *reachedFile) newDialer() (dialer *remote.Dialer, err error) {
	ssh, o := f.file.config.SSH, f.options
	options := remote.Options{
		Flags: ssh.Flags, Dir: f.file.config.Dir, Timeout: ssh.Timeout, OpenSSH: ssh.OpenSSH, NoShell: ssh.NoShell, Sudo: ssh.Sudo, Warn: f.warn,
		AcceptNew: o.AcceptNew, Keys: o.PrivateKeys, KnownHosts: o.KnownHosts, HostKeys: f.shared.hostKeys, Ways: &f.shared.ways,
		AcceptedKeys: o.acceptedKeys(), Confined: f.file.confined, AllowAddress: o.AllowAddress, StandIns: o.standIns,
	}
	if o.standIns != nil { // which need no ssh
		options.OpenSSH = false
	}
	if o.Prompt != nil {
		options.Askpass = o.Askpass
		options.Prompt = func(question string) (string, error) { return o.Prompt(f.masker.Message(question)) }
	}
	if o.OnNewKey != nil {
		options.OnNewKey = func(target remote.Target, key string) {
			for _, name := range f.shared.namesAt(target) {
				o.OnNewKey(name, key)
			}
		}
	}
	if options.SudoPassword, err = f.shared.sudoPassword(); err != nil {
		return nil, err
	} else if dialer, err = remote.NewDialer(options); err != nil {
		return nil, inputError(err)
	}
	return dialer, nil
}

// newWaiter returns nil if machines that are booting are not waited for.
func (f *reachedFile) newWaiter() *remote.Waiter {
	limit := cmp.Or(f.options.Wait, f.file.config.SSH.Wait)
	if limit == 0 || f.options.NoWait {
		return nil
	}
	announce := func(target remote.Target, why *remote.Error, left time.Duration) {
		reason, _, _ := strings.Cut(why.Error(), "\n")
		for _, name := range f.shared.namesAt(target) {
			f.raise(Event{Kind: Notice, Host: name, Text: fmt.Sprintf("waiting up to %s for the host: %s", left.Round(time.Second), reason)})
		}
	}
	return remote.NewWaiter(remote.WaitOptions{Limit: limit, Parallel: f.parallel(), Stop: f.options.Stop, Notify: announce})
}
