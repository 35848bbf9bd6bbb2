#include "analyze/symbols/elf_code.h"

#include <errno.h>

#include "analyze/symbols/local.h"
#include "elf/build_id.h"
#include "elf/confined.h"

#define RECORD_WITH_IDS "record with cgrec, or with perf record --buildid-mmap"
#define COPY_THE_CACHE "copy ~/.debug from the user who recorded, "

static const char *cause_of_absence(const char *path, const struct build_id *id)
{
	AUTO(elf_file_free) struct elf_file *local = path[0] == '/' ? elf_file_open(path) : NULL;

	if (local && build_id_equal(&local->build_id, id))
		return "the file at this path has its build id, but other contents";
	if (local)
		return "the file at this path is another build";
	if (path[0] == '/' && access(path, R_OK) == 0)
		return "what lies at this path is not a valid ELF file";
	if (path[0] == '/' && errno == EACCES)
		return "you may not read this path";
	return "there is no such file here";
}

/* `advice` is about the cache, and only for a file that the recorder put there. */
static void locate_wanted(struct symbol_files *files, struct binary *binary,
			  const struct wanted_file *wanted, const char *advice)
{
	struct location *location = &binary->location;

	location->id = wanted->id;
	location->image = symbol_files_image(files, wanted, NULL);
	if (location->image)
		return;

	const char *cause = cause_of_absence(wanted->path, &wanted->id);

	if (build_id_is_stand_in(&wanted->id))
		location->problem = xasprintf("%s; %s%spass --symfs with a folder that has a copy",
					      cause, advice, *advice ? "or " : "");
	else
		location->problem = xasprintf(
			"%s; %spass --symfs with a folder that has build %s, or set DEBUGINFOD_URLS",
			cause, advice, build_id_text(&wanted->id).hex);
}

static void locate_by_id(struct symbol_files *files, struct binary *binary,
			 const struct build_id *id, const char *advice)
{
	locate_wanted(files, binary, &(struct wanted_file){ *id, 0, binary->identity.path },
		      advice);
}

static void locate_noted(struct symbol_files *files, struct binary *binary,
			 const struct noted_file *file)
{
	struct wanted_file wanted = { file->id, file->fingerprint, binary->identity.path };
	struct location *location = &binary->location;

	locate_wanted(files, binary, &wanted, file->not_kept ? "" : COPY_THE_CACHE);
	if (location->problem && file->not_kept) {
		AUTO_FREE char *remedy = location->problem;

		location->problem =
			xasprintf("%s (cgrec kept no copy: %s)", remedy, file->not_kept);
	}
}

static char *explain_lack_of_id(const struct host *host)
{
	return xasprintf(
		"the recording has no build id for it, and no file here is proven to be the same; %s",
		host->by_cgrec ? "'cganalyze report health' may say why cgrec could not read it" :
				 RECORD_WITH_IDS);
}

/* Takes `file` over. */
static void use_local(struct symbol_files *files, struct binary *binary, struct elf_file *file)
{
	struct wanted_file wanted = { file->build_id, 0, binary->identity.path };

	binary->location.image = symbol_files_image(files, &wanted, file);
}

/*
 * perf reads build ids when it ends, and lists them by path alone. With several files at a path,
 * nothing says whose an id is. And where a container has gone by then, it lists the id of whatever
 * the host has at that path.
 */
static void locate_without_own_id(struct symbol_files *files, const struct host *host,
				  struct binary *binary)
{
	const struct binary_identity *mapped = &binary->identity;
	const struct path *path = binary->path;
	struct location *location = &binary->location;
	AUTO_CLOSE int fd = mapped->path[0] == '/' ? confined_open_path("%s", mapped->path) : -1;
	AUTO(elf_file_free)
	struct elf_file *local = fd < 0 ? NULL : elf_file_of_fd(fd, mapped->path);
	enum local_file relation = local ? local_compare_file(host, mapped, fd) : LOCAL_UNKNOWN;
	bool is_listed = local && build_id_equal(&local->build_id, &path->listed_id);
	bool is_shared = path->has_several_ids || path->has_several_files;

