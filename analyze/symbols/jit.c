#include "analyze/symbols/jit.h"

#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"

void jit_map_add(struct jit_map *map, const char *lines, size_t size)
{
	if (!map->is_parsed)
		vector_append(&map->text, lines, size);
}

void jit_map_release(struct jit_map *map)
{
	vector_release(&map->text);
	vector_release(&map->functions);
	free(map->origin);
}

static void parse_line(range_vector *functions, char *line)
{
	char *after_start, *name;
	uint64_t start = strtoull(line, &after_start, 16);
	uint64_t size = strtoull(after_start, &name, 16);
	size_t spaces = strspn(name, " \t");

	name += spaces;
	name[strcspn(name, "\r")] = '\0';
	if (spaces && *name && range_size(start, start + size))
		vector_add(functions, (struct range){ start, size, .name = name });
}

static struct range part_of(const struct range *range, uint64_t start, uint64_t end)
{
	return (struct range){ start, range_size(start, end), .name = range->name };
}

/* Keeps what one name alone claims. `open` is what is left of the range that reaches furthest. */
static range_vector uncontested(range_vector *claims)
{
	range_vector kept = { 0 };
	struct range open = { 0 };

	vector_for_each(claim, claims) {
		uint64_t open_end = range_end(&open), claim_end = range_end(claim);

		if (claim->start <= open_end && text_equal(claim->name, open.name)) {
			open = part_of(&open, open.start, MAX(open_end, claim_end));
			continue;
		}
		if (open.size && claim->start > open.start)
			vector_add(&kept, part_of(&open, open.start, MIN(open_end, claim->start)));
		if (claim_end > open_end)
			open = part_of(claim, MAX(claim->start, open_end), claim_end);
		else
			open = part_of(&open, MAX(open.start, claim_end), open_end);
	}
	vector_add(&kept, open);
	return kept;
}

static void parse(struct jit_map *map)
{
	SCOPED(vector_release) range_vector claims = { 0 };
	char *line = map->text.items, *end = line + map->text.len;

	/* A last line without its end may be half written. */
	for (char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
		*newline = '\0';
		parse_line(&claims, line);
	}
	ranges_sort(&claims);
	map->functions = uncontested(&claims);
}

const char *jit_map_name(struct jit_map *map, uint64_t address)
{
	if (map->text.len && !EXCHANGE(map->is_parsed, true))
		parse(map);
	return ranges_name(&map->functions, address);
}
