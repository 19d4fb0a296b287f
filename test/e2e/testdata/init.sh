#!/bin/sh
# init.sh PORT is process 1 of the host whose root is the working folder. At USR1 it exits 0, to be started again.
set -eu
[ $$ = 1 ] || exit 1
trap 'exit 0' USR1

mount -t proc proc proc
mount -t tmpfs -o mode=755 run run
mkdir run/sshd run/lock
# Not every service: some would change the machine's kernel.
for service in nginx haproxy; do
	[ ! -e "etc/init.d/$service" ] || chroot . service "$service" start
done
chroot . /usr/sbin/sshd -D -e -o "ListenAddress=127.0.0.1:$1" -h /etc/ssh/host_key \
	-o AuthorizedKeysFile=/etc/ssh/authorized_keys -o PasswordAuthentication=no &
wait # which also reaps the orphans
exit 1
