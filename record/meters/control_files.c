#include "record/meters/control_files.h"

#include <ctype.h>
#include <fcntl.h>
#include <mntent.h>

#include "base/clock.h"
#include "base/text.h"

enum { MAX_FILE_SIZE = 1 << 16, MAX_FIELDS = 8 };

/* Cgroup v1 shows "no memory limit" as the largest multiple of the page size. */
#define V1_UNLIMITED (1ULL << 62)

/* In place of a key, for files with one line. */
#define FIRST_WORD "^"
#define LAST_WORD "$"

struct field {
	const char *key; /* how its line starts; the value is the line's last word */
	unsigned int figure;
	unsigned int scale; /* 0: none */
};

struct control_file {
	enum controller controller;
	bool is_v1;
	bool is_detail;
	const char *name;
	struct field fields[MAX_FIELDS];
};

#define V2 false
#define V1 true
#define FIELD(key_, figure_)                   \
	{                                      \
		.key = key_, .figure = figure_ \
	}
#define MICROSECONDS(key_, figure_)                                    \
	{                                                              \
		.key = key_, .figure = figure_, .scale = NSEC_PER_USEC \
	}

/* clang-format off */
static const struct control_file control_files[] = {
	{ CONTROLLER_CPU, V2, .name = "cpu.max", .fields = {
		MICROSECONDS(FIRST_WORD, FIGURE_QUOTA_NS),
		MICROSECONDS(LAST_WORD, FIGURE_PERIOD_NS) } },
	{ CONTROLLER_CPU, V2, .name = "cpu.stat", .fields = {
		FIELD("nr_periods ", FIGURE_PERIODS),
		FIELD("nr_throttled ", FIGURE_THROTTLED_PERIODS),
		MICROSECONDS("throttled_usec ", FIGURE_THROTTLED_NS) } },
	{ CONTROLLER_MEMORY, V2, .name = "memory.current", .fields = {
		FIELD(FIRST_WORD, RESOURCE_MEMORY_CURRENT) } },
	{ CONTROLLER_MEMORY, V2, .name = "memory.max", .is_detail = true, .fields = {
		FIELD(FIRST_WORD, RESOURCE_MEMORY_MAX) } },
	{ CONTROLLER_MEMORY, V2, .name = "memory.high", .is_detail = true, .fields = {
		FIELD(FIRST_WORD, RESOURCE_MEMORY_HIGH) } },
	{ CONTROLLER_MEMORY, V2, .name = "memory.swap.current", .is_detail = true, .fields = {
		FIELD(FIRST_WORD, RESOURCE_MEMORY_SWAP) } },
	{ CONTROLLER_MEMORY, V2, .name = "memory.stat", .is_detail = true, .fields = {
		FIELD("anon ", RESOURCE_MEMORY_ANON),
		FIELD("file ", RESOURCE_MEMORY_FILE),
		FIELD("file_dirty ", FIGURE_DIRTY_BYTES),
		FIELD("pgscan ", RESOURCE_PGSCAN),
		FIELD("pgsteal ", RESOURCE_PGSTEAL),
		FIELD("workingset_refault_anon ", RESOURCE_REFAULT_ANON),
		FIELD("workingset_refault_file ", RESOURCE_REFAULT_FILE),
		FIELD("pgmajfault ", RESOURCE_PGMAJFAULT) } },
	{ CONTROLLER_MEMORY, V2, .name = "memory.events", .fields = {
		FIELD("high ", RESOURCE_EVENTS_HIGH),
		FIELD("max ", RESOURCE_EVENTS_MAX),
		FIELD("oom ", RESOURCE_EVENTS_OOM),
		FIELD("oom_kill ", RESOURCE_EVENTS_OOM_KILL) } },
	{ CONTROLLER_IO, V2, .name = "io.stat" },
	{ CONTROLLER_PRESSURE, V2, .name = "cpu.pressure", .fields = {
		FIELD("some ", RESOURCE_CPU_SOME), FIELD("full ", RESOURCE_CPU_FULL) } },
	{ CONTROLLER_PRESSURE, V2, .name = "memory.pressure", .fields = {
		FIELD("some ", RESOURCE_MEMORY_SOME), FIELD("full ", RESOURCE_MEMORY_FULL) } },
	{ CONTROLLER_PRESSURE, V2, .name = "io.pressure", .fields = {
		FIELD("some ", RESOURCE_IO_SOME), FIELD("full ", RESOURCE_IO_FULL) } },

	{ CONTROLLER_CPU, V1, .name = "cpu.cfs_quota_us", .fields = {
		MICROSECONDS(FIRST_WORD, FIGURE_QUOTA_NS) } },
	{ CONTROLLER_CPU, V1, .name = "cpu.cfs_period_us", .fields = {
		MICROSECONDS(FIRST_WORD, FIGURE_PERIOD_NS) } },
	{ CONTROLLER_CPU, V1, .name = "cpu.stat", .fields = {
		FIELD("nr_periods ", FIGURE_PERIODS),
		FIELD("nr_throttled ", FIGURE_THROTTLED_PERIODS),
		FIELD("throttled_time ", FIGURE_THROTTLED_NS) } },
	{ CONTROLLER_MEMORY, V1, .name = "memory.usage_in_bytes", .fields = {
		FIELD(FIRST_WORD, RESOURCE_MEMORY_CURRENT) } },
	{ CONTROLLER_MEMORY, V1, .name = "memory.limit_in_bytes", .is_detail = true, .fields = {
		FIELD(FIRST_WORD, RESOURCE_MEMORY_MAX) } },
	{ CONTROLLER_MEMORY, V1, .name = "memory.stat", .is_detail = true, .fields = {
		FIELD("total_rss ", RESOURCE_MEMORY_ANON),
		FIELD("total_cache ", RESOURCE_MEMORY_FILE),
		FIELD("total_dirty ", FIGURE_DIRTY_BYTES),
		FIELD("total_swap ", RESOURCE_MEMORY_SWAP),
		FIELD("total_workingset_refault_anon ", RESOURCE_REFAULT_ANON),
		FIELD("total_workingset_refault_file ", RESOURCE_REFAULT_FILE),
		FIELD("total_pgmajfault ", RESOURCE_PGMAJFAULT) } },
	{ CONTROLLER_MEMORY, V1, .name = "memory.failcnt", .fields = {
		FIELD(FIRST_WORD, RESOURCE_EVENTS_MAX) } },
	{ CONTROLLER_MEMORY, V1, .name = "memory.oom_control", .is_detail = true, .fields = {
		FIELD("oom_kill ", RESOURCE_EVENTS_OOM_KILL) } },
};
/* clang-format on */

