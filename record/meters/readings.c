#include "record/meters/readings.h"

#include <errno.h>

enum {
	READINGS_KEPT_OPEN = 10, /* after a cgroup's last one */
	READINGS_PER_DETAILS = 10, /* at most */
	FEW_CGROUPS = 512,
};

struct known_cgroup {
	uint64_t id;
	uint64_t parent_id; /* 0 until it is looked up, and for the top */
	char *path;
	struct open_files files;
	struct figures last; /* all zeros for a cgroup born during the recording */
	uint64_t read_in, details_read_in; /* the numbers of the readings */
	uint64_t details_present;
	bool is_changing;
	bool lacks_start; /* it is older than the recording, and has never been read */
};

struct readings {
	const struct hierarchy *hierarchy;
	struct control_mounts mounts;
	struct map cgroups; /* of struct known_cgroup, by id */
	struct map earlier; /* the same, during a walk */
	size_t nr_walked; /* how many cgroups the last walk found */
	uint64_t number, walked_in;
	struct figures now;
	bool walk_failed;
	struct error walk_error;
};

void reading_release(struct reading *reading)
{
	vector_release(&reading->throttling);
	vector_release(&reading->resources);
	vector_release(&reading->io);
	reading->nr_without_growth = 0;
}

static void forget(struct readings *readings, struct map *cgroups)
{
	map_for_each(struct known_cgroup, cgroup, cgroups) {
		control_files_close(&readings->mounts, &cgroup->files);
		vector_release(&cgroup->last.devices);
		free(cgroup->path);
	}
	map_clear(cgroups);
}

static struct known_cgroup *learn(struct readings *readings, uint64_t id, const char *path)
{
	struct known_cgroup *cgroup = map_get_u64(&readings->cgroups, id, NULL);
	struct known_cgroup *earlier = map_find_u64(&readings->earlier, id);

	if (earlier && earlier->id)
		*cgroup = EXCHANGE(*earlier, (struct known_cgroup){ 0 });
	cgroup->id = id;
	free(EXCHANGE(cgroup->path, xstrdup(path)));
	return cgroup;
}

static int visit(void *readings, uint64_t id, const char *path)
{
	learn(readings, id, path);
	return 0;
}

/* Learns the cgroups that exist, and forgets the others. */
static void walk(struct readings *readings)
{
	readings->earlier = EXCHANGE(readings->cgroups, MAP_OF(struct known_cgroup));
	if (hierarchy_walk(readings->hierarchy, "/", visit, readings, &readings->walk_error) < 0) {
		/* Forgetting a live cgroup would count its totals again, from its birth. */
		map_for_each(struct known_cgroup, cgroup, &readings->earlier)
			if (cgroup->id)
				learn(readings, cgroup->id, cgroup->path);
		readings->walk_failed = true;
	}
	forget(readings, &readings->earlier);
	readings->nr_walked = readings->cgroups.len;
	readings->walked_in = readings->number;
}

static uint64_t parent_of(const struct readings *readings, struct known_cgroup *cgroup)
{
	if (!cgroup->parent_id && cgroup->path[1]) {
		AUTO_FREE char *path =
			xstrndup(cgroup->path, strrchr(cgroup->path, '/') - cgroup->path);

		cgroup->parent_id = hierarchy_id_of(readings->hierarchy, path);
	}
	return cgroup->parent_id;
}

