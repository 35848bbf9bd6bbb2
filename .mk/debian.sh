#!/bin/sh
# usage: debian.sh SUITE ARCH unpack DIR PACKAGE...    unpack them and all they depend on into DIR
#        debian.sh SUITE ARCH apt-get|apt-cache ARGUMENT...
# Gets the packages of any Debian from this machine's mirror. It needs no root, and installs
# nothing. Package lists and downloads stay in $DEBIAN_CACHE.
set -eu
suite=$1 arch=$2 action=$3
shift 3
state=$(realpath -m "$DEBIAN_CACHE/$suite-$arch")

# usage: source_line SUFFIX, which is empty or -security
source_line() {
	# shellcheck disable=SC1091,SC2016 # the host's file, and apt's variable
	apt-get indextargets --no-release-info --format '$(REPO_URI)' \
		"Release: $(. /etc/os-release && echo "$VERSION_CODENAME")$1" |
		sed -n "1s|.*|deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] & $suite$1 main|p"
}

configure() {
	mkdir -p "$state/lists/partial" "$state/archives/partial"
	: >"$state/status"
	source_line '' >"$state/sources.list"
	# Only the host's own suite needs it: that is where its newer kernels are.
	grep -qx "VERSION_CODENAME=$suite" /etc/os-release &&
		source_line -security >>"$state/sources.list"
	cat >"$state/apt.conf" <<-END
		Dir::State "$state";
		Dir::State::status "$state/status";
		Dir::Cache "$state";
		Dir::Cache::pkgcache "pkgcache.bin";
		Dir::Etc::SourceList "$state/sources.list";
		Dir::Etc::SourceParts "/dev/null";
		APT::Architecture "$arch";
		#clear APT::Architectures;
		APT::Architectures { "$arch"; };
		APT::Install-Recommends "false";
		APT::Sandbox::User "$(id -un)";
		#clear APT::Update;
		#clear Acquire::IndexTargets::deb::DEP-11;
		Acquire::Languages "none";
	END
}

own() {
	command=$1
	shift
	"$command" -c "$state/apt.conf" "$@"
}

# No package's script runs, so this does what matters of their work.
finish_root() {
	for link in cc=gcc c++=g++ awk=mawk which=which.debianutils; do
		[ ! -e "$1/usr/bin/${link#*=}" ] || ln -sf "${link#*=}" "$1/usr/bin/${link%=*}"
	done
	# A linker that takes DIR as its sysroot would follow absolute links out of it.
	find "$1/usr/lib" -name '*.so' -lname '/*' | while read -r link; do
		ln -sfr "$1$(readlink "$link")" "$link"
	done
}

unpack() {
	root=$(realpath -m "$1")
	shift
	for folder in bin sbin lib lib64; do
		mkdir -p "$root/usr/$folder"
		ln -sfn "usr/$folder" "$root/$folder"
	done
	# Asked with an empty cache, apt lists all the files.
	files=$(own apt-get -qq -o Dir::Cache::archives="$root/usr/lib64" --print-uris install "$@")
	own apt-get -qq -y --download-only install "$@"
	for file in $(echo "$files" | cut -d ' ' -f 2); do
		dpkg-deb --fsys-tarfile "$state/archives/$file" |
			tar -x -C "$root" --keep-directory-symlink --exclude=./usr/share/doc \
				--exclude=./usr/share/man --exclude=./usr/share/locale
	done
	finish_root "$root"
}

mkdir -p "$state"
exec 9>"$state/turn"
flock 9
# Debian withdraws old versions, so lists go stale.
if [ -z "$(find "$state" -maxdepth 1 -name updated -mtime -1)" ]; then
	configure
	own apt-get -qq --error-on=any update
	touch "$state/updated"
fi
if [ "$action" = unpack ]; then
	unpack "$@"
else
	own "$action" "$@"
fi
