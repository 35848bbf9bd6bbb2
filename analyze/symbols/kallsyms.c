#include "analyze/symbols/kallsyms.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"

enum { MAX_LIST_SIZE = 1 << 30, SMALLEST_PAGE = 4096, IS_CODE = 1 };

/* strtoull() would take most of the time. */
static uint64_t parse_hex(char **text)
{
	uint64_t value = 0;
	char *next = *text;

	for (; (unsigned char)(*next - '0') < 10 || (unsigned char)((*next | 0x20) - 'a') < 6;
	     next++)
		value = value << 4 | ((*next & 0xf) + 9 * (*next >> 6));
	*text = next;
	return value;
}

/* ADDRESS TYPE NAME, and for a module's symbol a tab and [MODULE]. Returns the next line. */
static char *parse_line(struct kallsyms *list, char *line)
{
	char *field = line + strspn(line, " \t\r\n"), *end = strchrnul(field, '\n');
	char *next = *end ? end + 1 : end;
	uint64_t address = parse_hex(&field);

	*end = '\0';
	if (!address || field[0] != ' ' || !field[1] || field[2] != ' ')
		return next;

	char type = field[1] | 0x20, *name = field + 3, *name_end = name + strcspn(name, " \t\r");
	const char *module = strchr(name_end, '[');
	range_vector *symbols = &list->core;

	if (module)
		symbols = map_get(&list->modules, module + 1, strcspn(module + 1, "]"), NULL);
	*name_end = '\0';
	if (*name && *name != '$')
		vector_add(symbols,
			   (struct range){ address, .name = name,
					   .tag = type == 't' || type == 'w' ? IS_CODE : 0 });
	return next;
}

static bool marks_end_of_code(const char *name)
{
	return name[0] == '_' && (text_equal(name, "_etext") || text_equal(name, "_einittext"));
}

/* Of several names for one address, only the last gets a size; perf prefers that one too. */
static void keep_functions(range_vector *symbols)
{
	size_t kept = 0;

	ranges_sort(symbols);
	for (size_t i = 0; i < symbols->len; i++) {
		struct range symbol = symbols->items[i];
		uint64_t end = i + 1 < symbols->len ? symbols->items[i + 1].start :
						      (symbol.start | (SMALLEST_PAGE - 1)) + 1;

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

	list->modules = MAP_OF(range_vector);
	list->path = xstrdup(path);
	list->text = file_read(AT_FDCWD, path, MAX_LIST_SIZE, NULL);
	if (!list->text) {
		fail_errno(err, "cannot read %s", path);
		return NULL;
	}
	for (char *line = list->text; *line;)
		line = parse_line(list, line);
	keep_functions(&list->core);
	map_for_each(range_vector, symbols, &list->modules)
		keep_functions(symbols);
	if (list->core.len)
		return TAKE(list);
	if (text_after(list->text, "00000000"))
		fail(err, "%s hides the kernel's addresses, which only root may see", path);
	else
		fail(err, "%s is no copy of /proc/kallsyms: no line reads ADDRESS T NAME", path);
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
