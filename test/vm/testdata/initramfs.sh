#!/bin/sh
# initramfs.sh ROOT LAB ARCHIVE makes a whole guest of ROOT's BusyBox and Dropbear.
set -eu
base=$1 lab=$2 archive=$3 here=${0%/*}
umask 022

mkdir "$archive.d"
cd "$archive.d"
mkdir -p bin dev etc proc root/.ssh srv tmp var/lib
modules=$(chroot "$base" modprobe --show-depends --all --set-version "$(ls "$base/lib/modules")" virtio_pci virtio_blk virtio_net ext4 |
	awk '$1 == "insmod" && !seen[$2]++ { print $2 }')
libraries=$(chroot "$base" ldd /bin/busybox /usr/sbin/dropbear | grep -o '/lib[^ ]*' | sort -u)
for file in /bin/busybox /usr/sbin/dropbear $libraries $modules; do
	mkdir -p ".${file%/*}"
	chroot "$base" cat "$file" >".$file"
	chmod 755 ".$file"
done
for applet in $(chroot . /bin/busybox --list); do
	[ -e "bin/$applet" ] || ln -s busybox "bin/$applet"
done
echo "$modules" >etc/modules
echo root:x:0:0::/root:/bin/sh >etc/passwd
echo root:x:0: >etc/group
cp "$lab/authorized_keys" root/.ssh/
dropbearconvert openssh dropbear "$lab/host_key" etc/host_key
install -m 755 "$here/init.sh" init
find . | cpio --quiet -o -H newc >"$archive"
