#!/bin/sh
# usage: install.sh install|uninstall PART...
# Each part lists its files once, for both actions. BUILD, DESTDIR and PREFIX come from make.
set -eu
umask 022

# A shell leaves the ~ of `make PREFIX=~/.local` alone, unless it is bash.
case $PREFIX in \~ | \~/*) PREFIX=$HOME${PREFIX#\~} ;; esac
case $PREFIX in
/* | '') PREFIX=${PREFIX%/} ;;
*) echo "PREFIX must be an absolute path, not '$PREFIX'" >&2 && exit 2 ;;
esac
root=$DESTDIR$PREFIX

# place MODE SOURCE TARGET
place() {
	if [ "$action" = install ]; then
		echo "  INSTALL $root/$3"
		install -D -m "$1" "$2" "$root/$3"
	else
		rm -f "$root/$3"
	fi
}

program() {
	place 755 "$BUILD/$1" "bin/$1"
	place 644 "$BUILD/man/$1.1" "share/man/man1/$1.1"
	place 644 record/deploy/completion.bash "share/bash-completion/completions/$1"
}

# unit NAME PROGRAM. It names /usr/local/bin/PROGRAM. Escaped first for systemd, then for sed.
unit() {
	binary=$(printf '"%s"' "$PREFIX/bin/$2" | sed 's/[\\]/&&/g; s/%/%%/g; s/[\\&|]/\\&/g')
	sed -E "s|^ExecStart=[^ ]*|ExecStart=$binary|" "record/deploy/$1.service" |
		place 644 /dev/stdin "lib/systemd/system/$1.service"
}

part_cgrec() {
	program cgrec
	unit cgrec cgrec
}

part_cganalyze() {
	program cganalyze
	unit cganalyze-follow cganalyze
	for file in record/deploy/*.y*ml; do
		place 644 "$file" "share/cgrec/${file##*/}"
	done
	for file in schema/clickhouse/*.sql; do
		place 644 "$file" "share/cgrec/${file#schema/}"
	done
}

# As in the source tree, so that the links between the pages hold.
part_manual() {
	find README.md docs -type f ! -path 'docs/man/*' | sort | while read -r file; do
		place 644 "$file" "share/doc/cgrec/$file"
	done
}

action=$1
shift
for part; do
	"part_$part"
done
if [ "$action" = uninstall ]; then
	for folder in "$root/share/cgrec" "$root/share/doc/cgrec"; do
		[ ! -d "$folder" ] || find "$folder" -type d -empty -delete
	done
fi
