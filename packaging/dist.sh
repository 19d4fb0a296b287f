#!/bin/sh
# usage: dist.sh VERSION LDFLAGS
# Builds the archives and the Debian packages into dist/. It needs bin/sub and dpkg-deb.
set -eu
version=${1#v} ldflags=$2
umask 022
# A Debian version starts with a digit, which a bare commit id may not.
case $version in
[0-9]*.*) ;;
*) version=0.0.0+$version ;;
esac

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -rf dist
mkdir dist

archive() {
	packaging/install.sh "$stage/sub" "$stage/$1" bin/sub
	cp -R LICENSE README.md docs examples "$stage/$1/"
	tar -C "$stage" --owner 0 --group 0 -czf "dist/$1.tar.gz" "$1"
}

debian_package() {
	root=$stage/deb-$1
	packaging/install.sh "$stage/sub" "$root/usr" bin/sub
	mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
	gzip -9n "$root"/usr/share/man/man1/*
	mkdir -p "$root/DEBIAN" "$root/usr/share/doc/sub"
	cp -R README.md docs examples "$root/usr/share/doc/sub/"
	cp LICENSE "$root/usr/share/doc/sub/copyright"
	cat >"$root/DEBIAN/control" <<-END
		Package: sub
		Version: $version
		Architecture: $1
		Maintainer: The sub authors <sub@example.org>
		Section: admin
		Priority: optional
		Recommends: openssh-client
		Description: build and check servers over SSH, with plain shell
		 Nothing is installed on a host, and each step runs there once.
	END
	dpkg-deb --root-owner-group -Zgzip --build "$root" "dist/sub_${version}_$1.deb"
}

for system in linux darwin; do
	for cpu in amd64 arm64; do
		CGO_ENABLED=0 GOOS=$system GOARCH=$cpu go build -trimpath -ldflags "$ldflags" -o "$stage/sub" ./cmd/sub
		archive "sub_${version}_${system}_$cpu"
		[ $system != linux ] || debian_package $cpu
	done
done
cd dist
sha256sum sub_* >SHA256SUMS
