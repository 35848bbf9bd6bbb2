#include "record/options.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <strings.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/usage.h"
#include "record/events/event.h"
#include "record/help.h"

#define MAX_TIME_NS (10 * 366 * 24 * 3600 * NSEC_PER_SEC)
#define DEFAULT_KEEP_FILES_BYTES (2048ULL << 20)
#define MAX_RING_BYTES (1ULL << 30)

enum {
	DEFAULT_INTERVAL_MS = 1000,
	DEFAULT_OFF_CPU_THRESHOLD_MS = 500,
	DEFAULT_STACK_BYTES = 8192,
	MAX_STACK_BYTES = 65528, /* the kernel's limit */
	MAX_ZSTD_LEVEL = 22,
};

enum {
	OPTION_BPF_COUNTER_EVENTS = 256,
	OPTION_CALL_GRAPH,
	OPTION_COUNTERS,
	OPTION_DURATION,
	OPTION_HOST_ROOT,
	OPTION_IMPLIED,
	OPTION_INTERVAL,
	OPTION_KEEP,
	OPTION_KEEP_FILES_MAX,
	OPTION_NO_COUNTERS,
	OPTION_NO_KEEP_FILES,
	OPTION_OFF_CPU,
	OPTION_OFF_CPU_THRESH,
	OPTION_ROTATE,
	OPTION_WAITS,
};

static const struct option long_options[] = {
	{ "all-cgroups", no_argument, NULL, OPTION_IMPLIED },
	{ "all-cpus", no_argument, NULL, 'a' },
	{ "bpf-counter-events", required_argument, NULL, OPTION_BPF_COUNTER_EVENTS },
	{ "call-graph", required_argument, NULL, OPTION_CALL_GRAPH },
	{ "cgroup", required_argument, NULL, 'G' },
	{ "compression-level", optional_argument, NULL, 'z' },
	{ "count", required_argument, NULL, 'c' },
	{ "counters", required_argument, NULL, OPTION_COUNTERS },
	{ "cpu", required_argument, NULL, 'C' },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "event", required_argument, NULL, 'e' },
	{ "freq", required_argument, NULL, 'F' },
	{ "help", no_argument, NULL, 'h' },
	{ "host-root", required_argument, NULL, OPTION_HOST_ROOT },
	{ "interval", required_argument, NULL, OPTION_INTERVAL },
	{ "keep", required_argument, NULL, OPTION_KEEP },
	{ "keep-files-max", required_argument, NULL, OPTION_KEEP_FILES_MAX },
	{ "mmap-pages", required_argument, NULL, 'm' },
	{ "no-counters", no_argument, NULL, OPTION_NO_COUNTERS },
	{ "no-keep-files", no_argument, NULL, OPTION_NO_KEEP_FILES },
	{ "off-cpu", no_argument, NULL, OPTION_OFF_CPU },
	{ "off-cpu-thresh", required_argument, NULL, OPTION_OFF_CPU_THRESH },
	{ "output", required_argument, NULL, 'o' },
	{ "pid", required_argument, NULL, 'p' },
	{ "rotate", required_argument, NULL, OPTION_ROTATE },
	{ "sample-cpu", no_argument, NULL, OPTION_IMPLIED },
	{ "version", no_argument, NULL, 'V' },
	{ "waits", no_argument, NULL, OPTION_WAITS },
	{ 0 },
};

/* What was given but leaves no trace of its own in the options. */
struct given {
	bool all_cpus, off_cpu_threshold;
};

static int parse_count(const char *flag, const char *text, uint64_t most, uint64_t *count,
		       struct error *err)
{
	if (text_to_u64(text, count) && *count >= 1 && *count <= most)
		return 0;
	return fail_usage(err, "%s needs a whole number from 1 to %" PRIu64 ", not '%s'", flag,
			  most, text);
}

static int parse_time(const char *flag, const char *text, uint64_t unit_ns, uint64_t least_ns,
		      uint64_t *time_ns, struct error *err)
{
	char *end;
	double value_ns = strtod(text, &end) * unit_ns;

	if (end != text && !end[strspn(end, " \t\r\n")] && value_ns >= least_ns &&
	    value_ns <= MAX_TIME_NS) {
		*time_ns = value_ns;
		return 0;
	}
	return fail_usage(err, "%s needs a plain number of %s, from %g up to ten years, not '%s'",
			  flag, unit_ns == NSEC_PER_SEC ? "seconds" : "milliseconds",
			  (double)least_ns / unit_ns, text);
}

static int parse_frequency(struct options *options, const char *text, struct error *err)
{
	if (strcasecmp(text, "max") != 0)
		return parse_count("-F", text, INT_MAX, &options->frequency_hz, err);
	options->frequency_hz = perf_setting("max_sample_rate", INT_MAX);
	return 0;
}

