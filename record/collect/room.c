#include "record/collect/room.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "elf/cache.h"

enum { BLOCK_SIZE = 4096, LITTER_AGE_SECONDS = 3600, FILES_BETWEEN_TIDYING = 64 };

/* A folder in [cgrec]. Its name is a fingerprint, or, from release 1, a program's name. */
struct holding {
	uint64_t bytes, used_unix_ns;
	uint64_t owner; /* 0 if this process did not put it there */
};

struct room {
	const char *root;
	char *kept; /* the path of [cgrec] */
	uint64_t budget_bytes, nr_files;
	struct map holdings; /* by name */
	struct map needed; /* a set of fingerprints */
	bool is_measured, knows_all_needs; /* in this file */
	struct recording_place place;
	int list_fd;
};

DEFINE_AUTO(FTS *, fts_close)

struct room *room_new(const char *root, uint64_t budget_bytes)
{
	struct room *room = NEW(struct room);

	room->root = root;
	room->kept = xasprintf("%s/" KEPT_FOLDER, root);
	room->budget_bytes = budget_bytes;
	room->holdings = MAP_OF(struct holding);
	room->needed = MAP_OF(char);
	room->list_fd = -1;
	return room;
}

void room_begin_file(struct room *room, const struct recording_place *place)
{
	if (++room->nr_files % FILES_BETWEEN_TIDYING == 0)
		needs_read_all(room->kept, &room->needed);
	map_clear(&room->needed);
	auto_close(&room->list_fd);
	room->list_fd = -1;
	room->place = *place;
	room->is_measured = room->knows_all_needs = false;
}

static struct holding *holding_of(struct room *room, uint64_t fingerprint)
{
	char name[sizeof(fingerprint) * 2 + 1];

	snprintf(name, sizeof(name), "%016" PRIx64, fingerprint);
	return map_get(&room->holdings, name, strlen(name), NULL);
}

static char *path_of(const struct room *room, const struct holding *holding)
{
	return xasprintf("%s/%s", room->kept, (const char *)map_key(&room->holdings, holding));
}

void room_use(struct room *room, uint64_t fingerprint)
{
	AUTO_FREE char *path = path_of(room, holding_of(room, fingerprint));

	utimensat(AT_FDCWD, path, NULL, 0);
	map_get_u64(&room->needed, fingerprint, NULL);
	if (room->list_fd < 0)
		room->list_fd = needs_open(room->kept, &room->place);
	needs_add(room->list_fd, fingerprint);
}

/* Also removes the partial copies that killed collectors have left. */
static void measure(struct room *room)
{
	SCOPED(map_clear) struct map before = EXCHANGE(room->holdings, MAP_OF(struct holding));
	AUTO(fts_close)
	FTS *tree = fts_open((char *[]){ room->kept, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	struct holding *holding = NULL;

	for (FTSENT *entry; tree && (entry = fts_read(tree));) {
		const struct stat *status = entry->fts_statp;
		const char *name = entry->fts_name;

		if (entry->fts_level == 1 && *name == '.') {
			fts_set(tree, entry, FTS_SKIP);
			if (entry->fts_info == FTS_F && text_after(name, PARTIAL_PREFIX) &&
			    status->st_mtime < time(NULL) - LITTER_AGE_SECONDS)
				unlink(entry->fts_path);
		} else if (entry->fts_level == 1 && entry->fts_info == FTS_D) {
			const struct holding *known = map_find(&before, name, strlen(name));

			holding = map_get(&room->holdings, name, strlen(name), NULL);
			holding->used_unix_ns = timespec_ns(status->st_mtim);
			holding->owner = known ? known->owner : 0;
		} else if (holding && entry->fts_info == FTS_F && status->st_nlink == 1) {
			holding->bytes += roundup(status->st_size, BLOCK_SIZE);
		}
	}
}

static void remove_link_if_dead(const struct room *room, const char *hex)
{
	struct build_id id = build_id_from_text(hex);
	AUTO_FREE char *link = build_id_cache_path(room->root, &id, NULL);

	if (id.size && access(link, F_OK) < 0 && errno == ENOENT)
		unlink(link);
}

static void evict(struct room *room, struct holding *holding)
{
	AUTO_FREE char *path = path_of(room, holding);
	AUTO(fts_close)
	FTS *tree = fts_open((char *[]){ path, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_D)
			remove(entry->fts_path);
		if (entry->fts_info == FTS_DP && entry->fts_level == 1)
			remove_link_if_dead(room, entry->fts_name);
	}
	holding->bytes = 0;
}

static bool can_go(const struct room *room, const struct holding *holding, uint64_t owner)
{
	uint64_t fingerprint = strtoull(map_key(&room->holdings, holding), NULL, 16);

	return holding->bytes && (!owner || holding->owner == owner) &&
	       !map_find_u64(&room->needed, fingerprint);
}

/* Brings what an owner has, or with 0 what all have, down to `most`; or removes nothing. */
static bool shrink(struct room *room, uint64_t owner, uint64_t most)
{
	uint64_t used = 0, spare = 0;

	map_for_each(struct holding, holding, &room->holdings)
		used += !owner || holding->owner == owner ? holding->bytes : 0;
	if (used <= most)
		return true;
	if (!EXCHANGE(room->knows_all_needs, true))
		needs_read_all(room->kept, &room->needed);
	map_for_each(struct holding, holding, &room->holdings)
		spare += can_go(room, holding, owner) ? holding->bytes : 0;
	while (used > most && used - spare <= most) {
		struct holding *oldest = NULL;

		map_for_each(struct holding, holding, &room->holdings)
			if (can_go(room, holding, owner) &&
			    (!oldest || holding->used_unix_ns < oldest->used_unix_ns))
				oldest = holding;
		if (!oldest)
			break;
		used -= oldest->bytes;
		spare -= oldest->bytes;
		evict(room, oldest);
	}
	return used <= most;
}

int room_take(struct room *room, uint64_t owner, uint64_t fingerprint, uint64_t bytes,
	      struct error *err)
{
	uint64_t share = room->budget_bytes / 2;

	bytes = roundup(bytes, BLOCK_SIZE);
	if (!EXCHANGE(room->is_measured, true))
		measure(room);
	if (bytes > share || !shrink(room, owner, share - bytes)) {
		fail(err,
		     "one container may take only half of the %" PRIu64
		     " MiB for kept files; raise --keep-files-max",
		     room->budget_bytes >> 20);
	} else if (!shrink(room, 0, room->budget_bytes - bytes)) {
		fail(err,
		     "recordings that still exist need the %" PRIu64
		     " MiB in %s; delete some of them, or raise --keep-files-max",
		     room->budget_bytes >> 20, room->kept);
	} else {
		struct holding *holding = holding_of(room, fingerprint);

		holding->bytes += bytes;
		holding->owner = owner;
		return 0;
	}
	err->code = EDQUOT;
	return -1;
}

void room_give_back(struct room *room, uint64_t fingerprint, uint64_t bytes)
{
	struct holding *holding = holding_of(room, fingerprint);

	holding->bytes -= MIN(holding->bytes, roundup(bytes, BLOCK_SIZE));
}
