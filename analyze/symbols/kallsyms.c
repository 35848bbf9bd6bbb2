#include "analyze/symbols/kallsyms.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/lines.h"
#include "base/text.h"

enum { MAX_LIST_SIZE = 1 << 30, IS_CODE = 1 };

/* ADDRESS TYPE NAME, and for a module's symbol a tab and [MODULE]. */
static void parse_line(struct kallsyms *list, struct line line)
{
	uint64_t address;
	char type = line_take_hex(&line, &address) ? line_take_letter(&line) : '\0';

	if (!type || *line.next == '$')
		return;
	list->has_hidden_addresses |= !address;
	if (!address)
		return;

	char *module = line.end[-1] == ']' ? strchr(line.next + 1, '[') : NULL;
	bool is_code = type == 't' || type == 'T' || type == 'w' || type == 'W';
	range_vector *symbols = &list->core;

	if (module) {
		symbols = map_get(&list->modules, module + 1, line.end - module - 2, NULL);
		line_cut(&line, module);
	}
	vector_add(symbols,
		   (struct range){ address, .name = line.next, .tag = is_code ? IS_CODE : 0 });
}

static bool marks_end_of_code(const char *name)
{
	return name[0] == '_' && name[1] == 'e' &&
	       (text_equal(name, "_etext") || text_equal(name, "_einittext"));
}

/*
 * Of several names for one address, only the last gets a size; perf prefers that one too. Since
 * Linux 6.4 (ac3b43283923), other modules can lie between a module's code and its data.
 */
static void keep_functions(range_vector *symbols, bool is_module)
{
	size_t kept = 0;

	ranges_sort(symbols);
	for (size_t i = 0; i < symbols->len; i++) {
		struct range symbol = symbols->items[i];
		const struct range *next = i + 1 < symbols->len ? &symbols->items[i + 1] : NULL;
		uint64_t page_end = (symbol.start | (SMALLEST_PAGE - 1)) + 1;
		uint64_t end = next ? next->start : page_end;

		if (is_module && next && next->tag != IS_CODE && end > page_end)
			end = page_end;
		if (symbol.tag != IS_CODE)
			continue;
		symbol.size = marks_end_of_code(symbol.name) ? 0 : range_size(symbol.start, end);
		symbols->items[kept++] = symbol;
	}
	symbols->len = kept;
}

struct kallsyms *kallsyms_read(const char *path, struct error *err)
{
	AUTO(kallsyms_free) struct kallsyms *list = NEW(struct kallsyms);
	size_t size;

	list->modules = MAP_OF(range_vector);
	list->path = xstrdup(path);
	list->text = file_read(AT_FDCWD, path, MAX_LIST_SIZE, &size);
	if (!list->text) {
		fail_errno(err, "cannot read %s", path);
		return NULL;
	}

	struct lines lines = lines_of(list->text, size);

	for (struct line line; lines_next(&lines, &line);)
		parse_line(list, line);
	keep_functions(&list->core, false);
	map_for_each(range_vector, symbols, &list->modules)
		keep_functions(symbols, true);
	if (list->core.len)
		return TAKE(list);
	if (list->has_hidden_addresses)
		fail(err, "%s hides the kernel's addresses, which only root may see", path);
	else
		fail(err,
		     "%s is not a copy of /proc/kallsyms: no line reads ADDRESS T NAME in ASCII",
		     path);
	return NULL;
}

void kallsyms_free(struct kallsyms *list)
{
	if (!list)
		return;
	map_for_each(range_vector, symbols, &list->modules)
		vector_release(symbols);
	map_clear(&list->modules);
	vector_release(&list->core);
	free(list->text);
	free(list->path);
	free(list);
}

uint64_t kallsyms_address(const struct kallsyms *list, const char *name)
{
	for (size_t i = 0; i < list->core.len; i++)
		if (text_equal(list->core.items[i].name, name))
			return list->core.items[i].start;
	return 0;
}
