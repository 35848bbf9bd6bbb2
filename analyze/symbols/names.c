/* The answers: a name or source lines for a place, and for a binary the reason why it has none. */
#include "analyze/symbols/binary.h"
#include "analyze/symbols/demangle.h"
#include "base/text.h"
#include "buildid/build_id.h"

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

static const char *name_in_image(struct symbols *symbols, struct image *image, uint64_t address)
{
	const char *symbol = image_function(image, address);

	if (symbol)
		return demangled(symbols, symbol);
	symbol = image_stub_target(image, address);
	if (!symbol)
		return NULL;

	const char *target = demangled(symbols, symbol);
	int without_version = strcspn(target, "@");
	AUTO_FREE char *name = xasprintf("%.*s@plt", without_version, target);

	return map_intern(&symbols->texts, name);
}

static const char *find_name(struct symbols *symbols, struct place place)
{
	const struct location *location = binary_locate(symbols, place.binary);
	uint64_t address;

	if (place.binary->identity.kind == BINARY_KSYMBOL)
		return place.binary->identity.path;
	if (location->jit_map)
		return jit_map_name(location->jit_map, place.offset);
	if (location->functions)
		return demangled(symbols, ranges_name(location->functions,
						      location->list_base + place.offset));

	struct image *image = place_image(symbols, place, &address);

	return image ? name_in_image(symbols, image, address) : NULL;
}

static bool is_stripped(const struct binary *binary)
{
	return binary->location.image && image_is_stripped(binary->location.image);
}

/* Why a binary whose names were found has none for some address. */
static char *explain_gap(const struct binary *binary)
{
	const struct location *location = &binary->location;

	if (location->jit_map)
		return xstrdup("its JIT map has no line for these addresses, or gives them to "
			       "several functions in turn");
	if (!is_stripped(binary))
		return xstrdup("no function covers these addresses; nothing to install");
	if (binary->identity.kind == BINARY_VDSO)
		return xstrdup("the vdso names only its entry points; install the kernel's debug "
			       "package, or set DEBUGINFOD_URLS");
	if (!location->id.size || build_id_is_stand_in(&location->id))
		return xstrdup(
			"it is stripped; install its debug package (-dbgsym, -debuginfo), or "
			"record a build that has its symbols");
	return xasprintf(
		"it is stripped; install its debug package (-dbgsym, -debuginfo), pass "
		"--symfs with a folder that has build %s unstripped, or set DEBUGINFOD_URLS",
		build_id_text(&location->id).hex);
}

static void note_unnamed(struct symbols *symbols, struct binary *binary)
{
	const struct jit_map *map = binary->location.jit_map;
	const char *problem = binary->location.problem;
	const char *flaw = map && !problem ? jit_map_flaw(map) : NULL;

	if (flaw) {
		binary->remedy = xstrdup(flaw);
		diagnose(symbols->diagnostics, "jit_maps_damaged", AFFECTS_SYMBOLS, 1,
			 "process %u has code without names: %s", binary->identity.pid, flaw);
		return;
	}
	binary->remedy = problem ? xstrdup(problem) : explain_gap(binary);
	if (problem || is_stripped(binary))
		diagnose(symbols->diagnostics, problem ? "binaries_missing" : "binaries_stripped",
			 AFFECTS_SYMBOLS, 1,
			 "%s in %s and maybe others; see `cganalyze report missing`",
			 problem ? "no function has a name" : "some functions have no name",
			 binary->identity.path);
}

const char *symbols_name(struct symbols *symbols, struct place place)
{
	if (!place.binary)
		return NULL;

	const char *name = find_name(symbols, place);

	if (!name && !place.binary->remedy)
		note_unnamed(symbols, place.binary);
	return name;
}

size_t symbols_source(struct symbols *symbols, struct place place, struct source_frame *frames,
		      size_t max)
{
	uint64_t address;

	frames[0] = (struct source_frame){ 0 };
	/* A JIT map has no source lines, and its notes may be yet to come. */
	if (!place.binary || place.binary->identity.kind == BINARY_JIT)
		return 1;
	binary_locate(symbols, place.binary);
	if (place.binary->identity.kind == BINARY_KERNEL)
		locate_vmlinux(symbols, place.binary);

	struct image *image = place_image(symbols, place, &address);
	size_t count = image ? image_source(image, address, frames, max) : 0;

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
		[BINARY_FILE] = "file",	    [BINARY_VDSO] = "vdso",	[BINARY_JIT] = "jit",
		[BINARY_KERNEL] = "kernel", [BINARY_MODULE] = "module", [BINARY_KSYMBOL] = "bpf",
	};
	const struct location *location = binary_locate(symbols, binary);
	struct binary_summary summary = {
		.dso = binary->identity.path,
		.kind = kinds[binary->identity.kind],
		.symbol_file = location->origin,
		.remedy = binary->remedy,
	};

	if (location->id.size)
		summary.build_id = map_intern(&symbols->texts, build_id_text(&location->id).hex);
	if (!summary.symbol_file && location->image)
		summary.symbol_file = image_symbol_file(location->image);
	return summary;
}
