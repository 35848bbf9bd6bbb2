#include "perfdata/foreign.h"

#include <regex.h>

#include "base/memory.h"
#include "perfdata/format.h"

#define MAGIC(offset, text) offset, text, sizeof(text) - 1

static const struct {
	size_t offset;
	const char *magic;
	size_t size;
	const char *advice;
} signatures[] = {
	{ MAGIC(0, "\x1f\x8b"),
	  "it is gzip data; unpack it with gunzip, or tar xf if it is a tar" },
	{ MAGIC(0, "\x28\xb5\x2f\xfd"), "it is zstd data; unpack it with unzstd" },
	{ MAGIC(0, "\3757zXZ"), "it is xz data; unpack it with unxz, or tar xf if it is a tar" },
	{ MAGIC(0, "BZh"),
	  "it is bzip2 data; unpack it with bunzip2. What `perf archive` makes holds no samples: unpack that into ~/.debug" },
	{ MAGIC(0, "PK\3\4"), "it is a zip archive; unpack it with unzip" },
	{ MAGIC(257, "ustar"), "it is a tar archive; unpack it with tar xf" },
	{ MAGIC(0, "SQLite format 3"),
	  "it is an SQLite database; give it to other commands with -d" },
	{ MAGIC(0, "\xff\xfe"),
	  "it is UTF-16, as PowerShell's > writes; load the perf.data itself, not the text of `perf script`, and copy it with scp" },
	{ MAGIC(0, "\177ELF"), "it is an ELF program; record it with: cgrec -- PROGRAM" },
	{ MAGIC(0, TRACING_DATA_MAGIC),
	  "it is a trace-cmd file; record with cgrec or perf record" },
};

/* perf script prints "comm pid [cpu] seconds.micros:" for a sample, or starts with its header. */
static bool is_perf_script(const char *text)
{
	regex_t pattern;

	if (regcomp(&pattern, "^# ========|[0-9] +(\\[[0-9]+\\] +)?[0-9]+\\.[0-9]{6,9}:",
		    REG_EXTENDED | REG_NOSUB))
		out_of_memory();

	bool matches = regexec(&pattern, text, 0, NULL, 0) == 0;

	regfree(&pattern);
	return matches;
}

const char *foreign_file_advice(struct cursor start)
{
	size_t size = cursor_left(&start);

	if (!size)
		return "it is empty; see whether the recorder or the copy failed";
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++)
		if (size >= signatures[i].offset + signatures[i].size &&
		    !memcmp(start.next + signatures[i].offset, signatures[i].magic,
			    signatures[i].size))
			return signatures[i].advice;

	AUTO_FREE char *text = xstrndup((const char *)start.next, size);

	if (is_perf_script(text))
		return "it is the text of `perf script`; load the perf.data that it was printed from";
	if (strlen(text) == size)
		return "it is text; load a file written by cgrec or perf record";
	return "it does not start with PERFILE2; load a file written by cgrec or perf record";
}
