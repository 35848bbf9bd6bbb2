#!/bin/sh
# usage: fetch.sh SERIES DIR
# Puts Debian's current cloud kernel of a series into DIR, with the modules for a virtio disk.
set -eu
series=$1
out=$(realpath -m "$2")

# Debian withdraws old versions, so the name is looked up, and again if the lists were stale.
download() {
	package=$(apt-cache pkgnames "linux-image-$series." | grep -- '-cloud-amd64$' |
		sort -V | tail -n 1)
	[ -n "$package" ] && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package"
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
if ! download; then
	sudo=
	[ "$(id -u)" = 0 ] || sudo=sudo
	$sudo apt-get update -qq
	download || { echo "apt offers no linux-image-$series.*-cloud-amd64" >&2 && exit 1; }
fi
dpkg-deb --fsys-tarfile ./*.deb | tar -x --wildcards '*/vmlinuz-*' '*/virtio*.ko*'
find . -name '*.ko.xz' -exec xz -d {} +

rm -rf "$out"
mkdir -p "$out/modules"
order=0
for module in virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci virtio_blk; do
	order=$((order + 1))
	find . -name "$module.ko" -exec cp {} "$out/modules/$order-$module.ko" \;
done
cp boot/vmlinuz-* "$out/vmlinuz"
