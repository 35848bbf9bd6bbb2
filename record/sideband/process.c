#include "record/sideband/process.h"

#include "base/map.h"
#include "base/text.h"

void mapping_set_build_id(struct mapping *mapping, const struct build_id *id)
{
	struct mmap2_body *body = &mapping->body;

	if (!id->size)
		return;
	mapping->misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	body->major = body->minor = body->inode = body->generation = 0;
	body->build_id_size = id->size;
	memcpy(body->build_id, id->bytes, id->size);
}

void process_clear(struct process *process)
{
	vector_for_each(mapping, &process->mappings)
		free(mapping->path);
	vector_release(&process->mappings);
	vector_release(&process->threads);
	process->nr_read_mappings = 0;
	process->mappings_denied = false;
}

struct thread *process_find_thread(const struct process *process, uint32_t tid)
{
	/* The youngest are the likeliest to change. */
	for (size_t i = process->threads.len; i--;)
		if (process->threads.items[i].tid == tid)
			return &process->threads.items[i];
	return NULL;
}

void process_name_thread(struct process *process, uint32_t tid, const char *comm)
{
	struct thread named = { .tid = tid }, *known = process_find_thread(process, tid);

	snprintf(named.comm, sizeof(named.comm), "%s", comm);
	if (known)
		*known = named;
	else
		vector_add(&process->threads, named);
}

void process_forget_threads(struct process *process, uint64_t ended_before_ns)
{
	size_t kept = 0;

	vector_for_each(thread, &process->threads)
		if (!thread->ended_ns || thread->ended_ns >= ended_before_ns)
			process->threads.items[kept++] = *thread;
	process->threads.len = kept;
}

bool process_lives(const struct process *process)
{
	for (size_t i = 0; i < process->threads.len; i++)
		if (!process->threads.items[i].ended_ns)
			return true;
	return false;
}

void process_append_mapping(struct process *process, const struct mapping *mapping)
{
	struct mapping *copy = vector_add(&process->mappings, *mapping);

	copy->body.pid = copy->body.tid = process->pid;
	copy->path = xstrdup(mapping->path);
}

void process_map(struct process *process, const struct mapping *mapping)
{
	uint64_t start = mapping->body.start, end = start + mapping->body.len;
	size_t kept = 0;

	vector_for_each(old, &process->mappings) {
		if (start <= old->body.start && old->body.start + old->body.len <= end)
			free(old->path);
		else
			process->mappings.items[kept++] = *old;
	}
	process->mappings.len = kept;
	process_append_mapping(process, mapping);
}

static bool is_same_mapping(const struct mapping *before, const struct mapping *now)
{
	const char *suffix = text_after(now->path, before->path);

	return before->body.len == now->body.len && before->body.pgoff == now->body.pgoff &&
	       suffix && (!*suffix || text_equal(suffix, " (deleted)"));
}

void process_take_build_ids(struct process *process, const struct process *known)
{
	SCOPED(map_clear) struct map by_start = MAP_OF(struct mapping);

	for (size_t i = 0; i < known->mappings.len; i++)
		*(struct mapping *)map_get_u64(&by_start, known->mappings.items[i].body.start,
					       NULL) = known->mappings.items[i];
	vector_for_each(mapping, &process->mappings) {
		const struct mapping *before = map_find_u64(&by_start, mapping->body.start);

		if (!before || !(before->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) ||
		    !is_same_mapping(before, mapping))
			continue;

		struct build_id id = { .size = before->body.build_id_size };

		memcpy(id.bytes, before->body.build_id, sizeof(before->body.build_id));
		mapping_set_build_id(mapping, &id);
		free(EXCHANGE(mapping->path, xstrdup(before->path)));
	}
}
