#include "analyze/symbols/jit_names.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "jit/dump.h"
#include "jit/map_file.h"

void jit_names_release(struct jit_names *names)
{
	jit_claims_release(&names->claims);
	vector_release(&names->names);
	map_clear(&names->texts);
}

void jit_names_add(struct jit_names *names, struct jit_claim claim, uint64_t order,
		   const char *name)
{
	names->texts.value_size = 1;
	claim.tag = names->names.len;
	vector_add(&names->names, (struct jit_name){ map_intern(&names->texts, name), order });
	jit_claims_add(&names->claims, claim);
}

enum jit_map_flaw jit_names_add_map(struct jit_names *names, char *text, size_t size)
{
	struct lines lines = lines_of(text, size);
	struct jit_claim claim = { .by_ns = JIT_UNDATED };
	size_t before = names->names.len;

	for (struct line line; lines_next(&lines, &line);) {
		if (!jit_map_take_range(&line, &claim.start, &claim.size))
			continue;
		if (line.is_unfinished)
			return JIT_MAP_UNFINISHED;
		jit_names_add(names, claim, names->names.len, line.next);
	}
	return size && names->names.len == before ? JIT_MAP_NO_LINES : JIT_MAP_SOUND;
}

static const struct jit_name *name_of(const struct jit_names *names, const struct jit_claim *claim)
{
	return &names->names.items[claim->tag];
}

uint64_t jit_names_add_dump(struct jit_names *names, int fd, bool has_our_clock)
{
	struct jit_dump dump = { 0 };
	struct jit_dump_code code;
	struct stat file;
	char text[MAX_JIT_NAME];

	if (fstat(fd, &file) < 0)
		return 0;
	while (jit_dump_next(&dump, fd, file.st_size, &code)) {
		struct jit_claim claim = { code.start, 0, JIT_UNDATED, code.size, 0 };
		const char *name = "";

		if (!code.size)
			continue;
		if (has_our_clock && dump.has_monotonic_times)
			claim.after_ns = claim.by_ns = code.time_ns;
		if (!code.name_offset) {
			struct jit_walk walk = jit_walk_at(&names->claims, code.old_start);
			const struct jit_claim *moved = jit_walk_next(&walk);

			name = moved ? name_of(names, moved)->text : "";
		} else if (jit_read_name(fd, code.name_offset, text)) {
			name = text;
		}
		jit_names_add(names, claim, dump.offset, name);
	}
	return dump.offset;
}

/*
 * Where nothing had claimed the address yet, the next lines do: a runtime may write them late.
 * A record that has an exact time does not reach back like that.
 */
static uint64_t first_time_with_a_claim(const struct jit_names *names, uint64_t address)
{
	struct jit_walk walk = jit_walk_at(&names->claims, address);
	const struct jit_claim *first = NULL;

	for (const struct jit_claim *claim; (claim = jit_walk_next(&walk));)
		if (!first || claim->after_ns < first->after_ns)
			first = claim;
	return first && first->after_ns != first->by_ns ? first->after_ns : 0;
}

struct jit_answer jit_names_at(const struct jit_names *names, uint64_t address, uint64_t time_ns)
{
	uint64_t first_ns = first_time_with_a_claim(names, address);
	struct jit_walk walk = jit_walk_at(&names->claims, address), again = walk;
	struct jit_answer answer = { 0 };
	uint64_t last_certain = 0; /* as an order */
	bool is_in_doubt = false;

	time_ns = MIN(MAX(time_ns, first_ns), JIT_UNDATED - 1);
	for (const struct jit_claim *claim; (claim = jit_walk_next(&walk));) {
		const struct jit_name *name = name_of(names, claim);

		answer.is_claimed = true;
		if (claim->by_ns <= time_ns)
			last_certain = MAX(last_certain, name->order);
	}
	for (const struct jit_claim *claim; (claim = jit_walk_next(&again));) {
		const struct jit_name *name = name_of(names, claim);

		if (claim->after_ns > time_ns || name->order < last_certain)
			continue;
		is_in_doubt |= answer.name && answer.name != name->text;
		answer.name = name->text;
		if (claim->by_ns != JIT_UNDATED)
			answer.by_ns = MAX(answer.by_ns, claim->by_ns);
		answer.since_ns = MAX(answer.since_ns,
				      claim->by_ns <= time_ns ? claim->by_ns : claim->after_ns);
	}
	if (is_in_doubt || walk.gave_up || (answer.name && !*answer.name))
		answer.name = NULL;
	return answer;
}
