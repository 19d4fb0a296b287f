#!/bin/sh
# boot.sh BASE LAB NAME PORT is a throwaway host, in namespaces of its own.
# All that the host writes is in memory, and goes when this ends.
set -eu
[ $$ = 1 ] || exit 1
base=$1 lab=$2 name=$3 port=$4 init=$PWD/${0%/*}/init.sh
umask 022

mkdir -p "$lab/$name"
mount -t tmpfs -o mode=755 host "$lab/$name"
cd "$lab/$name"
mkdir upper work root
mount -t overlay -o "lowerdir=$base,upperdir=upper,workdir=work" root root || cp -a "$base/." root
cd root
mount -t tmpfs -o mode=755 dev dev
for device in null zero full random urandom tty; do
	touch dev/$device
	mount --bind /dev/$device dev/$device
done
mkdir -m 1777 dev/shm dev/pts
mount -t devpts -o newinstance,ptmxmode=666 pts dev/pts
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin

# The network is the machine's, so apt finds its mirror as the machine does.
hostname "${name%%.*}"
cat /etc/resolv.conf >etc/resolv.conf
printf '127.0.0.1 %s\n' "${name%%.*}" | cat /etc/hosts - >etc/hosts
[ -z "${http_proxy-}" ] || printf 'Acquire::http::Proxy "%s";\n' "$http_proxy" >etc/apt/apt.conf.d/proxy
printf 'Acquire::Languages "none";\n' >etc/apt/apt.conf.d/languages
# No package may start its server, which would listen on every address.
printf '#!/bin/sh\nexit 101\n' >usr/sbin/policy-rc.d
chmod +x usr/sbin/policy-rc.d

chroot . useradd --create-home --shell /bin/bash deploy
printf 'deploy ALL=(ALL) NOPASSWD: ALL\n' >etc/sudoers.d/deploy
cp "$lab/host_key" "$lab/authorized_keys" etc/ssh/
printf '#!/bin/sh\nkill -USR1 1\n' >usr/sbin/reboot
chmod +x usr/sbin/reboot
while unshare --mount --pid --kill-child sh "$init" "$port"; do :; done
