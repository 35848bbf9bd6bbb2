/* The answers: a name or source lines for a place, and for a binary the reason why it has none. */
#include "analyze/symbols/demangle.h"
#include "analyze/symbols/elf_code.h"
#include "analyze/symbols/state.h"
#include "analyze/symbols/symbols.h"
#include "base/text.h"
#include "elf/build_id.h"

static const char *demangled(struct symbols *symbols, const char *symbol)
{
	if (!symbol || symbol[0] != '_')
		return symbol;

	const char **name = map_get_u64(&symbols->names, (uintptr_t)symbol, NULL);

	if (!*name) {
		AUTO_FREE char *text = demangle(symbol);

		*name = text ? map_intern(&symbols->texts, text) : symbol;
	}
	return *name;
}

static const char *name_in_image(struct symbols *symbols, struct place place)
{
	uint64_t address;
	struct image *image = binary_image(symbols, place, &address);

	if (!image)
		return NULL;

	const char *symbol = image_stub_target(image, address);

	if (!symbol)
		return demangled(symbols, image_function(image, address));

	const char *target = demangled(symbols, symbol);
	int without_version = strcspn(target, "@");
	AUTO_FREE char *name = xasprintf("%.*s@plt", without_version, target);

	return map_intern(&symbols->texts, name);
}

const char *symbols_name(struct symbols *symbols, struct place place)
{
	const struct binary_identity *identity = &place.binary->identity;
	struct location *location = binary_locate(symbols, place.binary);
	const char *name;

	if (identity->kind == BINARY_KSYMBOL)
		name = identity->path;
	else if (identity->kind == BINARY_JIT)
		name = jit_code_name(symbols->jit, identity, place.offset);
	else if (location->functions)
		name = demangled(symbols, ranges_name(location->functions,
						      location->list_base + place.offset));
	else
		name = name_in_image(symbols, place);
	location->has_gap |= !name;
	return name;
}

bool symbols_function_start(struct symbols *symbols, struct place place, uint64_t *start)
{
	uint64_t address;
	struct image *image = binary_image(symbols, place, &address);

	if (!image || place.binary->location.functions ||
	    !image_function_start(image, address, start))
		return false;
	*start += place.offset - address;
	return true;
}

size_t symbols_source(struct symbols *symbols, struct place place, struct source_frame *frames,
		      size_t max)
{
	uint64_t address;

	frames[0] = (struct source_frame){ 0 };
	if (!place.binary)
		return 1;
	binary_locate(symbols, place.binary)->gave_source = true;
	if (place.binary->identity.kind == BINARY_KERNEL)
		kernel_code_locate_vmlinux(&symbols->kernel, place.binary);

	struct image *image = binary_image(symbols, place, &address);
	size_t count = image ? image_source(image, address, frames, max) : 0;

	if (!count)
		frames[0] = (struct source_frame){ 0 };
	for (size_t i = 0; i < count; i++)
		frames[i].function = demangled(symbols, frames[i].function);
	return count ?: 1;
}

bool symbols_source_stands(struct symbols *symbols, struct binary *binary)
{
	if (!binary)
		return true;
	binary_locate(symbols, binary);
	return !binary->was_mistaken;
}

struct binary_summary symbols_summary(struct symbols *symbols, struct binary *binary)
{
	static const char *const kinds[] = {
		[BINARY_FILE] = "file",	      [BINARY_VDSO] = "vdso",	  [BINARY_JIT] = "jit",
		[BINARY_KERNEL] = "kernel",   [BINARY_MODULE] = "module", [BINARY_KSYMBOL] = "bpf",
		[BINARY_RUNTIME] = "runtime",
	};
	const struct location *location = binary_locate(symbols, binary);
	struct binary_summary summary = {
		.dso = binary->identity.path,
		.kind = kinds[binary->identity.kind],
		.symbol_file = location->origin,
	};
	AUTO_FREE char *remedy = NULL;

	if (binary->identity.kind == BINARY_JIT) {
		struct jit_summary jit = jit_process_summary(binary->identity.process);

		summary.symbol_file = jit.origin ? map_intern(&symbols->texts, jit.origin) : NULL;
		summary.runtime = jit.runtime;
		remedy = jit.remedy;
	} else if (location->has_gap) {
		remedy = location->problem ? xstrdup(location->problem) :
					     elf_code_explain_gap(binary);
	}
	if (location->has_gap)
		summary.remedy = map_intern(&symbols->texts, remedy);
	if (location->id.size)
		summary.build_id = map_intern(&symbols->texts, build_id_text(&location->id).hex);
	if (!summary.symbol_file && location->image)
		summary.symbol_file = image_symbol_file(location->image);
	return summary;
}

static void count_gap(struct symbols *symbols, const struct binary *binary, bool is_missing)
{
	diagnose(symbols->diagnostics, is_missing ? "binaries_missing" : "binaries_stripped",
		 AFFECTS_SYMBOLS, 1, "%s in %s and maybe others; see 'cganalyze report missing'",
		 is_missing ? "no function has a name" : "some functions have no name",
		 binary->identity.path);
}

/* A process has many binaries. `counted` has those that were counted, for either reason. */
static void count_jit_doubts(struct symbols *symbols, const struct binary *binary,
			     struct map *counted)
{
	struct jit_summary jit = jit_process_summary(binary->identity.process);
	AUTO_FREE char *remedy = jit.remedy;
	bool is_new;
	bool *had_gap = map_get_u64(counted, (uintptr_t)binary->identity.process, &is_new);

	diagnose(
		symbols->diagnostics, "jit_maps_late", AFFECTS_SYMBOLS, is_new && jit.is_late,
		"some names of process %u are from a JIT map that it wrote after the recording; they "
		"are wrong if it has reused those addresses since",
		jit.pid);
	if (!binary->location.has_gap || EXCHANGE(*had_gap, true))
		return;
	if (jit.is_damaged)
		diagnose(symbols->diagnostics, "jit_maps_damaged", AFFECTS_SYMBOLS, 1,
			 "process %u has code without names: %s", jit.pid, remedy);
	else if (!jit.has_map)
		count_gap(symbols, binary, true);
}

static void count_file_doubts(struct symbols *symbols, const struct binary *binary,
			      struct map *counted)
{
	const struct location *location = &binary->location;
	struct image *image = location->image;
	const char *flaw = image && location->gave_source ? image_source_flaw(image) : NULL;
	bool is_new;

	if (flaw)
		diagnose(symbols->diagnostics, "dwarf_unreadable", AFFECTS_SYMBOLS, 1,
			 "some or all frames in %s have no lines and no inlined functions: %s",
			 binary->identity.path, flaw);
	if (!location->has_gap || (!location->problem && !(image && image_is_stripped(image))))
		return;
	/* Each mapping that lacks its note is a binary of its own. */
	map_get_u64(counted, binary->identity.mapping ? (uintptr_t)binary->path : (uintptr_t)binary,
		    &is_new);
	if (is_new)
		count_gap(symbols, binary, location->problem);
}

void symbols_finish(struct symbols *symbols)
{
	const char *failure = debuginfod_failure(symbol_files_search(symbols->files)->servers);
	SCOPED(map_clear) struct map counted = MAP_OF(bool);

	if (failure)
		diagnose(symbols->diagnostics, "debuginfod_failed", AFFECTS_SYMBOLS, 1, "%s",
			 failure);
	map_for_each(struct binary, binary, &symbols->binaries)
		if (binary->identity.kind == BINARY_JIT)
			count_jit_doubts(symbols, binary, &counted);
		else
			count_file_doubts(symbols, binary, &counted);
}
