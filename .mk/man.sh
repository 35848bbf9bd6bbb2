#!/bin/sh
# usage: man.sh PROGRAM
# Prints the man page: docs/man/NAME.1, with the program's own --help in place of its HELP line.
set -eu
program=$1

# From --help to mdoc. The examples become a literal display.
convert() {
	"$program" "$@" --help | sed 's/\\/\\e/g' | awk -v command="$*" '
	function text(line,  sentences, count, i) {
		count = block == ".Ed" ? 0 : split(line, sentences, /\. /)
		for (i = 1; i < count; i++) print "\\&" sentences[i] "."
		print "\\&" (count ? sentences[count] : line)
	}
	function close_block() { if (block) print block; block = "" }
	/^usage: / {
		if (command) { print ".Ss " command; text(substr($0, 8)); print ".Pp" }
		next
	}
	/^$/ || /^  -h, --help/ { close_block(); next }
	/^[A-Z].*:$/ { print ".Pp"; text($0); next }
	/^  -/ && block != ".Ed" {
		if (!block) print ".Bl -tag -width Ds"
		block = ".El"
		split(substr($0, 3), parts, /   */)
		gsub(/-/, "\\-", parts[1])
		print ".It Sy \"" parts[1] "\""
		if (parts[2]) text(parts[2])
		next
	}
	/^ / && !block { print ".Bd -literal"; block = ".Ed" }
	block == ".El" { sub(/^ +/, "") }
	{ text($0) }
	END { close_block() }'
}

page=docs/man/${program##*/}.1
sed '/^\.\\" HELP$/,$d' "$page"
commands=$("$program" --help | sed -n '/^Commands:$/,/^$/s/^  \([a-z][a-z]*\) .*/\1/p')
[ -n "$commands" ] || convert
for command in $commands; do
	convert "$command"
done
sed '1,/^\.\\" HELP$/d' "$page"
