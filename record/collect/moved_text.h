/*
 * Some programs copy their text to anonymous huge pages, at the same addresses. Such a mapping lies
 * where the text of the file beside it belongs, and has the same bytes. Memory is read only to
 * check the latter, and only once the former is known.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct moved_text {
	int fd; /* -1, and the rest is zero, if it is something else */
	char *path; /* the caller frees it */
	uint64_t offset; /* of the mapping's start, in the file */
};

struct moved_text moved_text_find(pid_t pid, uint64_t start, uint64_t len);