	if (relation == LOCAL_SAME && (is_listed || is_shared || !path->listed_id.size)) {
		if (is_listed)
			location->id = path->listed_id;
		use_local(files, binary, TAKE(local));
	} else if (!path->listed_id.size) {
		location->problem = explain_lack_of_id(host);
	} else if (is_shared) {
		location->problem =
			xstrdup("several files were mapped from this path, and perf does "
				"not say which has which build id; " RECORD_WITH_IDS);
	} else if (relation == LOCAL_OTHER && is_listed) {
		location->problem = xstrdup("perf noted the build id of the host's file at this "
					    "path, but another was mapped; " RECORD_WITH_IDS);
	} else if (is_listed) {
		location->id = path->listed_id;
		use_local(files, binary, TAKE(local));
	} else {
		locate_by_id(files, binary, &path->listed_id, COPY_THE_CACHE);
	}
}

/* Device and inode repeat, so nothing but cgrec's note about this very mapping counts. */
static void locate_by_mapping(struct symbol_files *files, const struct host *host,
			      const struct ids *ids, struct binary *binary)
{
	const struct noted_mapping *mapping = binary->identity.mapping;
	const struct noted_file *file = ids_file(ids, mapping->file);

	if (file)
		locate_noted(files, binary, file);
	else if (mapping->is_noted && mapping->file == FILE_UNKNOWN)
		binary->location.problem = xstrdup(
			"the file was replaced before cgrec could read it, or different files "
			"had this path and build id; record again, and leave the file in place");
	else
		binary->location.problem = explain_lack_of_id(host);
}

static void locate_with_own_id(struct symbol_files *files, struct ids *ids, struct binary *binary)
{
	const struct noted_file *file = ids_file_like(ids, &binary->identity);

	if (!file)
		locate_by_id(files, binary, &binary->identity.build_id, "");
	else if (binary->identity.fingerprint || !file->has_twin)
		locate_noted(files, binary, file);
	else
		binary->location.problem =
			xstrdup("different files had this path and build id, and the process ended "
				"before cgrec saw which one it ran; link with --build-id=sha1");
}

void elf_code_locate(struct symbol_files *files, const struct host *host, struct ids *ids,
		     struct binary *binary)
{
	const struct noted_id *noted = ids_of_inode(ids, &binary->identity);

	if (binary->identity.mapping)
		locate_by_mapping(files, host, ids, binary);
	else if (binary->identity.build_id.size)
		locate_with_own_id(files, ids, binary);
	else if (!noted)
		locate_without_own_id(files, host, binary);
	else if (!noted->is_contradicted)
		locate_by_id(files, binary, &noted->id, "");
	else
		binary->location.problem =
			xstrdup("the file was replaced during the recording, and "
				"the kernel gave no build ids; record again");
}

void elf_code_locate_vdso(struct symbol_files *files, bool kernel_is_running, struct binary *binary)
{
	struct location *location = &binary->location;

	/* The id that is listed for [vdso] is that of the recorder's own. */
	if (binary->identity.is_32bit) {
		location->problem = xstrdup("the vdso of 32-bit programs is not named");
		return;
	}

	AUTO(elf_file_free) struct elf_file *ours = elf_file_of_vdso();

	location->id = binary_plain_id(binary);
	if (ours && ours->build_id.size &&
	    (location->id.size ? build_id_equal(&ours->build_id, &location->id) :
				 kernel_is_running))
		use_local(files, binary, TAKE(ours));
	else if (location->id.size)
		location->image = symbol_files_image(
			files, &(struct wanted_file){ location->id, 0, "[vdso]" }, NULL);
	if (!location->image)
		location->problem = xstrdup("it is part of another kernel; load on the recording's "
					    "host, or copy ~/.debug from there");
}

char *elf_code_explain_gap(const struct binary *binary)
{
	const struct location *location = &binary->location;

	if (!location->image || !image_is_stripped(location->image))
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
