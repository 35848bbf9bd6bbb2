#include "record/collect/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "buildid/cache.h"

#define KEPT_FOLDER "[cgrec]"
#define PARTIAL_PREFIX ".partial-"
#define CACHED_MODULES "modules" /* beside kallsyms */

enum {
	PIECE_SIZE = 256 << 10,
	BLOCK_SIZE = 4096,
	RESERVE_BYTES = 256 << 20, /* left free, since the recording may share the disk */
	LITTER_AGE_SECONDS = 3600,
};

struct copy {
	struct build_id id;
	char *origin; /* for messages */
	char *folder; /* from the cache's root to the entry's parent */
	const char *name; /* CACHED_* */
	int source_fd, partial_fd;
	uint64_t size, done; /* size 0: up to the source's end */
	char *partial_path;
	char *modules; /* for kallsyms: those that it lists */
};

struct keeper {
	char *root;
	struct diagnostics *diagnostics;
	uint64_t budget_bytes, used_bytes;
	bool counted;
	VECTOR(struct copy) copies; /* the last goes first */
	struct map queued; /* their ids */
};

struct keeper *keeper_new(uint64_t budget_bytes, struct diagnostics *diagnostics)
{
	struct keeper *keeper = NEW(struct keeper);

	keeper->root = build_id_cache_root();
	keeper->diagnostics = diagnostics;
	keeper->budget_bytes = budget_bytes;
	keeper->queued = MAP_OF(char);
	return keeper;
}

/* With less privilege, kallsyms shows every address as zero. */
static bool shows_addresses(int kallsyms_fd)
{
	char text[BLOCK_SIZE] = "\n";

	if (pread(kallsyms_fd, text + 1, sizeof(text) - 2, 0) <= 0)
		return false;
	for (const char *line = text; line; line = strchr(line + 1, '\n'))
		if (strtoull(line, NULL, 16))
			return true;
	return false;
}

static bool is_sound(int fd, const struct build_id *id, const char *name)
{
	return text_equal(name, CACHED_KALLSYMS) ? shows_addresses(fd) :
						   build_id_matches_fd(id, fd);
}

static bool is_cached(const struct keeper *keeper, const struct build_id *id, const char *name)
{
	AUTO_FREE char *path = build_id_cache_path(keeper->root, id, name);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	/* ENOTDIR: in an old cache, the entry is the file. */
	return fd < 0 ? errno == ENOTDIR && access(dirname(path), R_OK) == 0 :
			is_sound(fd, id, name);
}

bool keeper_has(const struct keeper *keeper, const struct build_id *id)
{
	return id->size && (map_find(&keeper->queued, id->bytes, id->size) ||
			    is_cached(keeper, id, CACHED_ELF));
}

static void enqueue(struct keeper *keeper, struct copy copy)
{
	copy.partial_fd = -1;
	map_get(&keeper->queued, copy.id.bytes, copy.id.size, NULL);
	vector_add(&keeper->copies, copy);
}

/*
 * A partial copy does not count, since it may be of kallsyms, which ends up elsewhere. Those that
 * killed collectors left are removed.
 */
