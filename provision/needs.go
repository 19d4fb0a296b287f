package provision

import (
	"fmt"
	"slices"
)

// secret returns the host's own value of a secret, or else everyone's.
func (b *binding) secret(name string) (value string, given bool) {
	if value, given = b.hostSecrets[b.host.Name][name]; !given {
		value, given = b.secrets[name]
	}
	return value, given
}

func noSuchSecret(s *step, name string) error {
	return &SpecError{s.Name, -1, fmt.Errorf("there is no secret %s", name)}
}

func (b *binding) checkSecrets(s *step) error {
	for _, name := range s.Secrets {
		if _, given := b.secret(name); !given && !b.noSecrets {
			return noSuchSecret(s, name)
		}
	}
	return nil
}

// prepareLater is prepare for a step that this run stops short of. If its inputs
// cannot be had, they are taken to be those that it last ran with.
func (b *binding) prepareLater(s *step) {
	lacksFleet := b.inventory == nil && slices.ContainsFunc(s.uploads, func(u *upload) bool { return u.template != nil && u.template.ReadsHosts })
	if lacksFleet || b.checkSecrets(s) != nil || b.prepare(s) != nil {
		_ = b.choose(s, choice{unread: true}) // which renders nothing
	}
}
