#!/bin/sh
# usage: dist-controller.sh VERSION LDFLAGS FOLDER CPU...
# Builds the controller's image archive and Helm chart into FOLDER. It needs GNU tar, and neither Docker nor helm.
set -eu
version=${1#v} ldflags=$2 out=$3
shift 3
umask 022
# A chart's version is a semantic one, which a bare commit id is not. It is also the image's tag.
case $version in
[0-9]*.*.*) ;;
*) version=0.0.0-dev-$version ;;
esac
name=sub-controller-$version module=integrations/kubernetes

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$out"
rm -f "$out"/sub-controller-*

build() {
	CGO_ENABLED=0 GOOS=$1 GOARCH=$2 go build -C $module -trimpath -ldflags "$ldflags" -o "$stage/$1-$2" .
}

# Each CPU among the arguments becomes CPU=BINARY.
for cpu; do
	build linux "$cpu"
	shift
	set -- "$@" "$cpu=$stage/linux-$cpu"
done
CGO_ENABLED=0 go run -C $module -trimpath ./image "$version" "$@" >"$out/$name.oci.tar"

system=$(go env GOHOSTOS) cpu=$(go env GOHOSTARCH) chart=$stage/sub-controller
build "$system" "$cpu"
cp -R $module/chart "$chart"
cp LICENSE "$chart/"
mkdir "$chart/crds"
"$stage/$system-$cpu" crds >"$chart/crds/crds.yaml"
sed -E "s/^(version|appVersion):.*/\1: $version/" $module/chart/Chart.yaml >"$chart/Chart.yaml"
tar -C "$stage" --owner 0 --group 0 --numeric-owner --mode u=rwX,go=rX --mtime @0 --sort name -czf "$out/$name.tgz" sub-controller

cd "$out"
sha256sum "$name".* >SHA256SUMS
