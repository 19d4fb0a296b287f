#!/bin/sh
# systemd-disk.sh ROOT LAB DISK makes a disk of ROOT that lets the lab's key in as deploy.
set -eu
base=$1 lab=$2 disk=$3
umask 022

mkdir "$disk.d"
mount -t tmpfs disk "$disk.d"
cd "$disk.d"
mkdir upper work root
mount -t overlay -o "lowerdir=$base,upperdir=upper,workdir=work" root root || cp -a "$base/." root
cd root

echo guest >etc/hostname
echo '127.0.0.1 localhost guest' >etc/hosts
printf '[Match]\nType=ether\n[Network]\nAddress=192.0.2.15/24\n' >etc/systemd/network/50-guest.network
chroot . useradd --create-home --shell /bin/bash deploy
echo 'deploy ALL=(ALL) NOPASSWD: ALL' >etc/sudoers.d/deploy
cp "$lab/host_key" etc/ssh/
install -m 644 "$lab/authorized_keys" etc/ssh/
printf 'HostKey /etc/ssh/host_key\nAuthorizedKeysFile /etc/ssh/authorized_keys\n' >etc/ssh/sshd_config.d/lab.conf
cat >etc/systemd/system/ready.service <<'UNIT'
[Unit]
After=ssh.service systemd-logind.service systemd-user-sessions.service systemd-networkd-wait-online.service
Wants=systemd-networkd-wait-online.service
[Service]
ExecStart=/bin/sh -c 'echo ready for logins >/dev/console'
[Install]
WantedBy=multi-user.target
UNIT
chroot . systemctl enable systemd-networkd ready
chroot . systemctl mask serial-getty@ttyS0 apt-daily.timer apt-daily-upgrade.timer
mke2fs -q -t ext4 -d . "$disk" 2G
