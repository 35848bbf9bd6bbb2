#include "record/options.h"

#include <limits.h>
#include <strings.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "base/usage.h"
#include "record/events/open.h"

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
	OPTION_BPF_COUNTER_EVENTS = OPTION_FIRST_KEY,
	OPTION_CALL_GRAPH,
	OPTION_COUNTERS,
	OPTION_DURATION,
	OPTION_HOST_ROOT,
	OPTION_HOSTNAME,
	OPTION_IMPLIED,
	OPTION_INTERVAL,
	OPTION_KEEP,
	OPTION_KEEP_AGE,
	OPTION_KEEP_FILES_MAX,
	OPTION_KEEP_SIZE,
	OPTION_NO_COUNTERS,
	OPTION_NO_KEEP_FILES,
	OPTION_OFF_CPU,
	OPTION_OFF_CPU_THRESH,
	OPTION_RESOURCES,
	OPTION_ROTATE,
	OPTION_WAITS,
	OPTION_WHY,
};

static const struct option_row rows[] = {
	OPTION_HEADING("What to record"),
	OPTION('a', "all-cpus", NULL, "The whole system."),
	OPTION('p', "pid", "PID,...", "These processes, and the children that they start later."),
	OPTION('G', "cgroup", "CGROUP,...",
	       "These cgroups and their descendants. Give a path, or the name of a systemd unit."),
	OPTION('C', "cpu", "CPUS", "Only these CPUs, such as 0,2-5."),
	OPTION(OPTION_DURATION, "duration", "DURATION",
	       "Stop after this long. A bare number is seconds."),

	OPTION_HEADING("Sampling"),
	OPTION('e', "event", "EVENT,...",
	       "What to sample. Default: cycles, or cpu-clock on a machine that cannot count "
	       "cycles."),
	OPTION('F', "freq", "HZ|max", "Samples per second and CPU. Default: 999."),
	OPTION('c', "count", "N", "Take one sample every N events instead."),
	OPTION('g', NULL, NULL, "The same as --call-graph auto."),
	OPTION(OPTION_CALL_GRAPH, "call-graph", "auto|fp|dwarf[,BYTES]|none",
	       "How to get stacks. auto, the default, unwinds whole stacks while it records. fp "
	       "follows frame pointers, and reads no process's stack or heap. dwarf copies the top "
	       "of the stack into the file, with whatever the process kept there."),
	OPTION('m', "mmap-pages", "SIZE",
	       "The size of each CPU's ring buffer. A bare number is pages. The default depends on "
	       "the sampling rate."),
	OPTION(OPTION_IMPLIED, "all-cgroups", NULL,
	       "Does nothing: cgrec always records this. It is accepted because perf has it."),
	OPTION(OPTION_IMPLIED, "sample-cpu", NULL,
	       "Does nothing: cgrec always records this. It is accepted because perf has it."),

	OPTION_HEADING("Counting, per cgroup"),
	OPTION(OPTION_COUNTERS, "counters", "EVENT,...",
	       "What to count. Default: cpu-clock, context-switches and page-faults, with cycles "
	       "and instructions where the machine has them. -G and -C narrow the counts; -p and "
	       "a command do not."),
	OPTION(OPTION_NO_COUNTERS, "no-counters", NULL, "Count nothing."),
	OPTION(OPTION_BPF_COUNTER_EVENTS, "bpf-counter-events", "EVENT,...",
	       "Count only these through BPF. The others are counted on the cgroups of -G, or on "
	       "the root and its children. Default: stat.bpf-counter-events in perf's "
	       "configuration, or else all."),
	OPTION(OPTION_INTERVAL, "interval", "DURATION",
	       "How often counts and waits are taken and the file is flushed. A bare number is "
	       "milliseconds. Default: 1s."),
	OPTION(OPTION_OFF_CPU, "off-cpu", NULL,
	       "Record time spent blocked, with stacks, as the event offcpu-time."),
	OPTION(OPTION_OFF_CPU_THRESH, "off-cpu-thresh", "DURATION",
	       "A sleep at least this long is a sample of its own; shorter ones are summed per "
	       "interval. A bare number is milliseconds. Default: 500ms."),
	OPTION(OPTION_WAITS, "waits", NULL,
	       "Record time spent waiting for a CPU, and who caused it."),
	OPTION(OPTION_RESOURCES, "resources", NULL,
	       "Record each active cgroup's memory, I/O and pressure, and OOM kills."),
	OPTION(OPTION_WHY, "why", NULL,
	       "Record everything that 'cganalyze report why' needs: --off-cpu --waits --resources."),

	OPTION_HEADING("Names"),
	OPTION(OPTION_HOST_ROOT, "host-root", "DIR",
	       "Where the host's files are, when cgrec runs in a container. Pod and container "
	       "names are read from the files of kubelet and the runtimes."),
	OPTION(OPTION_HOSTNAME, "hostname", "NAME",
	       "The host's name in the recording. Give it when cgrec runs in a container, which "
	       "has a name of its own."),
	OPTION(OPTION_NO_KEEP_FILES, "no-keep-files", NULL,
	       "Do not copy sampled programs to the build-id cache. The functions of a program "
	       "that is gone or replaced then have no names."),
	OPTION(OPTION_KEEP_FILES_MAX, "keep-files-max", "SIZE",
	       "The space that kept programs may take in that cache. One container may take half. "
	       "A bare number is MiB. Default: 2G."),

	OPTION_HEADING("Output"),
	OPTION('o', "output", "FILE",
	       "Default: perf.data; - is standard output. The file gets mode 0600, and an "
	       "existing one becomes FILE.old."),
	OPTION('z', "compression-level", "[=N]",
	       "Compress with zstd, at a level from 1 (the default) to 22."),
	OPTION(OPTION_ROTATE, "rotate", "DURATION",
	       "Start a new file, FILE.TIME, this often. Each file can be loaded alone. A bare "
	       "number is seconds."),
	OPTION(OPTION_KEEP, "keep", "N", "Delete all but the newest N files of the series."),
	OPTION(OPTION_KEEP_AGE, "keep-age", "DURATION",
	       "Delete the files of the series that ended longer ago than this. A bare number is "
	       "seconds."),
	OPTION(OPTION_KEEP_SIZE, "keep-size", "SIZE",
	       "Delete the oldest files of the series while it is larger than this. A bare number "
	       "is MiB."),
	OPTION('V', "version", NULL, "Print the version."),
	{ 0 },
};

