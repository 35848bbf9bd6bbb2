#include "analyze/symbols/jit.h"

#include <sys/param.h>

#include "analyze/symbols/lines.h"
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

/* START SIZE NAME */
static void parse_line(struct jit_map *map, range_vector *claims, struct line line)
{
	uint64_t start, size;

	if (!line_take_hex(&line, &start) || !line_take_hex(&line, &size) ||
	    !range_size(start, start + size))
		return;
	if (line.is_unfinished)
		map->has_unfinished_line = true;
	else
		vector_add(claims, (struct range){ start, size, .name = line.next });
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

	vector_add(&map->text, '\0');

	struct lines lines = lines_of(map->text.items, map->text.len - 1);

	for (struct line line; lines_next(&lines, &line);)
		parse_line(map, &claims, line);
	map->has_lines = claims.len;
	ranges_sort(&claims);
	map->functions = uncontested(&claims);
}

const char *jit_map_name(struct jit_map *map, uint64_t address)
{
	if (map->text.len && !EXCHANGE(map->is_parsed, true))
		parse(map);
	return ranges_name(&map->functions, address);
}

const char *jit_map_flaw(const struct jit_map *map)
{
	if (map->has_unfinished_line)
		return "the last line of its JIT map has no line end, and may be half written; "
		       "if it is whole, add one";
	if (!map->has_lines)
		return "no line of its JIT map reads START SIZE NAME in UTF-8; pass the map as the "
		       "runtime wrote it";
	return NULL;
}
