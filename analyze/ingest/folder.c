#include "analyze/ingest/folder.h"

#include <byteswap.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "perfdata/format.h"

/* The stamps of cgrec --rotate and perf record --switch-output. A 0 stands for any digit. */
#define CGREC_STAMP "00000000T000000.000Z"
#define PERF_STAMP "0000000000000000"

static bool ends_with(const char *text, const char *ending)
{
	return strlen(text) > strlen(ending) &&
	       text_equal(text + strlen(text) - strlen(ending), ending);
}

/* The stamp that the name ends in after a dot, or NULL. */
static const char *find_stamp(const char *name, const char *shape)
{
	size_t len = strlen(shape);

	if (strlen(name) <= len || name[strlen(name) - len - 1] != '.')
		return NULL;

	const char *stamp = name + strlen(name) - len;

	for (size_t i = 0; i < len; i++)
		if (shape[i] == '0' ? !isdigit((unsigned char)stamp[i]) : stamp[i] != shape[i])
			return NULL;
	return stamp;
}

static int64_t unix_ns_of(const char *stamp)
{
	struct tm fields = { 0 };
	const char *rest = strptime(stamp, "%Y%m%dT%H%M%S.", &fields);

	return rest ? timegm(&fields) * NSEC_PER_SEC + strtoul(rest, NULL, 10) * NSEC_PER_MSEC : 0;
}

/* One that we may not read counts too, so that loading it says why. */
static bool is_recording(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint64_t magic = 0;

	if (fd < 0)
		return errno == EACCES && ends_with(path, ".data");
	return read(fd, &magic, sizeof(magic)) == sizeof(magic) &&
	       (magic == PERF_MAGIC || magic == bswap_64(PERF_MAGIC));
}

static void file_release(struct folder_file *file)
{
	free(file->path);
	free(file->final_path);
}

static void add_file(const char *folder, const struct dirent *entry, enum folder_choice choice,
		     folder_listing *files)
{
	const char *name = entry->d_name, *slash = ends_with(folder, "/") ? "" : "/";
	struct folder_file file = { .is_hidden = *name == '.' && ends_with(name + 1, ".part") };
	int len = strlen(name) - (file.is_hidden ? strlen("..part") : 0);
	struct stat status;

	file.path = xasprintf("%s%s%s", folder, slash, name);
	file.final_path = xasprintf("%s%s%.*s", folder, slash, len, name + file.is_hidden);
	file.stamp = find_stamp(file.final_path, CGREC_STAMP);
	file.start_unix_ns = file.stamp ? unix_ns_of(file.stamp) : 0;
	file.stamp = file.stamp ?: find_stamp(file.final_path, PERF_STAMP) ?: "";

	bool is_regular = entry->d_type == DT_REG ||
			  (stat(file.path, &status) == 0 && S_ISREG(status.st_mode));
	/* Drafts of rsync and macOS's metadata start with a dot. */
	bool is_listed = is_regular && (file.is_hidden || *name != '.');
	/* Both recorders keep their previous file as .old. */
	bool is_candidate = choice == ALL_RECORDINGS && !file.is_hidden && !ends_with(name, ".old");

	if (is_listed && (*file.stamp || (is_candidate && is_recording(file.path))))
		vector_add(files, file);
	else
		file_release(&file);
}

static int compare_files(const void *left, const void *right)
{
	const struct folder_file *a = left, *b = right;

	return strcmp(a->stamp, b->stamp) ?: strverscmp(a->final_path, b->final_path);
}

int folder_list(const char *path, enum folder_choice choice, folder_listing *files,
		struct error *err)
{
	AUTO(closedir) DIR *folder = opendir(path);

	if (!folder && errno == EACCES)
		return fail(err, "%s: %m; only the user who recorded can read them, so use sudo",
			    path);
	if (!folder)
		return fail_errno(err, "cannot list the folder %s", path);
	for (const struct dirent *entry; (entry = readdir(folder));)
		add_file(path, entry, choice, files);
	vector_sort(files, compare_files);
	return 0;
}

void folder_listing_release(folder_listing *files)
{
	vector_for_each(file, files)
		file_release(file);
	vector_release(files);
}

int folder_file_open(const struct folder_file *file)
{
	int fd = open(file->path, O_RDONLY | O_CLOEXEC);

	return fd < 0 && errno == ENOENT ? open(file->final_path, O_RDONLY | O_CLOEXEC) : fd;
}

bool is_folder_of_recordings(const char *path)
{
	AUTO_FREE char *head = xasprintf("%s/data", path);
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
	       (stat(head, &status) || S_ISDIR(status.st_mode));
}