static const struct usage usage = {
	.command = "cgrec",
	.synopsis = "[-a | -p PID,... | -G CGROUP,...] [OPTIONS] [-- COMMAND ...]",
	.description =
		"Records a perf.data in which every sample has its cgroup, with counts per cgroup. "
		"By default it records COMMAND and its children or, without a command, the whole "
		"system. It ends with COMMAND, after --duration, or on SIGINT or SIGTERM. A "
		"DURATION is like 500ms, 5s, 2m, 3h or 7d, and a SIZE like 512M or 10G.",
	.options = rows,
	.epilogue =
		"Events are spelled as in perf:\n"
		"  hardware     cycles, instructions, cache-misses, branch-misses, ref-cycles\n"
		"  software     cpu-clock, task-clock, page-faults, context-switches\n"
		"  cache, raw   L1-dcache-load-misses, LLC-loads, r1a8\n"
		"  of a PMU     cpu/event=0x3c,umask=1/; see /sys/bus/event_source/devices\n"
		"  tracepoints  sched:sched_switch, 'cgroup:*'; see /sys/kernel/tracing/events\n"
		"  settings     cycles:u, page-faults/period=100/, '{cycles,instructions}:S'\n"
		"\n"
		"Examples:\n"
		"  cgrec -a --duration 30s\n"
		"  cgrec -G nginx --why\n"
		"  cgrec -- ./server --test\n"
		"  cgrec -a -o - -- sleep 5 | cganalyze load -\n"
		"  cgrec -a -z --rotate 1m --keep-age 1h\n"
		"  cganalyze load perf.data && cganalyze report\n",
	.stops_at_operand = true,
};

/* What was given but leaves no trace of its own in the options. */
struct given {
	bool all_cpus, off_cpu_threshold;
};