/* With a NULL option, the cgroup2 mount. */
static int open_mount(const char *v1_option)
{
	AUTO(fclose) FILE *mounts = fopen("/proc/self/mounts", "re");

	for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
		if (text_equal(mount->mnt_type, v1_option ? "cgroup" : "cgroup2") &&
		    (!v1_option || hasmntopt(mount, v1_option)))
			return open(mount->mnt_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return -1;
}

struct control_mounts control_mounts_open(const struct hierarchy *hierarchy, unsigned int wanted)
{
	static const char *const v1_options[NR_CONTROLLERS] = {
		[CONTROLLER_CPU] = "cpu",
		[CONTROLLER_MEMORY] = "memory",
	};
	struct control_mounts mounts = { .spare_descriptors = getdtablesize() / 4 };

	for (int i = 0; i < NR_CONTROLLERS; i++) {
		bool is_wanted = wanted & 1U << i;

		mounts.fds[i] = is_wanted && v1_options[i] ? open_mount(v1_options[i]) : -1;
		mounts.is_v1[i] = mounts.fds[i] >= 0;
		if (is_wanted && !mounts.is_v1[i])
			mounts.fds[i] = hierarchy->number ?
						open_mount(NULL) :
						fcntl(hierarchy->fd, F_DUPFD_CLOEXEC, 0);
	}
	return mounts;
}

bool control_files_have_io(const struct hierarchy *hierarchy)
{
	struct control_mounts mounts = control_mounts_open(hierarchy, 1U << CONTROLLER_IO);
	AUTO_CLOSE int fd =
		openat(mounts.fds[CONTROLLER_IO], "cgroup.subtree_control", O_RDONLY | O_CLOEXEC);
	char enabled[256] = "";

	control_mounts_close(&mounts);
	return fd >= 0 && read(fd, enabled, sizeof(enabled) - 1) > 0 && strstr(enabled, "io");
}

void control_mounts_close(struct control_mounts *mounts)
{
	for (int i = 0; i < NR_CONTROLLERS; i++)
		auto_close(&mounts->fds[i]);
}

static const char *last_word(const char *line)
{
	const char *word = line + strlen(line);

	while (word > line && word[-1] != ' ' && word[-1] != '=')
		word--;
	return word;
}

/* "max" and -1 stand for no limit, and leave the figure absent. */
static void take_field(const struct field *field, const char *line, struct figures *figures)
{
	const char *word = *field->key == *FIRST_WORD ? line : last_word(line);
	uint64_t value = strtoull(word, NULL, 10);

	if (*word < '0' || *word > '9' || value >= V1_UNLIMITED)
		return;
	figures->values[field->figure] = value * (field->scale ?: 1);
	figures->present |= 1ULL << field->figure;
}

static struct io_row *get_device(io_row_list *devices, uint64_t major, uint64_t minor)
{
	vector_for_each(device, devices)
		if (device->major == major && device->minor == minor)
			return device;
	return vector_add(devices, (struct io_row){ .major = major, .minor = minor });
}

static void take_device(const char *line, io_row_list *devices)
{
	static const char *const keys[NR_IO_FIGURES] = { " rbytes=", " wbytes=", " rios=",
							 " wios=" };
	char *rest;
	uint64_t major = strtoull(line, &rest, 10);

	if (*rest != ':')
		return;

	uint64_t minor = strtoull(rest + 1, &rest, 10);

	/* Linux 5.15 ends no line after a device that has no figures: "7:1 8:0 rbytes=..." */
	if (*rest == ' ' && isdigit((unsigned char)rest[1])) {
		take_device(rest + 1, devices);
		return;
	}
	for (int i = 0; i < NR_IO_FIGURES; i++) {
		const char *found = strstr(rest, keys[i]);

		if (found)
			get_device(devices, major, minor)->values[i] =
				strtoull(found + strlen(keys[i]), NULL, 10);
	}
}

static void parse(const struct control_file *file, char *text, struct figures *figures)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		if (file->controller == CONTROLLER_IO)
			take_device(line, &figures->devices);
		for (int i = 0; i < MAX_FIELDS && file->fields[i].key; i++) {
			const char *key = file->fields[i].key;

			if (*key == *FIRST_WORD || *key == *LAST_WORD ||
			    (*key == *line && text_after(line, key)))
				take_field(&file->fields[i], line, figures);
		}
	}
}

