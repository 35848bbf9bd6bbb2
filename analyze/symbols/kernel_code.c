#include "analyze/symbols/kernel_code.h"

#include "analyze/symbols/local.h"
#include "base/text.h"
#include "elf/cache.h"
#include "elf/confined.h"

static struct build_id kernel_id(const struct kernel_code *code)
{
	return code->kernel ? binary_plain_id(code->kernel) :
			      ids_path(code->ids, KERNEL_MAP_NAME)->listed_id;
}

bool kernel_code_is_running(const struct kernel_code *code)
{
	struct build_id recorded = kernel_id(code), ours = build_id_of_notes_file(KERNEL_NOTES);

	return recorded.size ? build_id_equal(&recorded, &ours) : local_is_same_boot(code->host);
}

static bool is_plain_file(const char *path)
{
	AUTO_CLOSE int fd = confined_open_path("%s", path);

	return fd >= 0;
}

void kernel_code_set_kernel(struct kernel_code *code, struct binary *kernel)
{
	code->kernel = kernel;
	if (symbol_files_given_list(code->files) || code->kcore_dir)
		return;

	struct build_id id = kernel_id(code);
	const char *cache = symbol_files_search(code->files)->cache;
	AUTO_FREE char *cached = id.size ? build_id_cache_path(cache, &id, CACHED_KALLSYMS) : NULL;

	if (cached && is_plain_file(cached))
		symbol_files_read_ahead(code->files, cached);
	else if (kernel_code_is_running(code))
		symbol_files_read_ahead(code->files, LIVE_KALLSYMS);
}

static const struct kallsyms *read_if_plain(const struct kernel_code *code, const char *path)
{
	struct error ignored; /* the next place is tried, and the last one explains */

	return is_plain_file(path) ? symbol_files_list(code->files, path, &ignored) : NULL;
}

/* From --kallsyms, or from the recording's own folder. */
static const struct kallsyms *given_list(const struct kernel_code *code)
{
	AUTO_FREE char *path = code->kcore_dir ? xasprintf("%s/kallsyms", code->kcore_dir) : NULL;

	return symbol_files_given_list(code->files) ?: path ? read_if_plain(code, path) : NULL;
}

static const struct kallsyms *cached_list(const struct kernel_code *code)
{
	const struct search *search = symbol_files_search(code->files);
	const char *roots[] = { search->cache, search->symfs };
	const struct kallsyms *list = NULL;
	struct build_id id = kernel_id(code);

	for (size_t i = 0; id.size && i < ARRAY_SIZE(roots) && roots[i] && !list; i++) {
		AUTO_FREE char *path = build_id_cache_path(roots[i], &id, CACHED_KALLSYMS);

		list = read_if_plain(code, path);
	}
	return list;
}

/* It goes last because the kernel takes ten times as long to print it as we take to read a copy. */
static const struct kallsyms *live_list(const struct kernel_code *code, struct error *err)
{
	return kernel_code_is_running(code) ? symbol_files_list(code->files, LIVE_KALLSYMS, err) :
					      NULL;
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

static char *explain_kernel(const struct kernel_code *code, const struct binary *binary,
			    const struct error *live)
{
	const struct kallsyms *given = given_list(code);

	if (given)
		return xasprintf("%s lacks the symbol %s; pass --kallsyms with a whole copy of "
				 "/proc/kallsyms",
				 given->path, binary->identity.anchor);
	if (*live->message)
		return xasprintf("%s; load as root, or pass --kallsyms with a copy that root made",
				 live->message);
	if (!binary->identity.address)
		return xstrdup("the recording does not say where the kernel lay; pass --kallsyms "
			       "with a copy of /proc/kallsyms from the same boot");
	return xasprintf(
		"kernel %s is not proven to be the one that runs here; pass --kallsyms "
		"with a copy of /proc/kallsyms from the recording's host%s",
		code->host->kernel ?: "(unknown)",
		binary->location.id.size ? ", or --symfs with a folder that has its vmlinux" : "");
}

void kernel_code_locate(struct kernel_code *code, struct binary *binary)
{
	struct location *location = &binary->location;
	bool can_shift = binary->identity.address;
	struct error live = { 0 };

	location->id = binary_plain_id(binary);
	if (use_list(binary, given_list(code), false))
		return;
	if (can_shift && use_list(binary, cached_list(code), false))
		return;
	if ((can_shift || local_is_same_boot(code->host)) &&
	    use_list(binary, live_list(code, &live), !location->id.size))
		return;
	kernel_code_locate_vmlinux(code, binary);
	if (!location->image)
		location->problem = explain_kernel(code, binary, &live);
}

void kernel_code_locate_vmlinux(struct kernel_code *code, struct binary *binary)
{
	struct location *location = &binary->location;

	if (EXCHANGE(location->has_sought_vmlinux, true) || !location->id.size ||
	    !binary->identity.address)
		return;

	struct elf_file *file =
		search_vmlinux(symbol_files_search(code->files), &location->id, code->host->kernel);
	struct image *image = symbol_files_image(
		code->files, &(struct wanted_file){ location->id, 0, KERNEL_MAP_NAME }, file);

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
void kernel_code_locate_module(struct kernel_code *code, struct binary *binary)
{
	struct location *location = &binary->location;
	AUTO_FREE char *name = module_name(binary->identity.path);
	AUTO_FREE char *notes = xasprintf("/sys/module/%s/notes/.note.gnu.build-id", name);
	struct build_id loaded = build_id_of_notes_file(notes);
	struct error live;

	location->id = binary_plain_id(binary);

	bool is_loaded = build_id_equal(&loaded, &location->id);
	bool was_rebuilt =
		loaded.size && location->id.size && !is_loaded && kernel_code_is_running(code);

	if (use_module(binary, given_list(code), name, true))
		return;
	if (is_loaded && use_module(binary, live_list(code, &live), name, false))
		return;
	if (!location->id.size && local_is_same_boot(code->host) &&
	    use_module(binary, live_list(code, &live), name, true))
		return;
	if (location->id.size)
		location->image = symbol_files_image(
			code->files,
			&(struct wanted_file){ location->id, 0, binary->identity.path }, NULL);
	if (location->image)
		return;
	if (!was_rebuilt && use_module(binary, cached_list(code), name, true))
		return;
	location->problem = xasprintf("no list of symbols has this module where it was recorded; "
				      "pass --kallsyms with a copy of /proc/kallsyms from the same "
				      "boot%s",
				      location->id.size ? ", or --symfs with a folder that has "
							  "its uncompressed .ko" :
							  "");
}
