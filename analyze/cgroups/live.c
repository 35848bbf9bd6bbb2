#include "analyze/cgroups/live.h"

#include <errno.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/text.h"

/*
 * How a file's time may lie from that of its last record. The scheduler's clock, which perf uses,
 * drifts from the wall clock by up to 100 ppm, and perf reads every binary before it closes the
 * file.
 */
enum { CLOCK_SLACK_S = 2, DRIFT_DIVISOR = 10000, CLOSING_SLACK_S = 60 };

/* Only per-CPU variables precede the start of the text. */
enum { MAX_LINES_BEFORE_ANCHOR = 8192 };

struct live_tree *live_tree_open(struct error *err)
{
	AUTO(live_tree_free) struct live_tree *tree = NEW(struct live_tree);

	tree->walked = MAP_OF(char *);
	tree->hierarchy = hierarchy_open(err);
	return tree->hierarchy ? TAKE(tree) : NULL;
}

void live_tree_free(struct live_tree *tree)
{
	if (!tree)
		return;
	map_for_each(char *, path, &tree->walked)
		free(*path);
	map_clear(&tree->walked);
	hierarchy_free(tree->hierarchy);
	free(tree);
}

static int remember(void *context, uint64_t id, const char *path)
{
	char **slot = map_get_u64(context, id, NULL);

	free(EXCHANGE(*slot, xstrdup(path)));
	return 0;
}

char *live_tree_path(struct live_tree *tree, uint64_t id)
{
	struct error err;

	if (!tree->was_walked) {
		char *path = hierarchy_path_of(tree->hierarchy, id);

		if (path || errno == ENOENT)
			return path;
		tree->was_walked = true;
		if (hierarchy_walk(tree->hierarchy, "/", remember, &tree->walked, &err) < 0)
			notice("some live cgroups stay unnamed: %s", err.message);
	}

	char **path = map_find_u64(&tree->walked, id);

	return path ? xstrdup(*path) : NULL;
}

static uint64_t running_kernel_address(const char *symbol)
{
	AUTO(fclose) FILE *kallsyms = fopen("/proc/kallsyms", "re");
	AUTO_FREE char *ending = xasprintf(" %s\n", symbol);
	char line[1024];

	for (int i = 0; kallsyms && i < MAX_LINES_BEFORE_ANCHOR; i++) {
		if (!fgets(line, sizeof(line), kallsyms))
			break;
		if (text_equal(strrchr(line, ' '), ending))
			return strtoull(line, NULL, 16);
	}
	return 0;
}

/* Whether the clock that stamped the records started when this boot's did. */
static bool time_fits(const struct host *host, uint64_t last_record_ns)
{
	uint64_t now_ns = clock_ns(CLOCK_REALTIME), uptime_ns = clock_ns(CLOCK_MONOTONIC);
	int64_t slack_ns = CLOCK_SLACK_S * NSEC_PER_SEC + uptime_ns / DRIFT_DIVISOR;
	uint64_t written_ns = host->written_unix_ns ?: now_ns;
	int64_t late_ns = written_ns - (now_ns - uptime_ns + last_record_ns);

	/* A clock reference says when the file was made, even if this is a copy. */
	if (host->reference_unix_ns) {
		late_ns = host->reference_unix_ns - (now_ns - uptime_ns + host->reference_clock_ns);
		return late_ns >= -slack_ns && late_ns <= slack_ns;
	}
	return last_record_ns && late_ns >= -slack_ns &&
	       late_ns <= slack_ns + (int64_t)(CLOSING_SLACK_S * NSEC_PER_SEC);
}

const char *live_tree_doubt(const struct live_tree *tree, const struct host *host,
			    const struct boot_evidence *evidence)
{
	struct utsname here;

	if (host->by_cgrec && !text_equal(host->boot_id, tree->hierarchy->boot_id))
		return "it was recorded on another boot or machine";
	if (host->by_cgrec)
		return host->hierarchy == tree->hierarchy->number ?
			       NULL :
			       "it was recorded on another cgroup hierarchy";
	if (!host->hostname)
		return "it does not say where it was recorded";
	if (uname(&here) || !text_equal(host->hostname, here.nodename) ||
	    !text_equal(host->kernel, here.release))
		return "it was recorded on another host or kernel";

	uint64_t address = evidence->anchor ? running_kernel_address(evidence->anchor) : 0;

	if (!address || !evidence->anchor_address)
		return "the kernel's address, which tells boots apart, is hidden";
	if (address != evidence->anchor_address)
		return "it was recorded on another boot";
	if (!time_fits(host, evidence->last_record_ns))
		return "the file's time does not fit this boot's clock, as after a reboot or a copy";
	return NULL;
}
