#!/bin/sh
# Sets an engine up in new network and mount namespaces, and takes it down when its input ends.
# usage: yard.sh podman|rootless|docker DIR BUSYBOX
set -eu
engine=$1 dir=$2 busybox=$3 program=podman become=''
cd "$dir"
mount --make-rprivate /
ip link set lo up
for folder in /run /dev/shm /var/lib; do mount -t tmpfs -o mode=755 yard "$folder"; done
chmod 1777 /dev/shm

# No name leads anywhere, unless a test says so.
for file in hosts resolv.conf; do : >"$file" && mount --bind "$file" "/etc/$file"; done

# Only this engine is on PATH, and it is Debian's.
mkdir bin state
for path in /usr/bin/* /usr/sbin/*; do
	case $engine/${path##*/} in docker/podman | podman/docker | rootless/docker) ;; *) echo "$path" ;; esac
done | xargs ln -sft bin

set_up_podman() {
	# crun refuses a mix of the two versions of cgroups.
	umount -R /sys/fs/cgroup || :
	mount -t cgroup2 -o ro none /sys/fs/cgroup
	cat >containers.conf <<-EOF
		[containers]
		cgroups = "disabled"
		default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
		[network]
		network_backend = "netavark"
		network_config_dir = "$dir/state/networks"
		[engine]
		runtime = "crun"
		cgroup_manager = "cgroupfs"
		events_logger = "none"
		tmp_dir = "$dir/state/tmp"
	EOF
	echo 'unqualified-search-registries = []' >registries.conf
	printf '[storage]\ndriver = "overlay"\nrunroot = "%s/state/run"\ngraphroot = "%s/state/store"\n' "$dir" "$dir" >storage.conf
}

set_up_rootless() {
	set_up_podman
	echo nobody:200000:65536 >ids
	mount --bind ids /etc/subuid
	mount --bind ids /etc/subgid
	mount -t tmpfs -o mode=755 yard /dev/net
	mknod -m 666 /dev/net/tun c 10 200
	mount --make-rshared /
	chown nobody: state
	become="setpriv --reuid nobody --regid nogroup --clear-groups env HOME=$dir/state XDG_RUNTIME_DIR=$dir/state USER=nobody"
	become="$become GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=safe.directory GIT_CONFIG_VALUE_0='*'"
}

set_up_docker() {
	program=docker
	PATH=$dir/bin dockerd --log-level error --data-root "$dir/state/store" --exec-root /run/docker --default-ulimit "nofile=4096:4096" >&2 </dev/null &
	daemon=$!
	until PATH=$dir/bin docker -H unix:///run/docker.sock version >/dev/null 2>&1; do
		kill -0 "$daemon"
		sleep 0.1
	done
}

"set_up_$engine"
cat >enter <<-EOF
	#!/bin/sh
	export PATH=$dir/bin DOCKER_HOST=unix:///run/docker.sock CONTAINERS_STORAGE_CONF=$dir/storage.conf
	export CONTAINERS_CONF=$dir/containers.conf CONTAINERS_REGISTRIES_CONF=$dir/registries.conf
	exec nsenter --target $$ --net --mount --wd="\$PWD" $become "\$@"
EOF
chmod +x enter

take_down() {
	./enter "$program" ps -aq | xargs -r ./enter "$program" rm -f >&2 || ./enter "$program" rm -af >&2 || :
	case $engine in
	docker) kill "$daemon" && wait "$daemon" ;;
	rootless) kill "$(cat state/libpod/tmp/pause.pid state/tmp/pause.pid 2>/dev/null)" ;;
	esac
}
trap take_down EXIT

mkdir -p busybox/bin busybox/sbin busybox/etc busybox/srv busybox/root busybox/var busybox/tmp
chmod 1777 busybox/tmp
ldd "$busybox" | grep -o '/[^ ]*' | xargs -r cp --parents -Lt busybox
cp "$busybox" busybox/bin/busybox
"$busybox" --list | grep -vx -e busybox -e init -e linuxrc | while read -r applet; do ln -s busybox "busybox/bin/$applet"; done
echo root:x:0:0::/root:/bin/sh >busybox/etc/passwd
echo root:x:0: >busybox/etc/group
tar -cC busybox . | ./enter "$program" import - localhost/busybox >&2

echo ready
cat >/dev/null
