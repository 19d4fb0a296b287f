#!/bin/sh
# Makes a few packages on a throwaway Debian host, and leaves it dnf as its only way to them.
set -eu
mkdir -p /srv/repo /etc/yum.repos.d /etc/dnf/vars && cd /srv/repo

# build NAME VERSION [TAG]
build() {
	printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: a test\nLicense: MIT\nBuildArch: noarch\n%s\n%%description\n%%files\n' "$1" "$2" "${3-}" >spec
	rpmbuild --quiet -bb --define "_rpmdir $PWD" spec
}

build t-lib 1.0
build t-lib 2.0
build t-app 1.0 'Requires: t-lib'
build t-rival 1.0 'Conflicts: t-app'
build t-provider 1.0 'Provides: t-virtual, t-real
Recommends: t-extra'
build t-extra 1.0
build t-real 1.0 'Conflicts: t-provider'
createrepo_c .
printf '[local]\nname=local\nbaseurl=file:///srv/repo\ngpgcheck=0\n' >/etc/yum.repos.d/local.repo
echo 1 >/etc/dnf/vars/releasever
rm /usr/bin/apt-get