/* Pages, or bytes with a unit; rounded up to the power of two that the kernel wants. */
static int parse_ring_size(struct options *options, const char *text, struct error *err)
{
	static const char units[] = "BKMG";
	char *end;
	uint64_t count = strtoull(text, &end, 10), page = getpagesize();
	const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	uint64_t scale = unit ? 1ULL << 10 * (unit - units) : page;

	end += unit != NULL;
	if (end[strspn(end, " \t\r\n")] || !count || count > MAX_RING_BYTES / scale)
		return fail_usage(err, "-m needs pages or a size such as 4M, up to 1G, not '%s'",
				  text);
	for (options->ring_bytes = page; options->ring_bytes < count * scale;)
		options->ring_bytes *= 2;
	return 0;
}

static int parse_call_graph(struct options *options, const char *text, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *size = copy;
	const char *mode = text_next_item(&size, ",") ?: "";
	uint64_t bytes = DEFAULT_STACK_BYTES;

	if (!strcasecmp(mode, "fp") && !size)
		options->call_graph = CALL_GRAPH_FP;
	else if ((!strcasecmp(mode, "none") || !strcasecmp(mode, "no")) && !size)
		options->call_graph = CALL_GRAPH_NONE;
	else if (!strcasecmp(mode, "dwarf"))
		options->call_graph = CALL_GRAPH_DWARF;
	else
		return fail_usage(err, "--call-graph needs fp, dwarf[,BYTES] or none, not '%s'",
				  text);
	if (size && parse_count("--call-graph dwarf,BYTES", size, MAX_STACK_BYTES, &bytes, err) < 0)
		return -1;
	options->stack_bytes = ALIGN8(bytes);
	return 0;
}

static int parse_level(struct options *options, const char *text, struct error *err)
{
	uint64_t level = 1;

	if (text && parse_count("-z", text, MAX_ZSTD_LEVEL, &level, err) < 0)
		return -1;
	options->zstd_level = level;
	return 0;
}

static int parse_budget(struct options *options, const char *text, struct error *err)
{
	uint64_t mebibytes;

	if (parse_count("--keep-files-max", text, INT_MAX, &mebibytes, err) < 0)
		return -1;
	options->keep_files_bytes = mebibytes << 20;
	return 0;
}

static int parse_pids(struct options *options, const char *text, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(text);
	size_t before = options->pids.len;
	uint64_t pid;

	/* Spaces and lines too, as pidof and pgrep print them. */
	for (char *rest = copy, *item; (item = text_next_item(&rest, ", \n"));) {
		if (parse_count("-p", item, INT_MAX, &pid, err) < 0)
			return -1;
		vector_add(&options->pids, pid);
	}
	return options->pids.len > before ? 0 : fail_usage(err, "-p names no process");
}

static int parse_cgroups(struct options *options, const char *text, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(text);
	size_t before = options->cgroups.len;

	for (char *rest = copy, *item; (item = text_next_item(&rest, ",\n"));)
		vector_add(&options->cgroups, xstrdup(item));
	return options->cgroups.len > before ? 0 : fail_usage(err, "-G names no cgroup");
}

static int add_events(char **list, const char *text)
{
	free(EXCHANGE(*list, *list ? xasprintf("%s,%s", *list, text) : xstrdup(text)));
	return 0;
}

static int answer(struct options *options, const char *text, struct error *err)
{
	options->done = true;
	return fputs(text, stdout) < 0 || fflush(stdout) ? fail_errno(err, "cannot print") : 0;
}

