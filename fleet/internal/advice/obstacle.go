package advice

import "regexp"

// Obstacle is what may have failed a step only because its host is a stand-in.
type Obstacle string

// The obstacles.
const (
	NoInit     Obstacle = "no-init"
	Sandboxing Obstacle = "sandboxing"
	Sudo       Obstacle = "sudo"
	Fence      Obstacle = "fence"
	Privilege  Obstacle = "privilege"
)

var signs = []struct {
	Obstacle
	*regexp.Regexp
}{
	{NoInit, regexp.MustCompile(`not been booted with systemd|systemctl: (command )?not found`)},
	{Sandboxing, regexp.MustCompile(`226/NAMESPACE|225/NETWORK|Failed to set up mount namespacing`)},
	{Sudo, regexp.MustCompile(`sudo: PAM account management error`)},
	{"", regexp.MustCompile(`connect to (localhost|127\.|0\.0\.0\.0)`)}, // which no fence is in the way of
	{Fence, regexp.MustCompile(`(?i)no route to host|(network|host) is unreachable|could(n't| not) connect to server`)},
	{Privilege, regexp.MustCompile(`(?i)operation not permitted|read-only file system|permission denied|must be (root|superuser)`)},
}

// obstacleIn goes by the end of a step's log.
func obstacleIn(log string) Obstacle {
	for _, sign := range signs {
		if sign.MatchString(log) {
			return sign.Obstacle
		}
	}
	return ""
}