static int parse_frequency(struct options *options, const char *text, struct error *err)
{
	if (strcasecmp(text, "max") != 0)
		return option_count("-F", text, INT_MAX, &options->frequency_hz, err);
	options->frequency_hz = perf_setting("max_sample_rate", INT_MAX);
	return 0;
}

/* Pages, or bytes with a unit; rounded up to the power of two that the kernel wants. */
static int parse_ring_size(struct options *options, const char *text, struct error *err)
{
	uint64_t bytes, page = getpagesize();

	if (!size_parse(text, page, &bytes) || !bytes || bytes > MAX_RING_BYTES)
		return fail_usage(err, "-m needs pages or a size such as 4M, up to 1G, not '%s'",
				  text);
	for (options->ring_bytes = page; options->ring_bytes < bytes;)
		options->ring_bytes *= 2;
	return 0;
}

static int parse_call_graph(struct options *options, const char *text, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *size = copy;
	const char *mode = text_next_item(&size, ",") ?: "";
	uint64_t bytes = DEFAULT_STACK_BYTES;

	if (!strcasecmp(mode, "auto") && !size)
		options->call_graph = CALL_GRAPH_AUTO;
	else if (!strcasecmp(mode, "fp") && !size)
		options->call_graph = CALL_GRAPH_FP;
	else if ((!strcasecmp(mode, "none") || !strcasecmp(mode, "no")) && !size)
		options->call_graph = CALL_GRAPH_NONE;
	else if (!strcasecmp(mode, "dwarf"))
		options->call_graph = CALL_GRAPH_DWARF;
	else
		return fail_usage(
			err, "--call-graph needs auto, fp, dwarf[,BYTES] or none, not '%s'", text);
	if (size &&
	    option_count("--call-graph dwarf,BYTES", size, MAX_STACK_BYTES, &bytes, err) < 0)
		return -1;
	options->stack_bytes = ALIGN8(bytes);
	return 0;
}

static int parse_level(struct options *options, const char *text, struct error *err)
{
	uint64_t level = 1;

	if (text && option_count("-z", text, MAX_ZSTD_LEVEL, &level, err) < 0)
		return -1;
	options->zstd_level = level;
	return 0;
}

static int parse_pids(struct options *options, const char *text, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(text);
	size_t before = options->pids.len;
	uint64_t pid;

	/* Spaces and lines too, as pidof and pgrep print them. */
	for (char *rest = copy, *item; (item = text_next_item(&rest, ", \n"));) {
		if (option_count("-p", item, INT_MAX, &pid, err) < 0)
			return -1;
		vector_add(&options->pids, pid);
	}
	return options->pids.len > before ? 0 : fail_usage(err, "-p needs at least one process id");
}

static int parse_cgroups(struct options *options, const char *text, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(text);
	size_t before = options->cgroups.len;

	for (char *rest = copy, *item; (item = text_next_item(&rest, ",\n"));)
		vector_add(&options->cgroups, xstrdup(item));
	return options->cgroups.len > before ? 0 : fail_usage(err, "-G needs at least one cgroup");
}

static int add_events(char **list, const char *text)
{
	free(EXCHANGE(*list, *list ? xasprintf("%s,%s", *list, text) : xstrdup(text)));
	return 0;
}

static int finish_printing(struct options *options, struct error *err)
{
	options->done = true;
	return fflush(stdout) || ferror(stdout) ?
		       fail_errno(err, "cannot write to standard output") :
		       0;
}

static int apply_short(struct options *options, struct given *given, int option, const char *value,
		       struct error *err)
{
	switch (option) {
	case 'a':
		given->all_cpus = true;
		return 0;
	case 'c':
		return option_count("-c", value, INT64_MAX, &options->period, err);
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
		usage_print(&usage);
		return finish_printing(options, err);
	case 'm':
		return parse_ring_size(options, value, err);
	case 'o':
		options->output = value;
		return *value ? 0 : fail_usage(err, "-o needs a file name");
	case 'p':
		return parse_pids(options, value, err);
	case 'V':
		puts("cgrec " VERSION);
		return finish_printing(options, err);
	case 'z':
		return parse_level(options, value, err);
	case 'g':
		/* As in perf, it leaves the choice of --call-graph fp or dwarf alone. */
		if (options->call_graph == CALL_GRAPH_NONE)
			options->call_graph = CALL_GRAPH_AUTO;
		return 0;
	default:
		/* perf's flags for what cgrec always does. */
		return 0;
	}
}

