#include "base/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

void out_of_memory(void)
{
	fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
	_exit(EXIT_FAILURE);
}

static void *or_die(void *allocation)
{
	if (!allocation)
		out_of_memory();
	return allocation;
}

void *xcalloc(size_t count, size_t size)
{
	return or_die(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return or_die(reallocarray(old, count ? count : 1, size ? size : 1));
}

void *xmemdup(const void *bytes, size_t size)
{
	void *copy = xreallocarray(NULL, size, 1);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *xstrdup(const char *text)
{
	return or_die(strdup(text));
}

char *xstrndup(const char *text, size_t max)
{
	return or_die(strndup(text, max));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	return or_die(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	return text;
}

void *xalloc_table(size_t size)
{
	void *table = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (table == MAP_FAILED)
		out_of_memory();
	madvise(table, size, MADV_HUGEPAGE);
	return table;
}

void free_table(void *table, size_t size)
{
	if (table)
		munmap(table, size);
}
