#!/bin/sh
# usage: image.sh PROGRAMS ARCH STRIP OUTPUT
# Packs the self-contained programs as an OCI image archive with one layer and no base image.
set -eu
umask 022
programs=$1 arch=$2 strip=$3 output=$4
version=$(sed -n 's/^#define VERSION "\(.*\)"$/\1/p' record/lib/base/usage.h)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root image=$work/image

# Equal programs give equal bytes.
pack() {
	tar -C "$1" --sort=name --owner=0 --group=0 --numeric-owner --mtime=@0 -cf - .
}

# blob TYPE: stores standard input under its digest, and prints the members of its descriptor.
blob() {
	cat >"$work/blob"
	digest=$(sha256sum <"$work/blob" | cut -d ' ' -f 1)
	printf '"mediaType": "application/vnd.oci.image.%s", "digest": "sha256:%s", "size": %s' \
		"$1" "$digest" "$(wc -c <"$work/blob")"
	mv "$work/blob" "$image/blobs/sha256/$digest"
}

mkdir -p "$root/usr/bin" "$root/var/lib/cgrec" "$image/blobs/sha256"
mkdir -m 1777 "$root/tmp"
for program in cgrec cganalyze; do
	"$strip" --strip-debug -o "$root/usr/bin/$program" "$programs/$program"
done
# The widths of characters, and what `cganalyze top` must know about terminals.
cp -RL --parents /usr/lib/locale/C.utf8/LC_CTYPE "$root"
for folder in /usr/share/terminfo /lib/terminfo; do
	for entry in "$folder"/*/xterm "$folder"/*/vt100 "$folder"/*/linux "$folder"/*/screen \
		"$folder"/*/xterm-256color "$folder"/*/screen-256color "$folder"/*/tmux-256color; do
		[ ! -e "$entry" ] || install -D -m 644 "$entry" "$root/usr/share/terminfo${entry#"$folder"}"
	done
done

pack "$root" >"$work/layer"
layer=$(gzip -n <"$work/layer" | blob layer.v1.tar+gzip)
config=$(blob config.v1+json <<END
{
	"architecture": "$arch",
	"os": "linux",
	"config": {
		"Env": ["PATH=/usr/bin", "HOME=/var/lib/cgrec"],
		"WorkingDir": "/var/lib/cgrec",
		"Cmd": ["cgrec", "--help"]
	},
	"rootfs": {
		"type": "layers",
		"diff_ids": ["sha256:$(sha256sum <"$work/layer" | cut -d ' ' -f 1)"]
	}
}
END
)
manifest=$(blob manifest.v1+json <<END
{
	"schemaVersion": 2,
	"mediaType": "application/vnd.oci.image.manifest.v1+json",
	"config": { $config },
	"layers": [{ $layer }]
}
END
)
cat >"$image/index.json" <<END
{
	"schemaVersion": 2,
	"manifests": [{
		$manifest,
		"annotations": {
			"org.opencontainers.image.ref.name": "$version",
			"io.containerd.image.name": "localhost/cgrec:$version"
		}
	}]
}
END
echo '{ "imageLayoutVersion": "1.0.0" }' >"$image/oci-layout"
pack "$image" >"$output"
echo "  IMAGE $output"
