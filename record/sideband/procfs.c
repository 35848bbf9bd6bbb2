#include "record/sideband/procfs.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/memory.h"

/* Returns all zeros for a thread that has ended. */
static struct procfs_thread read_thread(struct process *process, pid_t tid)
{
	struct procfs_thread facts;

	if (!procfs_read_thread(process->pid, tid, &facts) || facts.state == 'Z')
		return (struct procfs_thread){ 0 };
	process->parent_pid = facts.parent_pid;

	struct thread *thread = vector_add(&process->threads, (struct thread){ .tid = tid });

	memcpy(thread->comm, facts.comm, sizeof(thread->comm));
	return facts;
}

static void read_mappings(struct process *process, pid_t tid, bool data_too)
{
	SCOPED(procfs_maps_close) struct procfs_maps maps = procfs_maps_open(tid);

	process->mappings_denied = !maps.file && errno == EACCES;
	for (struct mmap_record line; procfs_maps_next(&maps, &line);) {
		bool is_code = line.prot & PROT_EXEC;
		struct mapping mapping = {
			.misc = PERF_RECORD_MISC_USER | (is_code ? 0 : PERF_RECORD_MISC_MMAP_DATA),
			.body = { .start = line.start,
				  .len = line.len,
				  .pgoff = line.pgoff,
				  .major = line.major,
				  .minor = line.minor,
				  .inode = line.inode,
				  .prot = line.prot,
				  .flags = line.flags },
			.path = (char *)line.path,
		};

		if (is_code || (data_too && line.inode))
			process_append_mapping(process, &mapping);
	}
}

void procfs_read_process(struct process *process, bool data_too)
{
	struct procfs_thread first = read_thread(process, process->pid);
	SCOPED(vector_release) pid_list threads = { 0 };

	/* Most processes have one thread, and most of those are the kernel's: spare the looking. */
	if (first.nr_threads != 1)
		threads = procfs_threads(process->pid);
	vector_for_each(tid, &threads)
		if (*tid != (pid_t)process->pid)
			read_thread(process, *tid);
	/* Not through the pid: the first thread may have left before the others. */
	if (process->threads.len && !first.is_kernel_thread)
		read_mappings(process, process->threads.items[0].tid, data_too);
}
