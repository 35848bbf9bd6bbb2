#!/bin/sh
# usage: fetch.sh SUITE ARCH SERIES DIR
# Puts Debian's current cloud kernel of a series into DIR, with the modules that guests need.
set -eu
suite=$1 arch=$2 series=$3
out=$(realpath -m "$4")
debian=$(realpath "$(dirname "$0")/../../.mk/debian.sh")

# In the order of loading. A kernel may have any of them built in.
modules='virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci virtio_blk
	crc16 crc32c_generic mbcache jbd2 ext4 overlay loop'

package=$("$debian" "$suite" "$arch" apt-cache pkgnames "linux-image-$series." |
	grep -- "-cloud-$arch\$" | sort -V | tail -n 1)
[ -n "$package" ] || { echo "$suite has no linux-image-$series.*-cloud-$arch" >&2 && exit 1; }

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"$debian" "$suite" "$arch" apt-get -qq download "$package"
dpkg-deb -x ./*.deb .

mkdir -p "$out/modules"
order=10
for module in $modules; do
	order=$((order + 1))
	find . -name "$module.ko.xz" -exec xz -d {} +
	find . -name "$module.ko" -exec cp {} "$out/modules/$order-$module.ko" \;
done
cp boot/vmlinuz-* "$out/vmlinuz"
cp boot/config-* "$out/config"
