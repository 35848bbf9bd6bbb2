/*
 * Which list or file, if any, is proven to name the kernel's code. The kernel lies elsewhere on
 * each boot, so a list of any boot of the same build will do: the anchor says how far to shift it.
 */
#include "analyze/symbols/binary.h"
#include "analyze/symbols/local.h"
#include "base/text.h"
#include "buildid/cache.h"

#define LIVE_LIST "/proc/kallsyms"

static struct build_id kernel_id(const struct symbols *symbols)
{
	const struct path *path =
		map_find(&symbols->paths, KERNEL_MAP_NAME, strlen(KERNEL_MAP_NAME));

	if (symbols->kernel)
		return binary_plain_id(symbols->kernel);
	return path ? path->listed_id : (struct build_id){ 0 };
}

bool kernel_is_running(const struct symbols *symbols)
{
	struct build_id recorded = kernel_id(symbols), ours = build_id_of_notes_file(KERNEL_NOTES);

	return recorded.size ? build_id_equal(&recorded, &ours) : local_is_same_boot(symbols->host);
}

static bool is_plain_file(const char *path)
{
	AUTO_CLOSE int fd = open_plain_file(path);

	return fd >= 0;
}

void kernel_read_ahead(struct symbols *symbols)
{
	if (symbols->read_ahead || symbols->given_list || symbols->kcore_dir)
		return;

	struct build_id id = kernel_id(symbols);
	AUTO_FREE char *cached =
		id.size ? build_id_cache_path(symbols->search.cache, &id, CACHED_KALLSYMS) : NULL;

	if (cached && is_plain_file(cached))
		symbols->read_ahead = read_ahead_start(cached);
	else if (kernel_is_running(symbols))
		symbols->read_ahead = read_ahead_start(LIVE_LIST);
}

static struct kallsyms *read_if_plain(struct symbols *symbols, const char *path)
{
	struct error ignored; /* the next place is tried, and the last one explains */

	return is_plain_file(path) ? read_ahead_take(symbols->read_ahead, path, &ignored) : NULL;
}

/* From --kallsyms, or from the recording's own folder. */
static const struct kallsyms *given_list(struct symbols *symbols)
{
	AUTO_FREE char *folder = TAKE(symbols->kcore_dir);

	if (folder && !symbols->given_list) {
		AUTO_FREE char *path = xasprintf("%s/kallsyms", folder);

		symbols->given_list = read_if_plain(symbols, path);
	}
	return symbols->given_list;
}

static const struct kallsyms *cached_list(struct symbols *symbols)
{
	const char *roots[] = { symbols->search.cache, symbols->search.symfs };
	struct build_id id = kernel_id(symbols);

	if (!id.size || EXCHANGE(symbols->has_tried_cached_list, true))
		return symbols->cached_list;
	for (size_t i = 0; i < ARRAY_SIZE(roots) && roots[i] && !symbols->cached_list; i++) {
		AUTO_FREE char *path = build_id_cache_path(roots[i], &id, CACHED_KALLSYMS);

		symbols->cached_list = read_if_plain(symbols, path);
	}
	return symbols->cached_list;
}

/* It goes last because the kernel takes ten times as long to print it as we take to read a copy. */
static const struct kallsyms *live_list(struct symbols *symbols)
{
	if (kernel_is_running(symbols) && !EXCHANGE(symbols->has_tried_live_list, true))
		symbols->live_list =
			read_ahead_take(symbols->read_ahead, LIVE_LIST, &symbols->live_list_error);
	return symbols->live_list;
}

static bool use_list(struct binary *binary, const struct kallsyms *list, bool needs_same_address)
{
	const struct binary_identity *kernel = &binary->identity;

	if (!list)
		return false;

	uint64_t anchor = kernel->address ? kallsyms_address(list, kernel->anchor) : 0;

	if (kernel->address && (!anchor || (needs_same_address && anchor != kernel->address)))
		return false;
	binary->location.functions = &list->core;
	binary->location.origin = list->path;
	binary->location.list_base = anchor;
	return true;
}

