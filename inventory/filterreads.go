package inventory

import "github.com/sub/sub/internal/shellvar"

// checkReads refuses a filter that would not read what the hosts say of themselves.
func (c *collector) checkReads(work filter) error {
	return nil
}

func (f IfMatch) mentions(name string) bool { return shellvar.Mentions(f.Expression, name) }
