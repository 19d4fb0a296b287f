package reach

import (
	"fmt"

	"github.com/sub/sub/internal/lab"
)

const (
	password     = "correct horse"
	passwordHash = "$6$reach$fS/QXy7VLLy7pADdYoTrCJZJ4anOquiYrouRtwBXfBZjeKkAO6baLuuCl2fAdkrMmq/R1c9TYpMbWCOQbHOFK1"
)

// account is shell that gives an isolated host an /etc of its own, in which
// the user "ops" has a password and this login shell.
func account(shell string) string {
	return fmt.Sprintf(`cp -a /etc /run/etc
mount --bind /run/etc /etc
echo "127.0.0.1 $(hostname)" >>/etc/hosts
echo 'ops:x:4242:4242::/home/ops:%s' >>/etc/passwd
echo 'ops:x:4242:' >>/etc/group
echo 'ops:%s:19000::::::' >>/etc/shadow
sed -i 's/^auth.*pam_unix.so/& nodelay/' /etc/pam.d/common-auth
install -d -o ops /home/ops
`, shell, passwordHash)
}

func sudoers(lines string) string { return fmt.Sprintf("echo '%s' >/etc/sudoers\n", lines) }

const freeSudo = "ops ALL=(ALL) NOPASSWD: ALL"

// machine starts an isolated host, which the inventory names size times, as ops.
func (w *world) machine(size int, options lab.Options) *lab.Host {
	options.Isolated = true
	w.option("User ops")
	return w.fleet(size, w.Start(options))
}
