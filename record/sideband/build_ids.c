#include "record/sideband/build_ids.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "elf/build_id.h"
#include "elf/mapped_file.h"
#include "record/sideband/process.h"

enum { PATIENCE_MS = 250, MAX_STALLS = 4 };

typedef VECTOR(struct mapping *) mapping_list;

/* In memory that the child shares. */
struct answers {
	atomic_size_t nr_done;
	struct build_id ids[];
};

/* Most files are mapped by many processes. `known` has their ids by device and inode. */
static struct build_id read_id(struct map *known, const struct mapping *mapping)
{
	const struct mmap2_body *body = &mapping->body;
	AUTO_FREE char *link = xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, body->pid,
					 body->start, body->start + body->len);
	struct build_id unshared, *id = &unshared;
	struct stat file;
	bool is_new = true;

	if (stat(link, &file) == 0)
		id = map_get(known, (uint64_t[]){ file.st_dev, file.st_ino }, 2 * sizeof(uint64_t),
			     &is_new);
	if (is_new) {
		struct mmap_record record = { .pid = body->pid,
					      .start = body->start,
					      .len = body->len,
					      .major = body->major,
					      .minor = body->minor,
					      .inode = body->inode,
					      .path = mapping->path };
		AUTO_CLOSE int fd = mapped_file_open(&record, 0, NULL, 0);

		*id = build_id_of_fd(fd);
	}
	return *id;
}

static __attribute__((noreturn)) void run_child(const mapping_list *mappings,
						struct answers *answers, int alive_fd)
{
	struct map known = MAP_OF(struct build_id);

	/* A child that hangs must hold neither the events nor a pipe that someone reads. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(alive_fd, STDIN_FILENO);
	close_range(STDOUT_FILENO, ~0U, 0);
	for (size_t i = answers->nr_done; i < mappings->len; answers->nr_done = ++i)
		if (mappings->items[i])
			answers->ids[i] = read_id(&known, mappings->items[i]);
	_exit(EXIT_SUCCESS);
}

/* Returns when the child has ended, or has stalled at mappings->items[answers->nr_done]. */
static void ask_child(const mapping_list *mappings, struct answers *answers)
{
	int alive[2];

	if (pipe2(alive, O_CLOEXEC) < 0)
		return;

	AUTO_CLOSE int read_fd = alive[0];
	struct pollfd end = { .fd = read_fd };
	pid_t child = fork();
	size_t nr_done;

	if (child == 0)
		run_child(mappings, answers, alive[1]);
	close(alive[1]);
	if (child < 0)
		return;
	do
		nr_done = answers->nr_done;
	while (poll(&end, 1, PATIENCE_MS) <= 0 && answers->nr_done > nr_done);
	kill(child, SIGKILL);
	/* One that hangs in a file system may not even die. */
	waitpid(child, NULL, end.revents ? 0 : WNOHANG);
}

static void skip_device(mapping_list *mappings, size_t first)
{
	const struct mmap2_body *stalled = &mappings->items[first]->body;

	for (size_t i = first; i < mappings->len; i++) {
		const struct mapping *mapping = mappings->items[i];

		if (mapping && mapping->body.major == stalled->major &&
		    mapping->body.minor == stalled->minor)
			mappings->items[i] = NULL;
	}
}

void build_ids_fill_in(struct map *processes)
{
	SCOPED(vector_release) mapping_list mappings = { 0 };

	map_for_each(struct process, process, processes)
		vector_for_each(mapping, &process->mappings)
			if (mapping->body.inode && mapping->body.prot & PROT_EXEC)
				vector_add(&mappings, mapping);

	size_t size = sizeof(struct answers) + mappings.len * sizeof(struct build_id);
	struct answers *answers =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (answers == MAP_FAILED)
		out_of_memory();
	for (int stalls = 0; stalls < MAX_STALLS && answers->nr_done < mappings.len; stalls++) {
		ask_child(&mappings, answers);

		size_t next = answers->nr_done;

		if (next < mappings.len && mappings.items[next])
			skip_device(&mappings, next);
	}
	for (size_t i = 0; i < mappings.len; i++)
		if (mappings.items[i])
			mapping_set_build_id(mappings.items[i], &answers->ids[i]);
	munmap(answers, size);
}
