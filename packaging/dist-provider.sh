#!/bin/sh
# usage: dist-provider.sh VERSION LDFLAGS
# Builds into dist/terraform what a registry expects of a release, but for the
# signature of the checksums, which takes the publisher's key. It needs zip.
set -eu
version=$1 ldflags=$2
name=terraform-provider-sub_$version out=$PWD/dist/terraform
umask 022

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -rf "$out"
mkdir -p "$out"

for system in linux darwin; do
	for cpu in amd64 arm64; do
		CGO_ENABLED=0 GOOS=$system GOARCH=$cpu go build -C integrations/terraform -trimpath -ldflags "$ldflags" -o "$stage/terraform-provider-sub_v$version" .
		zip -qjX "$out/${name}_${system}_$cpu.zip" "$stage/terraform-provider-sub_v$version" LICENSE
	done
done
cd "$out"
echo '{"version": 1, "metadata": {"protocol_versions": ["6.0"]}}' >"${name}_manifest.json"
sha256sum "${name}"_*.zip "${name}_manifest.json" >"${name}_SHA256SUMS"