static uint64_t measure_kept_folder(const char *root)
{
	AUTO_FREE char *folder = xasprintf("%s/" KEPT_FOLDER, root);
	FTS *tree = fts_open((char *[]){ folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	uint64_t bytes = 0;

	if (!tree)
		return 0;
	for (const FTSENT *entry; (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_F)
			continue;
		if (!text_after(entry->fts_name, PARTIAL_PREFIX))
			bytes += roundup(entry->fts_statp->st_size, BLOCK_SIZE);
		else if (entry->fts_statp->st_mtime < time(NULL) - LITTER_AGE_SECONDS)
			unlink(entry->fts_path);
	}
	fts_close(tree);
	return bytes;
}

void keeper_recount(struct keeper *keeper)
{
	if (!keeper->copies.len)
		keeper->counted = false;
}

void keeper_add(struct keeper *keeper, int fd, struct build_id *id, const char *path)
{
	AUTO_CLOSE int source_fd = fd;
	uint64_t size = MAX(lseek(fd, 0, SEEK_END), 0), charge = roundup(size, BLOCK_SIZE);

	if (!id->size && size <= keeper->budget_bytes)
		*id = build_id_stand_in(fd);
	if (keeper_has(keeper, id))
		return;
	if (!EXCHANGE(keeper->counted, true))
		keeper->used_bytes = measure_kept_folder(keeper->root);
	if (keeper->used_bytes + charge > keeper->budget_bytes) {
		diagnose(keeper->diagnostics, "executables_over_budget", AFFECTS_SYMBOLS, 1,
			 "%s was not kept: %s/" KEPT_FOLDER " would outgrow its %llu MiB; "
			 "empty that folder or raise --keep-files-max",
			 path, keeper->root, (unsigned long long)keeper->budget_bytes >> 20);
		return;
	}
	keeper->used_bytes += charge;

	/* A memfd's name can be anything, ".." included. */
	const char *name = strrchr(path, '/') + 1;

	name += strspn(name, ".");
	enqueue(keeper,
		(struct copy){ .id = *id,
			       .origin = xstrdup(path),
			       .folder = xasprintf(KEPT_FOLDER "/%.200s", *name ? name : "_"),
			       .name = CACHED_ELF,
			       .source_fd = TAKE_FD(source_fd),
			       .size = size });
}

/* /proc/modules without the use counts, which change all the time. */
static char *loaded_modules(void)
{
	AUTO_FREE char *table = file_read(AT_FDCWD, "/proc/modules", MAX_KERNEL_FILE, NULL);
	byte_vector list = { 0 };

	for (char *rest = table, *line; (line = text_next_item(&rest, "\n"));) {
		const char *name = strsep(&line, " "), *address = line ? strstr(line, " 0x") : NULL;
		AUTO_FREE char *entry = xasprintf(
			"%s %llu%s\n", name, address ? strtoull(line, NULL, 10) : 0, address ?: "");

		vector_append(&list, entry, strlen(entry));
	}
	vector_add(&list, '\0');
	return list.items;
}

/* The kernel's own symbols only shift from boot to boot, but modules come, go and move. */
static void add_kallsyms(struct keeper *keeper)
{
	struct build_id id = build_id_of_notes_file(KERNEL_NOTES);

	if (!id.size)
		return;

	AUTO_FREE char *modules = loaded_modules();
	AUTO_FREE char *path = build_id_cache_path(keeper->root, &id, CACHED_MODULES);
	AUTO_FREE char *listed = file_read(AT_FDCWD, path, MAX_KERNEL_FILE, NULL);

	if (text_equal(modules, listed ?: "") && is_cached(keeper, &id, CACHED_KALLSYMS))
		return;

	AUTO_CLOSE int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);

	if (!shows_addresses(fd)) /* the recorder says so */
		return;
	enqueue(keeper, (struct copy){ .id = id,
				       .origin = xstrdup("/proc/kallsyms"),
				       .folder = xstrdup(KERNEL_MAP_NAME),
				       .name = CACHED_KALLSYMS,
				       .modules = TAKE(modules),
				       .source_fd = TAKE_FD(fd) });
}

static void add_vdso(struct keeper *keeper)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes an address as a number */
	const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!image)
		return;

	size_t size = image->e_shoff + image->e_shnum * image->e_shentsize;
	struct build_id id = build_id_of_image(image, size);

	if (!id.size || is_cached(keeper, &id, CACHED_VDSO))
		return;

	AUTO_CLOSE int fd = memfd_create(CACHED_VDSO, MFD_CLOEXEC);

	if (file_write_all(fd, image, size) == 0)
		enqueue(keeper, (struct copy){ .id = id,
					       .origin = xstrdup("the vdso"),
					       .folder = xstrdup("[vdso]"),
					       .name = CACHED_VDSO,
					       .source_fd = TAKE_FD(fd) });
}

void keeper_add_kernel(struct keeper *keeper)
{
	add_kallsyms(keeper);
	add_vdso(keeper);
}

/* Makes the directories above a path. If that fails, so will the path's use. */
static void make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0755);
	}
}

