#!/bin/sh
# Prints the C source of embedded_files[] (analyze/store/embedded.h) for the files given.
set -eu
printf '#include "analyze/store/embedded.h"\n\n'
n=0
for file; do
	n=$((n + 1))
	printf '__asm__(".pushsection .rodata; embedded_%d: .incbin \\"%s\\"; .byte 0; .popsection");\n' \
		$n "$file"
	printf 'extern const char embedded_%d[] __attribute__((visibility("hidden")));\n' $n
done
printf '\nconst struct embedded_file embedded_files[] = {\n'
n=0
for file; do
	n=$((n + 1))
	printf '\t{ "%s", embedded_%d },\n' "$file" $n
done
printf '\t{ 0, 0 },\n};\n'