static int newest_first(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

/* On a large host most cgroups stay at rest, and reading them all would cost more than the rest. */
static void read_start(struct readings *readings)
{
	SCOPED(vector_release) VECTOR(uint64_t) ids = { 0 };

	map_for_each(struct known_cgroup, cgroup, &readings->cgroups) {
		cgroup->lacks_start = true;
		vector_add(&ids, cgroup->id);
	}
	vector_sort(&ids, newest_first);
	for (size_t i = 0; i < ids.len && i < FEW_CGROUPS; i++) {
		struct known_cgroup *cgroup = map_find_u64(&readings->cgroups, ids.items[i]);

		while (cgroup && EXCHANGE(cgroup->lacks_start, false)) {
			control_files_read_totals(&readings->mounts, cgroup->path, &cgroup->last);
			cgroup = map_find_u64(&readings->cgroups, parent_of(readings, cgroup));
		}
	}
}

struct readings *readings_new(const struct hierarchy *hierarchy, unsigned int controllers)
{
	struct readings *readings = NEW(struct readings);

	readings->hierarchy = hierarchy;
	readings->mounts = control_mounts_open(hierarchy, controllers);
	readings->cgroups = MAP_OF(struct known_cgroup);
	walk(readings);
	read_start(readings);
	return readings;
}

void readings_free(struct readings *readings)
{
	if (!readings)
		return;
	forget(readings, &readings->cgroups);
	control_mounts_close(&readings->mounts);
	vector_release(&readings->now.devices);
	free(readings);
}

/* NULL if the cgroup is gone. Its path may belong to a successor by then. */
static struct known_cgroup *find_live(struct readings *readings, uint64_t id)
{
	struct known_cgroup *cgroup = map_find_u64(&readings->cgroups, id);

	if (cgroup && hierarchy_id_of(readings->hierarchy, cgroup->path) == id)
		return cgroup;

	AUTO_FREE char *path = hierarchy_path_of(readings->hierarchy, id);

	if (path)
		return learn(readings, id, path);
	if (errno != EPERM || readings->walked_in == readings->number)
		return NULL;
	walk(readings);
	return map_find_u64(&readings->cgroups, id);
}

/* A total that fell belongs to a v1 cgroup that was created again. */
static uint64_t growth(uint64_t before, uint64_t now)
{
	return now >= before ? now - before : now;
}

static void add_io_rows(struct known_cgroup *cgroup, const struct figures *now, io_row_list *rows)
{
	vector_for_each(device, &now->devices) {
		struct io_row row = *device;
		uint64_t any = 0;

		row.cgroup_id = cgroup->id;
		vector_for_each(before, &cgroup->last.devices)
			if (before->major == row.major && before->minor == row.minor)
				for (int i = 0; i < NR_IO_FIGURES; i++)
					row.values[i] = growth(before->values[i], row.values[i]);
		for (int i = 0; i < NR_IO_FIGURES; i++)
			any |= row.values[i];
		if (any) {
			vector_add(rows, row);
			cgroup->is_changing = true;
		}
	}
}

static void add_rows(struct known_cgroup *cgroup, const struct figures *now,
		     struct reading *reading)
{
	struct resource_row row = { .cgroup_id = cgroup->id };
	uint64_t values[NR_FIGURES];

	/* Dirty pages are written later, while the cgroup's own threads may all be asleep. */
	cgroup->is_changing = now->values[FIGURE_DIRTY_BYTES] > 0;
	for (unsigned int i = 0; i < NR_FIGURES; i++) {
		values[i] = now->values[i];
		if (figure_is_total(i)) {
			values[i] = growth(cgroup->last.values[i], values[i]);
			cgroup->is_changing |= values[i] > 0;
		}
	}
	for (unsigned int i = 0; i < NR_RESOURCES; i++)
		row.values[i] = now->present & 1ULL << i ? values[i] : RESOURCE_ABSENT;
	if (now->present & ((1ULL << NR_RESOURCES) - 1))
		vector_add(&reading->resources, row);
	if (values[FIGURE_QUOTA_NS] || values[FIGURE_PERIODS] || values[FIGURE_THROTTLED_NS])
		vector_add(&reading->throttling,
			   (struct throttling_row){
				   .cgroup_id = cgroup->id,
				   .quota_ns = values[FIGURE_QUOTA_NS],
				   .period_ns = values[FIGURE_PERIOD_NS],
				   .periods = values[FIGURE_PERIODS],
				   .throttled_periods = values[FIGURE_THROTTLED_PERIODS],
				   .throttled_ns = values[FIGURE_THROTTLED_NS],
			   });
	add_io_rows(cgroup, now, &reading->io);
}

static void add_levels(struct known_cgroup *cgroup, const struct figures *now,
		       struct reading *reading)
{
	struct figures levels = { .present = now->present };

	for (unsigned int i = 0; i < NR_FIGURES; i++) {
		if (figure_is_total(i))
			levels.present &= ~(1ULL << i);
		else
			levels.values[i] = now->values[i];
	}
	add_rows(cgroup, &levels, reading);
	reading->nr_without_growth += levels.present != now->present || now->devices.len;
}

/* They take half of a reading's time, so they are not read while the memory stands still. */
static void add_details(struct readings *readings, struct known_cgroup *cgroup, struct figures *now)
{
	static const enum resource signs[] = { RESOURCE_MEMORY_CURRENT, RESOURCE_EVENTS_HIGH,
					       RESOURCE_EVENTS_MAX };
	uint64_t main_present = now->present;
	bool is_due = !cgroup->details_read_in ||
		      cgroup->details_read_in + READINGS_PER_DETAILS <= readings->number;

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		is_due |= now->values[signs[i]] != cgroup->last.values[signs[i]];
	if (is_due) {
		control_files_read(&readings->mounts, cgroup->path, &cgroup->files, MEMORY_DETAILS,
				   now);
		cgroup->details_present = now->present & ~main_present;
		cgroup->details_read_in = readings->number;
		return;
	}
	now->present |= cgroup->details_present;
	for (unsigned int i = 0; i < NR_FIGURES; i++)
		if (cgroup->details_present & 1ULL << i)
			now->values[i] = cgroup->last.values[i];
}

static void read_cgroup(struct readings *readings, struct known_cgroup *cgroup,
			struct reading *reading)
{
	struct figures *now = &readings->now, *last = &cgroup->last;

	*now = (struct figures){ .devices = now->devices };
	now->devices.len = 0;
	control_files_read(&readings->mounts, cgroup->path, &cgroup->files, MAIN_FILES, now);
	add_details(readings, cgroup, now);
	if (EXCHANGE(cgroup->lacks_start, false))
		add_levels(cgroup, now, reading);
	else
		add_rows(cgroup, now, reading);
	/* A file that could not be read this time keeps its last totals. */
	for (unsigned int i = 0; i < NR_FIGURES; i++)
		if (now->present & 1ULL << i)
			last->values[i] = now->values[i];
	if (now->devices.len)
		now->devices = EXCHANGE(last->devices, now->devices);
	cgroup->read_in = readings->number;
}

static void read_with_ancestors(struct readings *readings, uint64_t id, struct reading *reading)
{
	while (id) {
		struct known_cgroup *cgroup = map_find_u64(&readings->cgroups, id);
		uint64_t parent_id = cgroup ? cgroup->parent_id : 0;

		if (cgroup && cgroup->read_in == readings->number)
			return;
		if (cgroup)
			cgroup->is_changing = false;
		cgroup = find_live(readings, id);
		if (cgroup)
			read_cgroup(readings, cgroup, reading);
		id = cgroup ? parent_of(readings, cgroup) : parent_id;
	}
}

void readings_take(struct readings *readings, const struct map *active, struct reading *reading)
{
	SCOPED(vector_release) VECTOR(uint64_t) ids = { 0 };

	readings->number++;
	if (readings->cgroups.len > 2 * readings->nr_walked + FEW_CGROUPS)
		walk(readings);
	map_for_each(char, member, active)
		vector_add(&ids, *(const uint64_t *)map_key(active, member));
	map_for_each(struct known_cgroup, cgroup, &readings->cgroups) {
		if (cgroup->is_changing)
			vector_add(&ids, cgroup->id);
		else if (cgroup->read_in + READINGS_KEPT_OPEN < readings->number)
			control_files_close(&readings->mounts, &cgroup->files);
	}
	vector_for_each(id, &ids)
		read_with_ancestors(readings, *id, reading);
	reading->walk_failed = EXCHANGE(readings->walk_failed, false);
	reading->walk_error = readings->walk_error;
}
