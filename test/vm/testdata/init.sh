#!/bin/sh
# Process 1 of the guest that loses power. Before it takes a login, it tells on the
# console what the disks hold.
set -eu
export PATH=/bin
mount -t proc proc /proc
mount -t devtmpfs dev /dev
exec >/dev/console 2>&1
while read -r module; do insmod "$module"; done </etc/modules
mount -t ext4 /dev/vda /var/lib
mount -t ext4 /dev/vdb /srv
ip link set lo up
ip link set eth0 up
ip address add 192.0.2.15/24 dev eth0
if grep -qw noflush /proc/cmdline; then ln -sf /bin/nothing /bin/sync; fi
if grep -qw timeless /proc/cmdline; then
	echo '1.00 1.00' >/etc/uptime
	mount --bind /etc/uptime /proc/uptime
fi
printf '#!/bin/sh\n' >/bin/nothing
chmod +x /bin/nothing

for lock in /var/lib/sub/locks/*; do
	if grep -qsx 'how=..*' "$lock"; then echo "lock ${lock##*/}"; fi
done
find /srv -name '.sub-*' -prune -o -type f -exec md5sum {} + | sed 's/^/file /'
/usr/sbin/dropbear -r /etc/host_key -s
echo ready for logins
while :; do
	sleep 3600 &
	wait # which also reaps the orphans
done
