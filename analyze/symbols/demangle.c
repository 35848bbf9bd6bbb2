#include "analyze/symbols/demangle.h"

#include <setjmp.h>

#include "base/memory.h"
#include "base/text.h"

#define LIBIBERTY_H /* keeps out its xmemdup() and the like, which clash with ours */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* where Red Hat's binutils-devel has it */
#endif

/* Back references let a short symbol stand for gigabytes. Past this size it stays mangled. */
enum { MAX_NAME_SIZE = 16 << 10 };

struct output {
	char text[MAX_NAME_SIZE];
	size_t len;
	jmp_buf overflow;
};

typedef int demangler(const char *symbol, int options, demangle_callbackref write, void *output);

static void write_piece(const char *piece, size_t len, void *opaque)
{
	struct output *output = opaque;

	if (len > sizeof(output->text) - output->len)
		longjmp(output->overflow, 1);
	memcpy(output->text + output->len, piece, len);
	output->len += len;
}

static char *demangle_by(demangler *run, const char *symbol)
{
	struct output output;

	output.len = 0;
	if (setjmp(output.overflow))
		return NULL;
	if (!run(symbol, DMGL_NO_OPTS, write_piece, &output) || !output.len)
		return NULL;
	return xstrndup(output.text, output.len);
}

char *demangle(const char *symbol)
{
	if (!text_after(symbol, "_Z") && !text_after(symbol, "_R") &&
	    !text_after(symbol, "_GLOBAL_"))
		return NULL;
	/* Rust's older symbols are valid C++ too, so it goes first. */
	return demangle_by(rust_demangle_callback, symbol) ?:
		       demangle_by(cplus_demangle_v3_callback, symbol);
}