/* Mode 0600: kallsyms gives away the kernel's layout, and a container's program may be private. */
static int start_copy(const struct keeper *keeper, struct copy *copy, struct error *err)
{
	struct statvfs disk;

	copy->partial_path = xasprintf("%s/" KEPT_FOLDER "/" PARTIAL_PREFIX "XXXXXX", keeper->root);
	make_parents(copy->partial_path);
	copy->partial_fd = mkostemp(copy->partial_path, O_CLOEXEC);
	if (copy->partial_fd < 0 || fstatvfs(copy->partial_fd, &disk) < 0)
		return fail(err, "%m");

	uint64_t reserve = MIN(RESERVE_BYTES, (uint64_t)disk.f_blocks * disk.f_frsize / 10);

	if (disk.f_blocks && (uint64_t)disk.f_bavail * disk.f_frsize < copy->size + reserve)
		return fail(err, "its disk is nearly full");
	return 0;
}

/* Into the entry that the link leads to, which may hold perf's debug file; else into a new one. */
static int publish(const struct keeper *keeper, const struct copy *copy, struct error *err)
{
	AUTO_FREE char *link = build_id_cache_path(keeper->root, &copy->id, NULL);
	AUTO_FREE char *linked = build_id_cache_path(keeper->root, &copy->id, copy->name);
	AUTO_FREE char *entry = xasprintf("%s/%s", copy->folder, build_id_text(&copy->id).hex);
	AUTO_FREE char *path = xasprintf("%s/%s/%s", keeper->root, entry, copy->name);
	AUTO_FREE char *target = xasprintf("../../%s", entry);

	if (!is_sound(copy->partial_fd, &copy->id, copy->name))
		return fail(err, "it changed while it was read");
	if (rename(copy->partial_path, linked) == 0)
		return 0;
	make_parents(path);
	make_parents(link);
	if (rename(copy->partial_path, path) < 0)
		return fail(err, "%m");
	unlink(link); /* it leads nowhere */
	return symlink(target, link) < 0 && errno != EEXIST ? fail(err, "%m") : 0;
}

/* Returns 1 while there is more to copy. */
static int copy_piece(const struct keeper *keeper, struct copy *copy, struct error *err)
{
	if (!copy->partial_path && start_copy(keeper, copy, err) < 0)
		return -1;

	char piece[PIECE_SIZE];
	size_t wanted = copy->size ? MIN(copy->size - copy->done, sizeof(piece)) : sizeof(piece);
	ssize_t got = pread(copy->source_fd, piece, wanted, copy->done);

	if (got < 0 || file_write_all(copy->partial_fd, piece, got) < 0)
		return fail(err, "%m");
	copy->done += got;
	if (got)
		return 1;
	return copy->done < copy->size ? fail(err, "it shrank while it was read") :
					 publish(keeper, copy, err);
}

/* If this fails, kallsyms is merely copied again next time. */
static void note_modules(const struct keeper *keeper, const struct copy *copy)
{
	AUTO_FREE char *path = build_id_cache_path(keeper->root, &copy->id, CACHED_MODULES);

	unlink(path);

	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	file_write_all(fd, copy->modules, strlen(copy->modules));
}

bool keeper_work(struct keeper *keeper)
{
	if (!keeper->copies.len)
		return false;

	struct copy *copy = &keeper->copies.items[keeper->copies.len - 1];
	struct error err;
	int result = copy_piece(keeper, copy, &err);

	if (result > 0)
		return true;
	if (result < 0) {
		/* The kernel's names are still there for a load on this machine. */
		bool is_kernel = !text_equal(copy->name, CACHED_ELF);

		diagnose(keeper->diagnostics, is_kernel ? "kernel_not_kept" : "files_not_kept",
			 is_kernel ? AFFECTS_NOTHING : AFFECTS_SYMBOLS, 1,
			 "cannot keep %s in %s: %s; PERF_BUILDID_DIR chooses another place",
			 copy->origin, keeper->root, err.message);
		keeper->used_bytes -= roundup(copy->size, BLOCK_SIZE);
		if (copy->partial_fd >= 0)
			unlink(copy->partial_path);
	}
	if (result == 0 && copy->modules)
		note_modules(keeper, copy);
	close(copy->source_fd);
	close(copy->partial_fd);
	free(copy->modules);
	free(copy->origin);
	free(copy->folder);
	free(copy->partial_path);
	if (--keeper->copies.len == 0)
		map_clear(&keeper->queued);
	return true;
}
