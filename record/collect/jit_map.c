#include "record/collect/jit_map.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "perfdata/writer.h"
#include "record/collect/confined.h"

enum {
	MAX_LINES_SIZE = MAX_NOTE_BODY - 64,
	/* Of each file: what one map may take, and what all may. */
	MAX_MAP_MIB = 64,
	MAX_TOTAL_MIB = 512,
	TAIL_SIZE = 256,
	START_TIME_FIELD = 22, /* of /proc/PID/stat */
};

struct jit_map {
	pid_t pid;
	uid_t uid;
	uint64_t start_boot_ns;
	int directory_fd, fd;
	char *name;
	uint64_t offset, read_bytes;
	struct digest tail; /* of the bytes before `offset` */
	bool refused, cut; /* and counted as such */
};

static char *read_proc(pid_t pid, const char *name)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);

	return file_read(AT_FDCWD, path, MAX_KERNEL_FILE, NULL);
}

/* The last number on a line of /proc/PID/status: the innermost pid, the uid that owns new files. */
static unsigned long last_number(const char *status, const char *label, unsigned long otherwise)
{
	const char *line = strstr(status, label);
	const char *tab = line ? memrchr(line, '\t', strchrnul(line + 1, '\n') - line) : NULL;

	return tab ? strtoul(tab, NULL, 10) : otherwise;
}

static uint64_t start_boot_ns(const char *stat)
{
	const char *field = strrchr(stat, ')'); /* the end of field 2 */

	for (int i = 2; field && i < START_TIME_FIELD; i++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK)) : 0;
}

struct jit_map *jit_map_open(pid_t pid)
{
	AUTO_CLOSE int root_fd = confined_root_of(pid);
	AUTO_CLOSE int directory_fd = confined_open_directory(root_fd, "/tmp");
	AUTO_FREE char *status = read_proc(pid, "status");
	AUTO_FREE char *stat = read_proc(pid, "stat");

	if (directory_fd < 0 || !status || !stat)
		return NULL;

	struct jit_map *map = NEW(struct jit_map);

	map->pid = pid;
	map->uid = last_number(status, "\nUid:", 0);
	map->start_boot_ns = start_boot_ns(stat);
	map->name = xasprintf("perf-%lu.map", last_number(status, "\nNSpid:", pid));
	map->directory_fd = TAKE_FD(directory_fd);
	map->fd = -1;
	return map;
}

void jit_map_free(struct jit_map *map)
{
	if (!map)
		return;
	auto_close(&map->fd);
	close(map->directory_fd);
	free(map->name);
	free(map);
}

void jit_map_rewind(struct jit_map *map)
{
	map->offset = map->read_bytes = 0;
	map->refused = map->cut = false;
}

/* Why the file cannot be this process's, or NULL. A restarted container gets the same pids. */
static const char *objection(const struct jit_map *map, const struct stat *file)
{
	uint64_t age_ns = clock_ns(CLOCK_BOOTTIME) - map->start_boot_ns;

	if (file->st_uid != map->uid && file->st_uid != 0)
		return "belongs to another user";
	/* Some file systems keep only seconds. */
	if (timespec_ns(file->st_mtim) + age_ns + NSEC_PER_SEC < clock_ns(CLOCK_REALTIME))
		return "is older than the process";
	return NULL;
}

/* Turns to the file that now has the name, if that is a new one. */
static bool reopen(struct jit_map *map, struct jit_output *output)
{
	AUTO_CLOSE int fd = confined_open(map->directory_fd, map->name);
	struct stat file, held;

	if (fd < 0 || fstat(fd, &file) < 0)
		return false;
	if (map->fd >= 0 && fstat(map->fd, &held) == 0 && held.st_ino == file.st_ino)
		return false;

	const char *why = objection(map, &file);

	if (why) {
		diagnose(output->diagnostics, "jit_maps_refused", AFFECTS_SYMBOLS,
			 !EXCHANGE(map->refused, true),
			 "/tmp/%s of process %d %s, and was not used", map->name, map->pid, why);
		return false;
	}
	auto_close(&map->fd);
	map->fd = TAKE_FD(fd);
	map->offset = 0;
	return true;
}

static struct digest tail_digest(const struct jit_map *map)
{
	char tail[TAIL_SIZE];
	size_t size = MIN(map->offset, sizeof(tail));
	ssize_t got = pread(map->fd, tail, size, map->offset - size);

	return digest_of(tail, MAX(got, 0), 0);
}

static const char *after_number(const char *text)
{
	text += strspn(text, " \t");
	text = text_after(text, "0x") ?: text;

	const char *end = text + strspn(text, "0123456789abcdefABCDEF");

	return end > text && (*end == ' ' || *end == '\t') ? end : NULL;
}

/* Only "START SIZE name" is passed on, whatever else a link may have put under the map's name. */
static void send_lines(const struct jit_map *map, struct jit_output *output, const char *text,
		       size_t size)
{
	SCOPED(vector_release) byte_vector lines = { 0 };
	byte_vector pairs = { 0 };

	for (const char *line = text, *end; line < text + size; line = end + 1) {
		const char *start_end = after_number(line);

		end = memchr(line, '\n', text + size - line);
		if (start_end && after_number(start_end) && !memchr(line, '\0', end - line))
			vector_append(&lines, line, end + 1 - line);
	}
	if (!lines.len)
		return;
	output->saved_bytes += lines.len;
	vector_add(&lines, '\0');
	note_add_number(&pairs, "pid", map->pid);
	note_add_text(&pairs, "lines", lines.items);
	channel_add_note(output->channel, NOTE_JIT_MAP, &pairs);
}

static bool save_more(struct jit_map *map, struct jit_output *output)
{
	char text[MAX_LINES_SIZE];

	/* The JVM writes its map anew each time it is asked. */
	if (map->offset && tail_digest(map).low != map->tail.low)
		map->offset = 0;

	ssize_t got = pread(map->fd, text, sizeof(text), map->offset);
	const char *last_newline = got > 0 ? memrchr(text, '\n', got) : NULL;

	if (!last_newline && got != sizeof(text))
		return false;
	if (map->read_bytes >> 20 >= MAX_MAP_MIB || output->saved_bytes >> 20 >= MAX_TOTAL_MIB) {
		diagnose(
			output->diagnostics, "jit_maps_cut", AFFECTS_SYMBOLS, 1,
			"the JIT map of process %d was cut short: a file takes %d MiB of one map and "
			"%d MiB of all",
			map->pid, MAX_MAP_MIB, MAX_TOTAL_MIB);
		map->cut = true;
		return false;
	}
	if (last_newline) { /* else no note could hold the line */
		got = last_newline + 1 - text;
		send_lines(map, output, text, got);
	}
	map->offset += got;
	map->read_bytes += got;
	map->tail = tail_digest(map);
	return true;
}

bool jit_map_save(struct jit_map *map, struct jit_output *output)
{
	if (map->fd >= 0 && !map->cut && save_more(map, output))
		return true;
	return !map->cut && reopen(map, output) && save_more(map, output);
}
