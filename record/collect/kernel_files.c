#include "record/collect/kernel_files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/text.h"
#include "elf/cache.h"
#include "elf/vdso.h"
#include "procfs/modules.h"

#define CACHED_MODULES "modules" /* beside kallsyms */

enum { HEAD_SIZE = 4096 };

/* With less privilege, kallsyms shows every address as zero. */
static bool shows_addresses(int kallsyms_fd)
{
	char text[HEAD_SIZE] = "\n";

	if (pread(kallsyms_fd, text + 1, sizeof(text) - 2, 0) <= 0)
		return false;
	for (const char *line = text; line; line = strchr(line + 1, '\n'))
		if (strtoull(line, NULL, 16))
			return true;
	return false;
}

static bool is_cached(const struct kernel_files *files, const struct build_id *id, const char *name)
{
	AUTO_FREE char *path = build_id_cache_path(keeper_root(files->keeper), id, name);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	/* ENOTDIR: in an old cache, the entry is the file. */
	if (fd < 0)
		return errno == ENOTDIR && access(dirname(path), R_OK) == 0;
	return text_equal(name, CACHED_KALLSYMS) ? shows_addresses(fd) :
						   build_id_matches_fd(id, fd);
}

/* The kernel's own symbols only shift from boot to boot, but modules come, go and move. */
static void add_kallsyms(struct kernel_files *files)
{
	struct build_id id = build_id_of_notes_file(KERNEL_NOTES);

	if (!id.size)
		return;

	AUTO_FREE char *path = build_id_cache_path(keeper_root(files->keeper), &id, CACHED_MODULES);
	AUTO_FREE char *listed = file_read(AT_FDCWD, path, MAX_KERNEL_FILE, NULL);

	files->modules = procfs_modules();
	if (text_equal(files->modules, listed ?: "") && is_cached(files, &id, CACHED_KALLSYMS))
		return;

	AUTO_CLOSE int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);

	if (shows_addresses(fd)) /* else the recorder says so */
		files->copies[files->nr_copies++] =
			(struct copy){ TAKE_FD(fd), .name = CACHED_KALLSYMS, .id = id,
				       .folder = KERNEL_MAP_NAME };
}

static void add_vdso(struct kernel_files *files)
{
	size_t size;
	const void *image = vdso_image(&size);
	struct build_id id = build_id_of_image(image, size);

	if (!id.size || is_cached(files, &id, CACHED_VDSO))
		return;

	AUTO_CLOSE int fd = memfd_create(CACHED_VDSO, MFD_CLOEXEC);

	if (file_write_all(fd, image, size) == 0)
		files->copies[files->nr_copies++] = (struct copy){ TAKE_FD(fd), .name = CACHED_VDSO,
								   .id = id, .folder = VDSO_PATH };
}

void kernel_files_init(struct kernel_files *files, struct keeper *keeper)
{
	files->keeper = keeper;
	add_kallsyms(files);
	add_vdso(files);
}

/* If this fails, kallsyms is merely copied again next time. */
static void note_modules(const struct kernel_files *files, const struct build_id *id)
{
	AUTO_FREE char *path = build_id_cache_path(keeper_root(files->keeper), id, CACHED_MODULES);

	unlink(path);

	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	file_write_all(fd, files->modules, strlen(files->modules));
}

bool kernel_files_work(struct kernel_files *files, struct diagnostics *diagnostics)
{
	if (!files->nr_copies)
		return false;

	struct copy *copy = &files->copies[files->nr_copies - 1];
	struct error err = { 0 };
	int result = keeper_step(files->keeper, copy, &err);

	if (result > 0)
		return true;
	/* The kernel's names are still there for a load on this machine. */
	diagnose(diagnostics, "kernel_not_kept", AFFECTS_NOTHING, result < 0,
		 "cannot keep the kernel's %s: %s", copy->name, err.message);
	if (result == 0 && text_equal(copy->name, CACHED_KALLSYMS))
		note_modules(files, &copy->id);
	copy_release(copy);
	files->nr_copies--;
	return true;
}
