/*
 * A jitdump file: the binary log of a JIT compiler, with a time on each record. The runtime maps
 * the file for execution, so that its path shows up among the mappings.
 */
#pragma once

#include <stdbool.h>

#include "base/cursor.h"

/* Whether a path ends in jit-PID.dump. */
bool jit_dump_is_path(const char *path);

/* All zeros is one that has read nothing. The file may grow between calls. */
struct jit_dump {
	uint64_t offset; /* of the next record */
	bool swap;
	bool has_monotonic_times; /* else they come from the CPU's own clock */
};

struct jit_dump_code {
	uint64_t start, time_ns;
	uint32_t size; /* 0 for a record that is not about code */
	uint64_t name_offset; /* in the file; 0 for code that was moved here from `old_start` */
	uint64_t old_start;
};

/* False if the file has no further whole record yet, or is no jitdump. */
bool jit_dump_next(struct jit_dump *dump, int fd, uint64_t file_size, struct jit_dump_code *code);

enum { MAX_JIT_NAME = 4096 };

/* Reads the name at an offset of a jitdump or a perf map. False if it is empty or too long. */
bool jit_read_name(int fd, uint64_t offset, char name[MAX_JIT_NAME]);
