#include "analyze/symbols/source.h"

#include <dwarf.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "analyze/symbols/ranges.h"
#include "base/memory.h"

#define MISSING_SPLIT_DWARF                                                                     \
	"its split DWARF was not found; put its .dwo files beside it or where it was built (a " \
	".dwp file needs elfutils 0.191)"

enum { MAX_NESTING = 128 };

struct unit {
	Dwarf_Die die; /* of split DWARF, the skeleton: it has the lines, but no functions */
	bool is_indexed, is_whole;
	range_vector functions;
};

struct source {
	Dwarf *dwarf;
	const char *path, *flaw;
	VECTOR(struct unit) units;
	range_vector unit_ranges; /* tagged with an index into `units` */
};

static bool add_ranges(range_vector *ranges, Dwarf_Die *die, uint32_t tag)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;

	while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0)
		if (start > 1) /* where linkers put the code that they dropped */
			vector_add(ranges, (struct range){ start, range_size(start, end), tag,
							   .entry = die->addr });
	return next == 0;
}

/* .debug_aranges would be quicker, but clang writes none, and programs mix compilers. */
struct source *source_new(Dwarf *dwarf, const char *path)
{
	struct source *source = NEW(struct source);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;
	int status;

	source->dwarf = dwarf;
	source->path = path;
	while ((status = dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL)) == 0) {
		if (type == DW_UT_type || type == DW_UT_partial)
			continue;
		if (!die.addr || dwarf_tag(&die) == DW_TAG_invalid ||
		    !add_ranges(&source->unit_ranges, &die, source->units.len))
			source->flaw = UNREADABLE_DWARF;
		vector_add(&source->units, (struct unit){ .die = die });
	}
	if (status < 0 || !source->units.len)
		source->flaw = UNREADABLE_DWARF;
	ranges_sort(&source->unit_ranges);
	return source;
}

const char *source_flaw(const struct source *source)
{
	return source->flaw;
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

/* Functions also lie in namespaces, in classes, and (lambdas) in other functions. */
static bool index_functions(range_vector *functions, Dwarf_Die *parent, int depth)
{
	Dwarf_Die child;
	int status;

	for (status = dwarf_child(parent, &child); !status;
	     status = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_subprogram && !add_ranges(functions, &child, 0))
			return false;
		if (tag != DW_TAG_inlined_subroutine && depth < MAX_NESTING &&
		    !index_functions(functions, &child, depth + 1))
			return false;
	}
	return status > 0;
}

static bool is_special_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || !status.st_size);
}

/* libdw opens the .dwo file that a unit names, and would wait for ever on a FIFO. */
static bool names_special_file(const struct source *source, Dwarf_Die *skeleton)
{
	Dwarf_Attribute value;
	const char *name =
		dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &value)) ?:
			dwarf_formstring(dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &value));
	const char *built_in = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &value)) ?: "";
	AUTO_FREE char *real = realpath(source->path, NULL);

	if (!name || !real)
		return name;
	*strrchr(real, '/') = '\0';

	AUTO_FREE char *beside = xasprintf("%s/%s", real, name);
	AUTO_FREE char *as_built =
		xasprintf("%s/%s/%s", *built_in == '/' ? "" : real, built_in, name);

	return is_special_file(name) || is_special_file(beside) || is_special_file(as_built);
}

static void index_unit(struct source *source, struct unit *unit)
{
	Dwarf_Die functions = unit->die;
	Dwarf_Lines *lines;
	size_t nr_lines;
	uint8_t type = 0;

	dwarf_cu_info(unit->die.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL);
	if (type == DW_UT_skeleton &&
	    (names_special_file(source, &unit->die) ||
	     dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &functions, NULL, NULL, NULL) < 0 ||
	     !functions.addr)) {
		source->flaw = MISSING_SPLIT_DWARF;
		return;
	}
	unit->is_whole = dwarf_getsrclines(&unit->die, &lines, &nr_lines) == 0 &&
			 index_functions(&unit->functions, &functions, 0);
	if (!unit->is_whole)
		source->flaw = UNREADABLE_DWARF;
	ranges_sort(&unit->functions);
}

/* Moves to the block or inlined call within a scope that holds the address. 1 if there is none. */
static int enter_scope(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die child;
	int status;

	for (status = dwarf_child(scope, &child); !status;
	     status = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);
		bool is_scope = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block;
		int holds = is_scope ? dwarf_haspc(&child, address) : 0;

		if (holds) {
			*scope = child;
			return holds < 0 ? -1 : 0;
		}
	}
	return status;
}

/* Fills `calls` with the inlined calls around an address, outermost first. -1 if it cannot. */
static ssize_t find_calls(struct source *source, struct unit *unit, uint64_t address,
			  Dwarf_Die calls[MAX_NESTING])
{
	const struct range *function = ranges_find(&unit->functions, address);
	ssize_t count = 0;
	Dwarf_Die scope;
	int status = 0;

	if (!function)
		return 0;
	if (!dwarf_die_addr_die(source->dwarf, function->entry, &scope))
		return -1;
	while (count < MAX_NESTING && (status = enter_scope(&scope, address)) == 0)
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			calls[count++] = scope;
	return status > 0 ? count : -1;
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

	if (!EXCHANGE(unit->is_indexed, true))
		index_unit(source, unit);
	/* A line may be an inlined function's, so it says nothing without the calls around it. */
	if (!unit->is_whole)
		return 0;

	ssize_t found = find_calls(source, unit, address, calls);
	size_t depth = MAX(found, 0), count = MIN(depth, max - 1);
	bool is_readable = found >= 0;

	/* If there is no room for all, the innermost are left out. */
	frames[0] = count < depth ? call_site(unit, &calls[count]) : line_at(unit, address);
	for (size_t i = 0; i < count; i++) {
		frames[i].function = function_called(&calls[count - 1 - i]);
		frames[i + 1] = call_site(unit, &calls[count - 1 - i]);
		is_readable &= frames[i].function != NULL;
	}
	if (!is_readable)
		source->flaw = UNREADABLE_DWARF;
	return is_readable ? count + 1 : 0;
}