static char *explain_kernel(const struct symbols *symbols, const struct binary *binary)
{
	if (symbols->given_list)
		return xasprintf("%s lacks the symbol %s; pass --kallsyms with a whole copy of "
				 "/proc/kallsyms",
				 symbols->given_list->path, binary->identity.anchor);
	if (symbols->has_tried_live_list && !symbols->live_list)
		return xasprintf("%s; load as root, or pass --kallsyms with a copy that root made",
				 symbols->live_list_error.message);
	if (!binary->identity.address)
		return xstrdup("the recording does not say where the kernel lay; pass --kallsyms "
			       "with a copy of /proc/kallsyms from the same boot");
	return xasprintf(
		"kernel %s is not proven to be the one that runs here; pass --kallsyms "
		"with a copy of /proc/kallsyms from the recording's host%s",
		symbols->host->kernel ?: "(unknown)",
		binary->location.id.size ? ", or --symfs with a folder that has its vmlinux" : "");
}

void locate_kernel(struct symbols *symbols, struct binary *binary)
{
	struct location *location = &binary->location;
	bool can_shift = binary->identity.address;

	location->id = binary_plain_id(binary);
	binary->has_sought_vmlinux = false;
	if (use_list(binary, given_list(symbols), false))
		return;
	if (can_shift && use_list(binary, cached_list(symbols), false))
		return;
	if ((can_shift || local_is_same_boot(symbols->host)) &&
	    use_list(binary, live_list(symbols), !location->id.size))
		return;
	locate_vmlinux(symbols, binary);
	if (!location->image)
		location->problem = explain_kernel(symbols, binary);
}

void locate_vmlinux(struct symbols *symbols, struct binary *binary)
{
	struct location *location = &binary->location;

	if (EXCHANGE(binary->has_sought_vmlinux, true) || !location->id.size ||
	    !binary->identity.address)
		return;

	struct elf_file *file =
		search_vmlinux(&symbols->search, &location->id, symbols->host->kernel);
	struct image *image = symbols_image(symbols, &location->id, KERNEL_MAP_NAME, file);

	location->image_base = image ? image_find_symbol(image, binary->identity.anchor) : 0;
	if (location->image_base)
		location->image = image;
}

/* What the kernel calls the module that was mapped as [name] or as /path/name.ko.xz. */
static char *module_name(const char *path)
{
	const char *start = path[0] == '[' ? path + 1 : basename(path);
	char *name = xstrndup(start, strcspn(start, "./]"));

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

/* A module's code starts on a page of its own, with a function. */
static bool use_module(struct binary *binary, const struct kallsyms *list, const char *name,
		       bool needs_same_address)
{
	const range_vector *functions = list ? map_find(&list->modules, name, strlen(name)) : NULL;

	if (!functions || !functions->len)
		return false;

	uint64_t base = functions->items[0].start & ~(uint64_t)(SMALLEST_PAGE - 1);

	if (needs_same_address && base != binary->identity.address)
		return false;
	binary->location.functions = functions;
	binary->location.origin = list->path;
	binary->location.list_base = base;
	return true;
}

/*
 * A module can be rebuilt and loaded again under one kernel. So a list counts only if it has the
 * module at the recorded address, or is the live one and the loaded module has the recorded id.
 */
void locate_module(struct symbols *symbols, struct binary *binary)
{
	struct location *location = &binary->location;
	AUTO_FREE char *name = module_name(binary->identity.path);
	AUTO_FREE char *notes = xasprintf("/sys/module/%s/notes/.note.gnu.build-id", name);
	struct build_id loaded = build_id_of_notes_file(notes);

	location->id = binary_plain_id(binary);

	bool is_loaded = build_id_equal(&loaded, &location->id);
	bool was_rebuilt =
		loaded.size && location->id.size && !is_loaded && kernel_is_running(symbols);

	if (use_module(binary, given_list(symbols), name, true))
		return;
	if (is_loaded && use_module(binary, live_list(symbols), name, false))
		return;
	if (!location->id.size && local_is_same_boot(symbols->host) &&
	    use_module(binary, live_list(symbols), name, true))
		return;
	if (location->id.size)
		location->image =
			symbols_image(symbols, &location->id, binary->identity.path, NULL);
	if (location->image)
		return;
	if (!was_rebuilt && use_module(binary, cached_list(symbols), name, true))
		return;
	location->problem = xasprintf("no list of symbols has this module where it was recorded; "
				      "pass --kallsyms with a copy of /proc/kallsyms from the same "
				      "boot%s",
				      location->id.size ? ", or --symfs with a folder that has "
							  "its uncompressed .ko" :
							  "");
}