static bool has_totals(const struct control_file *file)
{
	for (int i = 0; i < MAX_FIELDS; i++)
		if (figure_is_total(file->fields[i].figure))
			return true;
	return file->controller == CONTROLLER_IO;
}

/* `kept_fd` may be NULL. */
static void read_file(struct control_mounts *mounts, const struct control_file *file,
		      const char *path, int *kept_fd, struct figures *figures)
{
	AUTO_CLOSE int fd = kept_fd ? TAKE_FD(*kept_fd) : -1;
	char text[MAX_FILE_SIZE];

	if (fd >= 0) {
		mounts->spare_descriptors++;
	} else {
		AUTO_FREE char *relative = xasprintf(".%s/%s", path, file->name);

		fd = openat(mounts->fds[file->controller], relative, O_RDONLY | O_CLOEXEC);
	}

	/* A control file is made anew, and whole, by each read from its start. */
	ssize_t size = fd < 0 ? -1 : pread(fd, text, sizeof(text) - 1, 0);

	if (size < 0)
		return;
	text[size] = '\0';
	parse(file, text, figures);
	if (kept_fd && mounts->spare_descriptors) {
		mounts->spare_descriptors--;
		*kept_fd = TAKE_FD(fd);
	}
}

static bool is_available(const struct control_mounts *mounts, const struct control_file *file)
{
	return mounts->fds[file->controller] >= 0 && mounts->is_v1[file->controller] == file->is_v1;
}

void control_files_read_totals(struct control_mounts *mounts, const char *path,
			       struct figures *figures)
{
	for (size_t i = 0; i < ARRAY_SIZE(control_files); i++)
		if (is_available(mounts, &control_files[i]) && has_totals(&control_files[i]))
			read_file(mounts, &control_files[i], path, NULL, figures);
}

void control_files_read(struct control_mounts *mounts, const char *path, struct open_files *files,
			enum file_group group, struct figures *figures)
{
	while (files->fds.len < ARRAY_SIZE(control_files))
		vector_add(&files->fds, -1);
	for (size_t i = 0; i < ARRAY_SIZE(control_files); i++)
		if (is_available(mounts, &control_files[i]) &&
		    control_files[i].is_detail == (group == MEMORY_DETAILS))
			read_file(mounts, &control_files[i], path, &files->fds.items[i], figures);
}

void control_files_close(struct control_mounts *mounts, struct open_files *files)
{
	vector_for_each(fd, &files->fds) {
		mounts->spare_descriptors += *fd >= 0;
		auto_close(fd);
	}
	vector_release(&files->fds);
}
