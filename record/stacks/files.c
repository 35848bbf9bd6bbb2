#include "record/stacks/files.h"

#include <sys/param.h>

#include "base/clock.h"

enum {
	/* Past the first, tables go as soon as they are idle. Past the second, none is taken. */
	USUAL_TABLE_BYTES = 48 << 20,
	MAX_TABLE_BYTES = 256 << 20,
	HOPEFUL_FAILURES = 4,
	MOST_DOUBLINGS = 10,
	/* The first is short, to notice a child that hangs. A slow machine needs the second. */
	FIRST_SECONDS = 5,
	RETRY_SECONDS = 30,
};

#define IDLE_NS (120 * NSEC_PER_SEC)
#define SHORT_IDLE_NS (3 * NSEC_PER_SEC)
#define FIRST_RETRY_NS (25 * NSEC_PER_MSEC)

struct shared_table {
	struct rule_table *table;
	unsigned int users;
};

void code_files_init(struct code_files *files, int epoll_fd, struct diagnostics *diagnostics)
{
	*files = (struct code_files){ .diagnostics = diagnostics,
				      .by_key = MAP_OF(struct code_file *) };
	fetcher_init(&files->fetcher, epoll_fd, diagnostics);
}

static void drop_table(struct code_files *files, struct code_file *file)
{
	vector_for_each(shared, &files->tables) {
		if (shared->table != file->table || --shared->users)
			continue;
		files->table_bytes -= shared->table->size;
		rules_free(shared->table);
		*shared = files->tables.items[--files->tables.len];
		break;
	}
	file->table = NULL;
}

static void free_file(struct code_files *files, struct code_file *file)
{
	if (file->table)
		drop_table(files, file);
	free((char *)file->mapping.path);
	free(file);
}

void code_files_release(struct code_files *files)
{
	fetcher_release(&files->fetcher);
	vector_for_each(file, &files->all)
		free_file(files, *file);
	vector_release(&files->all);
	vector_release(&files->tables);
	map_clear(&files->by_key);
}

static struct digest key_of(const struct mmap_record *mapping)
{
	uint64_t inode[] = { mapping->major, mapping->minor, mapping->inode, mapping->generation };
	struct digest identity = mapping->build_id.size ? digest_of(mapping->build_id.bytes,
								    mapping->build_id.size, 0) :
							  digest_of(inode, sizeof(inode), 1);

	return digest_of(mapping->path, strlen(mapping->path), identity.low);
}

struct code_file *code_files_find(const struct code_files *files, const struct mmap_record *mapping)
{
	struct digest key = key_of(mapping);
	struct code_file **file = map_find(&files->by_key, &key, sizeof(key));

	return file ? *file : NULL;
}

static void list_file(struct code_files *files, struct code_file *file)
{
	struct code_file **slot = map_get(&files->by_key, &file->key, sizeof(file->key), NULL);

	if (*slot)
		(*slot)->is_listed = false;
	*slot = file;
	file->is_listed = true;
}

struct code_file *code_files_add(struct code_files *files, const struct mmap_record *mapping)
{
	struct code_file *file = NEW(struct code_file);

	file->mapping.path = xstrdup(mapping->path);
	file->first_pid = mapping->pid;
	file->key = key_of(mapping);
	vector_add(&files->all, file);
	list_file(files, file);
	return file;
}

void code_file_mapped(struct code_file *file, const struct mmap_record *mapping, uint64_t unix_ns)
{
	const char *path = file->mapping.path;

	file->mapping = *mapping;
	file->mapping.path = path;
	file->mapped_unix_ns = unix_ns;
}

struct code code_file_at(struct code_file *file, uint64_t offset)
{
	const struct rule_table *table = __atomic_load_n(&file->table, __ATOMIC_ACQUIRE);

	__atomic_store_n(&file->was_used, true, __ATOMIC_RELAXED);
	if (table)
		return (struct code){ CODE_FILE, table, offset };
	return (struct code){ .kind = __atomic_load_n(&file->has_failed, __ATOMIC_RELAXED) ?
					      CODE_MISSING :
					      CODE_AWAITED };
}

bool code_file_revive(struct code_file *file, pid_t pid, uint64_t now_ns)
{
	if (!file->has_failed || now_ns < file->retry_ns ||
	    (pid == file->failed_pid && now_ns < file->retry_ns + NSEC_PER_SEC))
		return false;
	__atomic_store_n(&file->has_failed, false, __ATOMIC_RELAXED);
	return true;
}

