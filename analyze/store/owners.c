#include "analyze/store/owners.h"

#include "analyze/store/embedded.h"

/* A host can be renamed while it runs. All owners of a boot have the name that was loaded last. */
static void join_boot(struct recording *recording)
{
	const struct binding *bindings =
		BINDINGS(BIND_TEXT(":id_space", recording_id_space(recording)),
			 BIND_TEXT(":host", recording->host->hostname));
	sqlite3_stmt *renamed = store_query(
		recording->store,
		"SELECT host IS NOT nullif(:host, '') FROM _owner WHERE id_space = :id_space",
		bindings);

	recording->boot = renamed ? BOOT_KNOWN : BOOT_NEW;
	if (renamed && sqlite3_column_int(renamed, 0))
		store_run(recording->store,
			  "UPDATE _owner SET host = nullif(:host, '') WHERE id_space = :id_space",
			  bindings);
}

/* Each look-up waits for the inserting thread, so the first recording of a boot makes none. */
static int64_t find_owner(struct recording *recording, const char *sql, int64_t id, bool is_idle)
{
	const struct binding *bindings =
		BINDINGS(BIND_TEXT(":id_space", recording_id_space(recording)), BIND_INT(":id", id),
			 BIND_INT(":is_idle", is_idle));

	if (recording->boot == BOOT_UNASKED)
		join_boot(recording);

	sqlite3_stmt *row =
		recording->boot == BOOT_KNOWN ? store_query(recording->store, sql, bindings) : NULL;

	return row ? sqlite3_column_int64(row, 0) : 0;
}

int64_t owner_of_cgroup(struct recording *recording, uint64_t cgroup_id)
{
	const char *sql =
		"SELECT owner_key FROM _owner WHERE id_space = :id_space AND cgroup_id = :id";

	return find_owner(recording, sql, cgroup_id, false) ?: recording->next.owner++;
}

int64_t owner_without_cgroup(struct recording *recording, int64_t cgroup_uid, bool is_idle)
{
	const char *sql =
		"SELECT owner_key FROM _owner WHERE id_space = :id_space AND cgroup_id IS NULL "
		"AND cgroup_uid IS nullif(:id, 0) AND is_idle = :is_idle";
	int64_t key = find_owner(recording, sql, cgroup_uid, is_idle);
	struct inserter *rows = store_inserter(
		recording->store,
		"_owner (owner_key, id_space, host, is_idle, cgroup_uid, label, uses)");

	if (key)
		return key;
	INSERT(rows, int_cell(recording->next.owner), text_cell(recording_id_space(recording)),
	       text_cell(recording->host->hostname), int_cell(is_idle), key_cell(cgroup_uid),
	       text_cell(is_idle ? "[idle]" : "[no cgroup]"), int_cell(0));
	return recording->next.owner++;
}

void owners_update(struct recording *recording, int64_t first_new_key, bool has_partial_paths)
{
	store_run(recording->store, embedded_text("schema/store/update_owners.sql"),
		  BINDINGS(BIND_INT(":recording_id", recording->id),
			   BIND_INT(":first_new_key", first_new_key),
			   BIND_INT(":has_partial_paths", has_partial_paths),
			   BIND_TEXT(":id_space", recording_id_space(recording)),
			   BIND_TEXT(":host", recording->host->hostname)));
}