static int apply(struct options *options, struct given *given, int option, const char *value,
		 struct error *err)
{
	switch (option) {
	case 'a':
		given->all_cpus = true;
		return 0;
	case 'c':
		return parse_count("-c", value, INT64_MAX, &options->period, err);
	case 'C':
		if (!cpus_parse(&options->cpus, value))
			return fail_usage(err, "-C needs CPUs such as 0,2-5, not '%s'", value);
		return 0;
	case 'e':
		return add_events(&options->events, value);
	case 'F':
		return parse_frequency(options, value, err);
	case 'G':
		return parse_cgroups(options, value, err);
	case 'h':
		return answer(options, cgrec_help, err);
	case 'm':
		return parse_ring_size(options, value, err);
	case 'o':
		options->output = value;
		return *value ? 0 : fail_usage(err, "-o names no file");
	case 'p':
		return parse_pids(options, value, err);
	case 'V':
		return answer(options, "cgrec " VERSION "\n", err);
	case 'z':
		return parse_level(options, value, err);
	case 'g':
		/* As in perf, it leaves the choice of --call-graph dwarf alone. */
		if (options->call_graph == CALL_GRAPH_NONE)
			options->call_graph = CALL_GRAPH_FP;
		return 0;
	case OPTION_BPF_COUNTER_EVENTS:
		return add_events(&options->bpf_counter_events, value);
	case OPTION_CALL_GRAPH:
		return parse_call_graph(options, value, err);
	case OPTION_COUNTERS:
		return add_events(&options->counters, value);
	case OPTION_DURATION:
		return parse_time("--duration", value, NSEC_PER_SEC, NSEC_PER_MSEC,
				  &options->duration_ns, err);
	case OPTION_HOST_ROOT:
		options->host_root = value;
		return 0;
	case OPTION_INTERVAL:
		return parse_time("--interval", value, NSEC_PER_MSEC, NSEC_PER_MSEC,
				  &options->interval_ns, err);
	case OPTION_KEEP:
		return parse_count("--keep", value, INT_MAX, &options->keep, err);
	case OPTION_KEEP_FILES_MAX:
		return parse_budget(options, value, err);
	case OPTION_NO_COUNTERS:
		options->no_counters = true;
		return 0;
	case OPTION_NO_KEEP_FILES:
		options->no_keep_files = true;
		return 0;
	case OPTION_OFF_CPU:
		options->off_cpu = true;
		return 0;
	case OPTION_OFF_CPU_THRESH:
		given->off_cpu_threshold = true;
		return parse_time("--off-cpu-thresh", value, NSEC_PER_MSEC, 0,
				  &options->off_cpu_threshold_ns, err);
	case OPTION_ROTATE:
		return parse_time("--rotate", value, NSEC_PER_SEC, NSEC_PER_SEC / 10,
				  &options->rotate_ns, err);
	case OPTION_WAITS:
		options->waits = true;
		return 0;
	default:
		/* Flags of perf's for what cgrec always does. */
		return 0;
	}
}

static int check(const struct options *options, const struct given *given, struct error *err)
{
	if (options->pids.len && (given->all_cpus || options->cgroups.len))
		return fail_usage(err, "-p goes with neither -a nor -G; choose one");
	if (options->frequency_hz && options->period)
		return fail_usage(err, "-F and -c both set the rate; choose one");
	if (options->no_counters && options->counters)
		return fail_usage(err, "--counters and --no-counters contradict; choose one");
	if (options->keep && !options->rotate_ns)
		return fail_usage(err, "--keep needs --rotate");
	if (given->off_cpu_threshold && !options->off_cpu)
		return fail_usage(err, "--off-cpu-thresh needs --off-cpu");
	if (options->call_graph == CALL_GRAPH_DWARF && options->ring_bytes &&
	    options->ring_bytes < 2 * options->stack_bytes)
		return fail_usage(err,
				  "the ring of -m cannot hold the stacks of --call-graph dwarf; "
				  "raise it");
	return 0;
}

static enum target choose_target(const struct options *options, const struct given *given)
{
	if (options->pids.len)
		return TARGET_PROCESSES;
	if (options->cgroups.len)
		return TARGET_CGROUPS;
	return given->all_cpus || options->cpus.len || !options->command ? TARGET_SYSTEM :
									   TARGET_COMMAND;
}

int options_parse(struct options *options, int argc, char **argv, struct error *err)
{
	static const char letters[] = "+:ac:C:e:F:gG:hm:o:p:Vz::";
	struct given given = { 0 };

	*options = (struct options){
		.argv = argv,
		.output = "perf.data",
		.keep_files_bytes = DEFAULT_KEEP_FILES_BYTES,
		.interval_ns = DEFAULT_INTERVAL_MS * NSEC_PER_MSEC,
		.off_cpu_threshold_ns = DEFAULT_OFF_CPU_THRESHOLD_MS * NSEC_PER_MSEC,
	};
	for (int option; (option = getopt_long(argc, argv, letters, long_options, NULL)) != -1;) {
		if (option == '?' || option == ':')
			return fail_getopt(err, option, argv, "cgrec");
		if (apply(options, &given, option, optarg, err) < 0)
			return -1;
		if (options->done)
			return 0;
	}
	options->command = optind < argc ? argv + optind : NULL;
	options->target = choose_target(options, &given);
	return check(options, &given, err);
}

void options_release(struct options *options)
{
	vector_for_each(cgroup, &options->cgroups)
		free(*cgroup);
	vector_release(&options->cgroups);
	vector_release(&options->pids);
	vector_release(&options->cpus);
	free(options->events);
	free(options->counters);
	free(options->bpf_counter_events);
}