void code_files_fetch(struct code_files *files, struct code_file *file, const pid_t *pids,
		      size_t nr_pids, uint64_t now_ns)
{
	if (file->table || file->has_failed || file->is_fetched ||
	    !fetcher_has_room(&files->fetcher))
		return;

	struct table_request request = { .mapping = file->mapping,
					 .mapped_unix_ns = file->mapped_unix_ns,
					 .nr_neighbours = MIN(nr_pids, MAX_NEIGHBOURS) };

	request.seconds = file->nr_failures ? RETRY_SECONDS : FIRST_SECONDS;
	memcpy(request.neighbours, pids, request.nr_neighbours * sizeof(*pids));
	snprintf(request.path, sizeof(request.path), "%s", file->mapping.path);
	file->is_fetched = true;
	file->failed_pid = pids[0];
	fetcher_ask(&files->fetcher, &request, file, now_ns);
}

/* Takes over the table. NULL if there is no room for it. */
static const struct rule_table *share_table(struct code_files *files, struct rule_table *fresh)
{
	AUTO(rules_free) struct rule_table *table = fresh;

	vector_for_each(shared, &files->tables) {
		if (shared->table->size == table->size &&
		    memcmp(shared->table->header, table->header, table->size) == 0) {
			shared->users++;
			return shared->table;
		}
	}
	if (files->table_bytes + table->size > MAX_TABLE_BYTES)
		return NULL;
	files->table_bytes += table->size;
	return vector_add(&files->tables, (struct shared_table){ TAKE(table), 1 })->table;
}

static void fail_file(struct code_files *files, struct code_file *file,
		      const struct fetched *result, uint64_t now_ns)
{
	uint64_t pause_ns = FIRST_RETRY_NS << MIN(file->nr_failures, MOST_DOUBLINGS);

	/* The first attempt may have met a dying child, or a process that had just ended. */
	if (!file->nr_failures++ && result->may_retry)
		return;
	file->retry_ns = result->may_retry ? now_ns + pause_ns : INT64_MAX;
	__atomic_store_n(&file->has_failed, true, __ATOMIC_RELAXED);
	diagnose(files->diagnostics, "unwind_rules_missing", AFFECTS_NOTHING,
		 !EXCHANGE(file->was_reported, true), "stacks may end early in %s: %s",
		 file->mapping.path, result->reason);
}

bool code_files_receive(struct code_files *files, uint64_t now_ns)
{
	bool has_missed = false;

	for (struct fetched result; fetcher_next(&files->fetcher, now_ns, &result);) {
		struct code_file *file = result.owner;
		const struct rule_table *table =
			result.table ? share_table(files, result.table) : NULL;

		file->is_fetched = false;
		file->used_ns = now_ns;
		__atomic_store_n(&file->table, table, __ATOMIC_RELEASE);
		if (result.table && !table)
			snprintf(result.reason, MAX_REASON, "the tables in use fill %d MiB",
				 MAX_TABLE_BYTES >> 20);
		if (table)
			file->nr_failures = 0;
		else
			fail_file(files, file, &result, now_ns);
		has_missed |= !table && result.may_retry && file->nr_failures <= HOPEFUL_FAILURES;
	}
	return has_missed;
}

void code_files_sweep(struct code_files *files, uint64_t now_ns)
{
	uint64_t idle_ns = files->table_bytes > USUAL_TABLE_BYTES ? SHORT_IDLE_NS : IDLE_NS;
	size_t kept = 0;

	vector_for_each(slot, &files->all) {
		struct code_file *file = *slot;

		if (EXCHANGE(file->was_used, false))
			file->used_ns = now_ns;

		bool is_idle = !file->used_ns || now_ns - file->used_ns > idle_ns;

		if (is_idle && file->table)
			drop_table(files, file);
		if (file->users || file->is_fetched || (file->is_listed && !is_idle))
			files->all.items[kept++] = file;
		else
			free_file(files, file);
	}
	if (EXCHANGE(files->all.len, kept) == kept)
		return;
	map_clear(&files->by_key);
	vector_for_each(file, &files->all)
		if ((*file)->is_listed)
			list_file(files, *file);
}
