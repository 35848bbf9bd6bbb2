#include "record/events/pmu.h"

#include <fcntl.h>
#include <glob.h>

#include "base/file.h"
#include "base/text.h"
#include "perfdata/event_names.h"

static char *read_pmu_file(const char *pmus, const char *pmu, const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s/%s/%s", pmus, pmu, folder, name);

	return file_read(AT_FDCWD, path, MAX_KERNEL_FILE, NULL);
}

bool pmu_select(struct event *event, const char *pmus, const char *pmu)
{
	AUTO_FREE char *type = read_pmu_file(pmus, pmu, ".", "type");
	/* An uncore PMU has the first, a core PMU of a hybrid processor the second. */
	AUTO_FREE char *readers = read_pmu_file(pmus, pmu, ".", "cpumask");
	AUTO_FREE char *cores = read_pmu_file(pmus, pmu, ".", "cpus");
	uint64_t number;

	if (!type || !text_to_u64(type, &number))
		return false;
	event->attr.type = number;
	if (readers || cores)
		cpus_parse(&event->pmu_cpus, readers ? readers : cores);
	return true;
}

pmu_list pmus_with_file(const char *pmus, const char *file)
{
	AUTO_FREE char *pattern = xasprintf("%s/*/%s", pmus, file);
	SCOPED(globfree) glob_t found = { 0 };
	pmu_list list = { 0 };

	if (strpbrk(file, "*?[.") || glob(pattern, 0, NULL, &found))
		return list;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *name = found.gl_pathv[i] + strlen(pmus) + 1;

		vector_add(&list, xstrndup(name, strcspn(name, "/")));
	}
	return list;
}

void pmus_release(pmu_list *list)
{
	vector_for_each(name, list)
		free(*name);
	vector_release(list);
}

bool pmu_lists_cores(const char *pmus, const char *pmu)
{
	AUTO_FREE char *cores = read_pmu_file(pmus, pmu, ".", "cpus");

	return cores;
}

/*
 * As in cpu_core/cycles/. The event is opened on that PMU's CPUs only, from which the kernel knows
 * the PMU. Saying it in the upper half of the config would need Linux 6.6 on arm64.
 */
static bool apply_generic_name(struct event *event, const char *pmus, const char *pmu,
			       const char *name)
{
	struct perf_event_attr generic = { 0 };

	if (!generic_event_find(&generic, name) || generic.type == PERF_TYPE_SOFTWARE ||
	    !(text_equal(pmu, "cpu") || pmu_lists_cores(pmus, pmu)))
		return false;
	if (generic.type != PERF_TYPE_RAW)
		event->attr.type = generic.type;
	event->attr.config = generic.config;
	return true;
}

static bool is_config_word(const char *name)
{
	return text_equal(name, "config") || text_equal(name, "config1") ||
	       text_equal(name, "config2");
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
	if (text_equal(name, "config"))
		return &attr->config;
	return text_equal(name, "config1") ? &attr->config1 : &attr->config2;
}

/* A format such as "config:0-7,32-35" spreads a value over those bits, lowest first. */
static int apply_format(struct perf_event_attr *attr, const char *term, char *format,
			uint64_t value, struct error *err)
{
	const char *name = strsep(&format, ":");
	__u64 *word = config_word(attr, name);
	SCOPED(vector_release) cpu_list bits = { 0 };

	if (!is_config_word(name) || !format || !cpus_parse(&bits, format) ||
	    bits.items[bits.len - 1] > 63)
		return fail_usage(err,
				  "'%s' is not supported: it is not in config, config1 or config2",
				  term);
	vector_for_each(bit, &bits) {
		*word = (*word & ~(1ULL << *bit)) | (value & 1) << *bit;
		value >>= 1;
	}
	return value ? fail_usage(err, "the value of '%s' must fit in %zu bits", term, bits.len) :
		       0;
}

/* Those that every event takes, apart from its name. */
static bool apply_common_term(struct event *event, const char *term, uint64_t value)
{
	struct perf_event_attr *attr = &event->attr;

	if (is_config_word(term)) {
		*config_word(attr, term) = value;
	} else if (text_equal(term, "period") || text_equal(term, "freq")) {
		attr->freq = text_equal(term, "freq");
		attr->sample_period = value;
	} else if (text_equal(term, "inherit") || text_equal(term, "no-inherit")) {
		event->no_inherit = text_equal(term, "inherit") != (bool)value;
	} else {
		return false;
	}
	return true;
}

static int apply_term(struct event *event, const char *pmus, const char *pmu, char *term,
		      struct error *err)
{
	const char *key = text_next_item(&term, "="), *text = text_next_item(&term, "");
	uint64_t value = 1;

	if (!key)
		return fail_usage(err, "a term has no name");
	if (text_equal(key, "name") && text) {
		free(EXCHANGE(event->name, xstrdup(text)));
		return 0;
	}
	if (text && !text_to_u64(text, &value))
		return fail_usage(err, "'%s' needs a number, not '%s'", key, text);
	if (apply_common_term(event, key, value))
		return 0;
	if (!pmu)
		return fail_usage(err, "unknown term '%s'; try period, freq, name or no-inherit",
				  key);

	AUTO_FREE char *format = read_pmu_file(pmus, pmu, "format", key);

	if (!format && !text && apply_generic_name(event, pmus, pmu, key))
		return 0;
	if (!format)
		return fail_usage(err, "unknown term '%s'; see format/ and events/ in %s/%s", key,
				  pmus, pmu);
	return apply_format(&event->attr, key, format, value, err);
}

int pmu_apply_terms(struct event *event, const char *pmus, const char *pmu, const char *terms,
		    struct error *err)
{
	AUTO_FREE char *copy = xstrdup(terms);

	for (char *rest = copy, *term; (term = text_next_item(&rest, ","));) {
		/* The name of one of the PMU's events stands for a list of terms. */
		AUTO_FREE char *alias = pmu ? read_pmu_file(pmus, pmu, "events", term) : NULL;

		for (char *parts = alias ? alias : term, *part;
		     (part = text_next_item(&parts, ","));)
			if (apply_term(event, pmus, pmu, part, err) < 0)
				return -1;
	}
	return 0;
}
