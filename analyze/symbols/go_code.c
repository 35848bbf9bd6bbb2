#include "analyze/symbols/go_code.h"

#include "base/memory.h"

struct go_code *go_code_of(Elf *elf)
{
	struct go_code code = { 0 };

	return go_table_find(elf, &code.table) ? xmemdup(&code, sizeof(code)) : NULL;
}

/* Padding, or C code that the table leaves out, may lie before the next function. */
static bool find_function(const struct go_code *code, uint64_t address,
			  struct go_function *function)
{
	return go_function_around(&code->table, address, function) &&
	       go_value_at(&code->table, function, function->sp_values, address) >= 0;
}

const char *go_code_function(const struct go_code *code, uint64_t address)
{
	struct go_function function;

	return find_function(code, address, &function) ? function.name : NULL;
}

size_t go_code_source(struct go_code *code, uint64_t address, struct source_frame *frames,
		      size_t max)
{
	struct go_function function;
	struct go_source source;

	if (!find_function(code, address, &function))
		return 0;
	if (!EXCHANGE(code->has_sought_funcdata, true))
		code->funcdata_base = go_table_funcdata_base(&code->table);
	for (size_t count = 0;
	     go_source_at(&code->table, code->funcdata_base, &function, address, &source);
	     address = source.call_address) {
		/* If there is no room for all, the innermost are left out. */
		if (count == max)
			memmove(frames, frames + 1, --count * sizeof(*frames));
		frames[count++] =
			(struct source_frame){ source.inlined_function, source.file, source.line };
		if (!source.inlined_function)
			return count;
	}
	return 0;
}
