#include "analyze/symbols/source.h"

#include <dwarf.h>
#include <sys/param.h>

#include "analyze/symbols/ranges.h"

enum { MAX_NESTING = 128 };

struct unit {
	Dwarf_Die die;
	bool is_indexed;
	range_vector functions;
};

struct source {
	Dwarf *dwarf;
	VECTOR(struct unit) units;
	range_vector unit_ranges; /* tagged with an index into `units` */
};

static void add_ranges(range_vector *ranges, Dwarf_Die *die, uint32_t tag)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		if (start > 1) /* where linkers put the code that they dropped */
			vector_add(ranges, (struct range){ start, range_size(start, end), tag,
							   .entry = die->addr });
}

/* .debug_aranges would be quicker, but clang writes none, and programs mix compilers. */
struct source *source_new(Dwarf *dwarf)
{
	struct source *source = NEW(struct source);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;

	source->dwarf = dwarf;
	while (dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL) == 0) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		add_ranges(&source->unit_ranges, &die, source->units.len);
		vector_add(&source->units, (struct unit){ .die = die });
	}
	ranges_sort(&source->unit_ranges);
	return source;
}

void source_free(struct source *source)
{
	if (!source)
		return;
	vector_for_each(unit, &source->units)
		vector_release(&unit->functions);
	vector_release(&source->units);
	vector_release(&source->unit_ranges);
	free(source);
}

#define children_for_each(child, parent)                                  \
	for (int no_##child = dwarf_child(parent, &(child)); !no_##child; \
	     no_##child = dwarf_siblingof(&(child), &(child)))

/* Functions also lie in namespaces, in classes, and (lambdas) in other functions. */
static void index_functions(range_vector *functions, Dwarf_Die *parent, int depth)
{
	Dwarf_Die child;

	children_for_each(child, parent) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_subprogram)
			add_ranges(functions, &child, 0);
		if (tag != DW_TAG_inlined_subroutine && depth < MAX_NESTING)
			index_functions(functions, &child, depth + 1);
	}
}

/* Moves from a scope to the block or inlined call within it that holds the address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die child;

	children_for_each(child, scope) {
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&child, address) > 0) {
			*scope = child;
			return true;
		}
	}
	return false;
}

/* Fills `calls` with the inlined calls around an address, outermost first. */
static size_t find_calls(struct source *source, struct unit *unit, uint64_t address,
			 Dwarf_Die calls[MAX_NESTING])
{
	if (!EXCHANGE(unit->is_indexed, true)) {
		index_functions(&unit->functions, &unit->die, 0);
		ranges_sort(&unit->functions);
	}

	const struct range *function = ranges_find(&unit->functions, address);
	size_t count = 0;
	Dwarf_Die scope;

	if (!function || !dwarf_die_addr_die(source->dwarf, function->entry, &scope))
		return 0;
	while (count < MAX_NESTING && enter_scope(&scope, address))
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			calls[count++] = scope;
	return count;
}

static const char *function_called(Dwarf_Die *call)
{
	Dwarf_Attribute name;

	return dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &name)) ?:
		       dwarf_formstring(dwarf_attr_integrate(call, DW_AT_MIPS_linkage_name, &name)) ?:
		       dwarf_diename(call);
}

static struct source_frame call_site(struct unit *unit, Dwarf_Die *call)
{
	struct source_frame frame = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) == 0 &&
	    dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
		frame.file = dwarf_filesrc(files, number, NULL, NULL);
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) == 0)
		frame.line = number;
	return frame;
}

static struct source_frame line_at(struct unit *unit, uint64_t address)
{
	Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
	int number;

	if (!line || dwarf_lineno(line, &number) < 0)
		return (struct source_frame){ 0 };
	return (struct source_frame){ .file = dwarf_linesrc(line, NULL, NULL), .line = number };
}

size_t source_frames(struct source *source, uint64_t address, struct source_frame *frames,
		     size_t max)
{
	const struct range *range = ranges_find(&source->unit_ranges, address);

	if (!range)
		return 0;

	struct unit *unit = &source->units.items[range->tag];
	Dwarf_Die calls[MAX_NESTING];
	size_t depth = find_calls(source, unit, address, calls);
	size_t count = MIN(depth, max - 1);

	/* If there is no room for all, the innermost are left out. */
	frames[0] = count < depth ? call_site(unit, &calls[count]) : line_at(unit, address);
	for (size_t i = 0; i < count; i++) {
		frames[i].function = function_called(&calls[count - 1 - i]);
		frames[i + 1] = call_site(unit, &calls[count - 1 - i]);
	}
	return count + 1;
}