static int apply(struct options *options, struct given *given, int option, const char *value,
		 struct error *err)
{
	switch (option) {
	case OPTION_BPF_COUNTER_EVENTS:
		return add_events(&options->bpf_counter_events, value);
	case OPTION_CALL_GRAPH:
		return parse_call_graph(options, value, err);
	case OPTION_COUNTERS:
		return add_events(&options->counters, value);
	case OPTION_DURATION:
		return option_duration("--duration", value, NSEC_PER_SEC, NSEC_PER_MSEC,
				       &options->duration_ns, err);
	case OPTION_HOST_ROOT:
		options->host_root = value;
		return 0;
	case OPTION_HOSTNAME:
		options->hostname = value;
		return 0;
	case OPTION_INTERVAL:
		return option_duration("--interval", value, NSEC_PER_MSEC, NSEC_PER_MSEC,
				       &options->interval_ns, err);
	case OPTION_KEEP:
		return option_count("--keep", value, INT_MAX, &options->keep.files, err);
	case OPTION_KEEP_AGE:
		return option_duration("--keep-age", value, NSEC_PER_SEC, NSEC_PER_MSEC,
				       &options->keep.age_ns, err);
	case OPTION_KEEP_SIZE:
		if (option_size("--keep-size", value, 1 << 20, &options->keep.bytes, err) < 0)
			return -1;
		return options->keep.bytes ? 0 : fail_usage(err, "--keep-size must be more than 0");
	case OPTION_KEEP_FILES_MAX:
		return option_size("--keep-files-max", value, 1 << 20, &options->keep_files_bytes,
				   err);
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
		return option_duration("--off-cpu-thresh", value, NSEC_PER_MSEC, 0,
				       &options->off_cpu_threshold_ns, err);
	case OPTION_ROTATE:
		return option_duration("--rotate", value, NSEC_PER_SEC, NSEC_PER_SEC / 10,
				       &options->rotate_ns, err);
	case OPTION_WAITS:
		options->waits = true;
		return 0;
	case OPTION_RESOURCES:
		options->resources = true;
		return 0;
	case OPTION_WHY:
		options->off_cpu = options->waits = options->resources = true;
		return 0;
	default:
		return apply_short(options, given, option, value, err);
	}
}

static int check(const struct options *options, const struct given *given, struct error *err)
{
	if (options->pids.len && (given->all_cpus || options->cgroups.len))
		return fail_usage(err, "-p cannot be combined with -a or -G; choose one");
	if (options->frequency_hz && options->period)
		return fail_usage(err, "-F and -c both set the rate; choose one");
	if (options->no_counters && options->counters)
		return fail_usage(err,
				  "--counters cannot be combined with --no-counters; choose one");
	if (!options->rotate_ns &&
	    (options->keep.files || options->keep.age_ns || options->keep.bytes))
		return fail_usage(err, "--keep%s needs --rotate",
				  options->keep.files  ? "" :
				  options->keep.age_ns ? "-age" :
							 "-size");
	if (given->off_cpu_threshold && !options->off_cpu)
		return fail_usage(err, "--off-cpu-thresh needs --off-cpu");
	if (options->call_graph == CALL_GRAPH_DWARF && options->ring_bytes &&
	    options->ring_bytes < 2 * options->stack_bytes)
		return fail_usage(
			err,
			"the ring is too small for the stacks of --call-graph dwarf; raise -m");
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
	struct given given = { 0 };

	*options = (struct options){
		.argv = argv,
		.output = "perf.data",
		.keep_files_bytes = DEFAULT_KEEP_FILES_BYTES,
		.interval_ns = DEFAULT_INTERVAL_MS * NSEC_PER_MSEC,
		.off_cpu_threshold_ns = DEFAULT_OFF_CPU_THRESHOLD_MS * NSEC_PER_MSEC,
	};
	for (int key; (key = option_next(&usage, argc, argv, err));) {
		if (key < 0 || apply(options, &given, key, optarg, err) < 0)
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
