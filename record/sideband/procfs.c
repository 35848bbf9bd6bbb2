#include "record/sideband/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "buildid/build_id.h"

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

pid_t procfs_process_of(pid_t tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/status", tid);
	AUTO_FREE char *status = file_read(AT_FDCWD, path, MAX_KERNEL_FILE, NULL);
	const char *line = status ? strstr(status, "\nTgid:") : NULL;

	return line ? strtol(line + strlen("\nTgid:"), NULL, 10) : 0;
}

/* The fields of /proc/PID/task/TID/stat, counted from the one after "TID (COMM) ". */
enum { STAT_STATE, STAT_PARENT, STAT_FLAGS = 6, STAT_THREADS = 17, STAT_FIELDS };
enum { PF_KTHREAD = 0x200000 };

struct thread_facts {
	bool is_kernel_thread, is_alone;
};

static struct thread_facts read_thread(struct process *process, pid_t tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/task/%d/stat", process->pid, tid);
	AUTO_FREE char *stat = file_read(AT_FDCWD, path, MAX_KERNEL_FILE, NULL);
	char *open = stat ? strchr(stat, '(') : NULL, *close = open ? strrchr(open, ')') : NULL;
	char *rest = close ? close + 1 : NULL, *fields[STAT_FIELDS];

	for (size_t i = 0; i < STAT_FIELDS; i++)
		fields[i] = text_next_item(&rest, " ");
	if (!close || !fields[STAT_THREADS] || *fields[STAT_STATE] == 'Z')
		return (struct thread_facts){ 0 };
	*close = '\0';
	process->parent_pid = strtoul(fields[STAT_PARENT], NULL, 10);

	struct thread *thread = vector_add(&process->threads, (struct thread){ .tid = tid });

	snprintf(thread->comm, sizeof(thread->comm), "%s", open + 1);
	return (struct thread_facts){ strtoul(fields[STAT_FLAGS], NULL, 10) & PF_KTHREAD,
				      text_equal(fields[STAT_THREADS], "1") };
}

/*
 * map_files leads to the very file that is mapped, but takes a capability. A path may lead
 * anywhere, so it counts only if a regular file with the mapping's inode is there.
 */
static int find_mapped_file(pid_t tid, const struct mapping *mapping, struct stat *file)
{
	const struct mmap2_body *body = &mapping->body;
	AUTO_FREE char *exact = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
					  body->start, body->start + body->len);
	AUTO_CLOSE int fd = open(exact, O_PATH | O_CLOEXEC);
	bool by_path = fd < 0;

	if (by_path) {
		AUTO_FREE char *path = xasprintf("/proc/%d/root%s", tid, mapping->path);

		fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	}
	if (fd < 0 || fstat(fd, file) < 0 || !S_ISREG(file->st_mode) ||
	    (by_path && file->st_ino != body->inode))
		return -1;
	return TAKE_FD(fd);
}

static void add_build_id(struct procfs_pass *pass, pid_t tid, struct mapping *mapping)
{
	struct stat file;
	AUTO_CLOSE int place = find_mapped_file(tid, mapping, &file);
	bool is_new;

	if (place < 0)
		return;

	uint64_t key[] = { file.st_dev, file.st_ino };
	struct build_id *id = map_get(&pass->build_ids, key, sizeof(key), &is_new);

	if (is_new) {
		AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", place);
		AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

		if (fd >= 0)
			*id = build_id_of_fd(fd);
	}
	mapping_set_build_id(mapping, id);
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
static bool parse_mapping(char *line, bool data_too, struct mapping *mapping)
{
	struct mmap2_body *body = &mapping->body;

	body->start = strtoull(line, &line, 16);
	body->len = strtoull(line + (*line == '-'), &line, 16) - body->start;
	if (strnlen(line, sizeof(" rwxp")) < sizeof(" rwxp") || (line[3] != 'x' && !data_too))
		return false;
	body->prot = (line[1] == 'r' ? PROT_READ : 0) | (line[2] == 'w' ? PROT_WRITE : 0) |
		     (line[3] == 'x' ? PROT_EXEC : 0);
	body->flags = line[4] == 's' ? MAP_SHARED : MAP_PRIVATE;
	body->pgoff = strtoull(line + strlen(" rwxp"), &line, 16);
	body->major = strtoul(line, &line, 16);
	body->minor = strtoul(line + (*line == ':'), &line, 16);
	body->inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	line[strcspn(line, "\n")] = '\0';
	mapping->path = *line && !text_after(line, "[anon") ? line : "//anon";
	mapping->misc =
		PERF_RECORD_MISC_USER | (body->prot & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA);
	return body->prot & PROT_EXEC || body->inode;
}

static void read_mappings(struct procfs_pass *pass, struct process *process, pid_t tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", tid);
	AUTO(fclose) FILE *maps = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	size_t room = 0;

	process->mappings_denied = !maps && errno == EACCES;
	while (maps && getline(&line, &room, maps) > 0) {
		struct mapping mapping = { 0 };

		if (!parse_mapping(line, pass->data_mappings, &mapping))
			continue;
		if (mapping.body.inode && mapping.body.prot & PROT_EXEC)
			add_build_id(pass, tid, &mapping);
		process_append_mapping(process, &mapping);
	}
}

void procfs_read_process(struct procfs_pass *pass, struct process *process)
{
	struct thread_facts first = read_thread(process, process->pid);
	SCOPED(vector_release) pid_list threads = { 0 };

	/* Most processes have one thread, and most of those are the kernel's: spare the looking. */
	if (!first.is_alone)
		threads = procfs_threads(process->pid);
	vector_for_each(tid, &threads)
		if (*tid != (pid_t)process->pid)
			read_thread(process, *tid);
	/* Not through the pid: the first thread may have left before the others. */
	if (process->threads.len && !first.is_kernel_thread)
		read_mappings(pass, process, process->threads.items[0].tid);
}
