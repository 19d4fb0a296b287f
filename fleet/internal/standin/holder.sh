# shellcheck shell=sh
# The first process of a container that only holds a stand-in's network. It says what the image is like, and
# then takes commands. It ends with its input, and the network with it, so nothing outlives a rehearsal unfenced.
set -e

# Started again, it would have a new network, without the fence.
[ ! -e /tmp/sub-holder ]
mkdir -p /tmp/sub-holder
cd /tmp/sub-holder

uname -m
case $(readlink -f /sbin/init) in
*/systemd) echo systemd ;;
*) if [ -x /sbin/init ]; then echo other; else echo none; fi ;;
esac
cat /etc/resolv.conf 2>/dev/null || :
printf '\nready\n'
exec sh -e
