#include "record/meters/bpf.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "record/session/bpf_features.h"

enum { MAX_SUMS = 1 << 18, SUMS_PER_BATCH = 1024, ITERATOR_READ_SIZE = 1 << 15 };
enum { LIBBPF_FDS = 4 }; /* for BTF and probes, while it loads an object */

int bpf_add_to_set(const struct bpf_map *set, uint64_t member, struct error *err)
{
	const uint8_t present = 1;

	if (bpf_map_update_elem(bpf_map__fd(set), &member, &present, BPF_ANY) < 0)
		return fail_bpf(err, "set up");
	return 0;
}

static int fail_load(const struct bpf_object_skeleton *skeleton, struct error *err)
{
	fail_bpf(err, "load");
	if (err->code == EPERM || err->code == EMFILE)
		return -1;

	int cause = err->code;
	AUTO_FREE char *missing = bpf_missing_features(skeleton);

	if (missing)
		fail(err, "this kernel lacks %s; use a newer kernel", missing);
	err->code = cause;
	return -1;
}

/* libbpf takes a feature probe that finds no descriptor for a no, and fails obscurely later. */
int bpf_load(struct bpf_object_skeleton *skeleton, struct error *err)
{
	int lowest_free = open("/", O_PATH | O_CLOEXEC);

	if (lowest_free < 0)
		return fail_bpf(err, "load");
	close(lowest_free);
	errno = EMFILE;
	if (getdtablesize() - lowest_free < skeleton->map_cnt + skeleton->prog_cnt + LIBBPF_FDS ||
	    bpf_object__load_skeleton(skeleton) < 0)
		return fail_load(skeleton, err);
	return 0;
}

int bpf_share_event_times(struct bpf_map *times, const struct session *session, struct error *err)
{
	if (session->event_times && bpf_map__reuse_fd(times, bpf_map__fd(session->event_times)) < 0)
		return fail_bpf(err, "set up");
	return 0;
}

int bpf_load_selected(struct bpf_object_skeleton *skeleton, struct selection_maps maps,
		      const struct session *session, struct error *err)
{
	const cpu_list *cpus = &session->options->cpus;

	*maps.constants = (struct selection){
		.hierarchy = session->hierarchy_number,
		.by_cgroup = session->cgroups.len > 0,
		.by_cpu = cpus->len > 0,
	};
	bpf_map__set_max_entries(maps.cgroups, MAX(session->cgroups.len, 1));
	bpf_map__set_max_entries(maps.cpus, MAX(cpus->len, 1));
	if (bpf_load(skeleton, err) < 0)
		return -1;
	vector_for_each(cgroup, &session->cgroups)
		if (bpf_add_to_set(maps.cgroups, cgroup->id, err) < 0)
			return -1;
	vector_for_each(cpu, cpus)
		if (bpf_add_to_set(maps.cpus, *cpu, err) < 0)
			return -1;
	return 0;
}

uint32_t bpf_sums_capacity(const struct session *session, uint32_t per_cpu)
{
	return MIN(session->cpus.len * per_cpu, MAX_SUMS);
}

int bpf_run_on_cpus(const struct bpf_program *program, const cpu_list *cpus, uint64_t argument,
		    struct error *err)
{
	vector_for_each(cpu, cpus) {
		struct bpf_test_run_opts run = { .sz = sizeof(run),
						 .ctx_in = &argument,
						 .ctx_size_in = sizeof(argument),
						 .flags = BPF_F_TEST_RUN_ON_CPU,
						 .cpu = *cpu };

		if (bpf_prog_test_run_opts(bpf_program__fd(program), &run) < 0 && errno != ENXIO)
			return fail_bpf(err, "run");
	}
	return 0;
}

int bpf_take_sums(const struct bpf_map *map, generation_t current, bpf_sum_visitor *visit,
		  void *context, struct error *err)
{
	size_t key_size = bpf_map__key_size(map), value_size = bpf_map__value_size(map);
	AUTO_FREE char *keys = xreallocarray(NULL, SUMS_PER_BATCH, key_size);
	AUTO_FREE char *values = xreallocarray(NULL, SUMS_PER_BATCH, value_size);
	uint32_t bucket = 0;

	for (bool more = true; more;) {
		uint32_t count = SUMS_PER_BATCH, taken = 0;

		more = !bpf_map_lookup_batch(bpf_map__fd(map), &bucket, &bucket, keys, values,
					     &count, NULL);
		if (!more && errno != ENOENT)
			return fail_bpf(err, "read from");
		for (uint32_t i = 0; i < count; i++) {
			const void *key = keys + i * key_size;

			if (*(const generation_t *)key == current)
				continue;
			visit(context, key, values + i * value_size);
			memmove(keys + taken++ * key_size, key, key_size);
		}
		if (taken && bpf_map_delete_batch(bpf_map__fd(map), keys, &taken, NULL) < 0)
			return fail_bpf(err, "read from");
	}
	return 0;
}

int bpf_visit_tasks(const struct bpf_link *iterator, byte_vector *output, struct error *err)
{
	AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(iterator));

	if (fd < 0)
		return fail_bpf(err, "run");
	for (;;) {
		vector_reserve(output, ITERATOR_READ_SIZE);

		ssize_t size = read(fd, output->items + output->len, ITERATOR_READ_SIZE);

		if (size == 0)
			return 0;
		if (size > 0)
			output->len += size;
		else if (errno != EAGAIN && errno != EINTR)
			return fail_bpf(err, "run");
	}
}
