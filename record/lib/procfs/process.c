#include "procfs/process.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

/* The fields of a stat file, counted from the one after "TID (COMM) ". */
enum { STAT_STATE, STAT_PARENT, STAT_FLAGS = 6, STAT_THREADS = 17, STAT_START = 19, STAT_FIELDS };
enum { PF_KTHREAD = 0x200000 };

bool procfs_is_ours(void)
{
	char link[32] = "";
	uint64_t pid;

	return readlink("/proc/self", link, sizeof(link) - 1) > 0 && text_to_u64(link, &pid) &&
	       pid == (uint64_t)getpid();
}

static pid_list list_numbers(const char *path)
{
	AUTO(closedir) DIR *directory = opendir(path);
	pid_list numbers = { 0 };
	uint64_t number;

	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if (text_to_u64(entry->d_name, &number))
			vector_add(&numbers, number);
	return numbers;
}

pid_list procfs_processes(void)
{
	return list_numbers("/proc");
}

pid_list procfs_threads(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);

	return list_numbers(path);
}

static char *read_status(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/status", pid);

	return file_read(AT_FDCWD, path, MAX_KERNEL_FILE, NULL);
}

/* The last number on a line of a status file. */
static unsigned long last_number(const char *status, const char *label, unsigned long otherwise)
{
	const char *line = status ? strstr(status, label) : NULL;
	const char *tab = line ? memrchr(line, '\t', strchrnul(line + 1, '\n') - line) : NULL;

	return tab ? strtoul(tab, NULL, 10) : otherwise;
}

pid_t procfs_process_of(pid_t tid)
{
	AUTO_FREE char *status = read_status(tid);

	return last_number(status, "\nTgid:", 0);
}

bool procfs_read_credentials(pid_t pid, struct procfs_credentials *credentials)
{
	AUTO_FREE char *status = read_status(pid);

	credentials->inner_pid = last_number(status, "\nNSpid:", pid);
	credentials->file_uid = last_number(status, "\nUid:", 0);
	return status;
}

bool procfs_read_thread(pid_t pid, pid_t tid, struct procfs_thread *thread)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/stat", pid, tid);
	AUTO_FREE char *stat = file_read(AT_FDCWD, path, MAX_KERNEL_FILE, NULL);
	char *open = stat ? strchr(stat, '(') : NULL, *close = open ? strrchr(open, ')') : NULL;
	char *rest = close ? close + 1 : NULL, *fields[STAT_FIELDS];

	for (size_t i = 0; i < STAT_FIELDS; i++)
		fields[i] = text_next_item(&rest, " ");
	if (!close || !fields[STAT_START])
		return false;
	*close = '\0';
	*thread = (struct procfs_thread){
		.state = *fields[STAT_STATE],
		.parent_pid = strtoul(fields[STAT_PARENT], NULL, 10),
		.is_kernel_thread = strtoul(fields[STAT_FLAGS], NULL, 10) & PF_KTHREAD,
		.nr_threads = strtoul(fields[STAT_THREADS], NULL, 10),
		.start_ns = strtoull(fields[STAT_START], NULL, 10) *
			    (NSEC_PER_SEC / sysconf(_SC_CLK_TCK)),
	};
	snprintf(thread->comm, sizeof(thread->comm), "%s", open + 1);
	return true;
}

pid_t procfs_live_thread(pid_t pid)
{
	struct procfs_thread thread;
	char link[32], target;

	/* This is cheaper than reading its state. */
	snprintf(link, sizeof(link), "/proc/%d/root", pid);
	if (readlink(link, &target, 1) > 0)
		return pid;
	if (!procfs_read_thread(pid, pid, &thread))
		return 0;
	if (thread.state != 'Z')
		return pid;

	SCOPED(vector_release) pid_list tids = procfs_threads(pid);

	vector_for_each(tid, &tids)
		if (*tid != pid)
			return *tid;
	return 0;
}

struct procfs_maps procfs_maps_open(pid_t tid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);
	return (struct procfs_maps){ .file = fopen(path, "re") };
}

void procfs_maps_close(struct procfs_maps *maps)
{
	auto_fclose(&maps->file);
	free(maps->line);
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
bool procfs_maps_next(struct procfs_maps *maps, struct mmap_record *mapping)
{
	if (!maps->file || getline(&maps->line, &maps->room, maps->file) <= 0)
		return false;

	char *line = maps->line;

	*mapping = (struct mmap_record){ .start = strtoull(line, &line, 16) };
	mapping->len = strtoull(line + (*line == '-'), &line, 16) - mapping->start;
	if (strnlen(line, sizeof(" rwxp")) < sizeof(" rwxp"))
		return false;
	mapping->prot = (line[1] == 'r' ? PROT_READ : 0) | (line[2] == 'w' ? PROT_WRITE : 0) |
			(line[3] == 'x' ? PROT_EXEC : 0);
	mapping->flags = line[4] == 's' ? MAP_SHARED : MAP_PRIVATE;
	mapping->pgoff = strtoull(line + strlen(" rwxp"), &line, 16);
	mapping->major = strtoul(line, &line, 16);
	mapping->minor = strtoul(line + (*line == ':'), &line, 16);
	mapping->inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	line[strcspn(line, "\n")] = '\0';
	mapping->path = *line && !text_after(line, "[anon") ? line : "//anon";
	return true;
}
