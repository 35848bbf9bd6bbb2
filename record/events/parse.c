/*
 *	list	= item { "," item }
 *	item	= event | "{" event { "," event } "}" [ ":" modifiers ]
 *	event	= ( name | system ":" tracepoint ) [ "/" terms "/" ] [ [ ":" ] modifiers ]
 */
#include "record/events/parse.h"

#include "base/text.h"
#include "perfdata/event_names.h"
#include "record/events/pmu.h"
#include "record/events/tracepoint.h"

#define MODIFIERS "ukhIGHpPSDe"
#define BLANKS " \t\r\n"

enum { MAX_PRECISION = 3 };

static bool are_modifiers(const char *text)
{
	return !text[strspn(text, MODIFIERS)];
}

static int apply_modifiers(struct event *event, const char *modifiers, struct error *err)
{
	struct perf_event_attr *attr = &event->attr;
	unsigned int precision = attr->precise_ip;

	if (!are_modifiers(modifiers))
		return fail_usage(err, "'%s' has an unknown modifier; the modifiers are " MODIFIERS,
				  modifiers);
	if (strpbrk(modifiers, "ukh") && !EXCHANGE(event->levels_chosen, true))
		attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = true;
	attr->exclude_user &= !strchr(modifiers, 'u');
	attr->exclude_kernel &= !strchr(modifiers, 'k');
	attr->exclude_hv &= !strchr(modifiers, 'h');
	/* Processors cannot take precise samples of a guest. */
	event->guest_chosen |= !!strpbrk(modifiers, "GH");
	if (strpbrk(modifiers, event->guest_chosen ? "GH" : "pP")) {
		attr->exclude_guest = !strchr(modifiers, 'G');
		attr->exclude_host = strchr(modifiers, 'G') && !strchr(modifiers, 'H');
	}
	attr->exclude_idle |= !!strchr(modifiers, 'I');
	attr->pinned |= !event->leader && strchr(modifiers, 'D');
	attr->exclusive |= !event->leader && strchr(modifiers, 'e');
	event->reads_group |= !!strchr(modifiers, 'S');
	event->most_precise |= !!strchr(modifiers, 'P');

	for (const char *modifier = modifiers; *modifier; modifier++)
		precision += *modifier == 'p';
	if (precision > MAX_PRECISION)
		return fail_usage(err, "the highest precision is ppp");
	attr->precise_ip = event->most_precise ? MAX_PRECISION : precision;
	return 0;
}

/* The parts of an event's text. Only `terms` may be NULL. */
struct spelling {
	const char *whole, *name, *terms, *modifiers;
	const char *pmus; /* the folder that says what they mean */
};

static int parse_tracepoints(event_list *events, const char *system, struct spelling spelling,
			     struct error *err)
{
	size_t first = events->len;

	if (tracepoint_events_find(events, system, spelling.name, err) < 0)
		return -1;
	for (size_t i = first; i < events->len; i++) {
		struct event *event = events->items[i];

		if (*spelling.modifiers)
			free(EXCHANGE(event->name,
				      xasprintf("%s:%s", event->name, spelling.modifiers)));
		if (pmu_apply_terms(event, NULL, NULL, spelling.terms ?: "", err) < 0 ||
		    apply_modifiers(event, spelling.modifiers, err) < 0)
			return -1;
	}
	return 0;
}

/* `alias` is one of the PMU's events, or "". `pmu` is NULL for a generic event. */
static int apply_spelling(struct event *event, const char *pmu, const char *alias,
			  struct spelling spelling, struct error *err)
{
	if (pmu && !pmu_select(event, spelling.pmus, pmu))
		return fail_usage(err, "%s/%s has no type", spelling.pmus, pmu);
	if (pmu_apply_terms(event, spelling.pmus, pmu, alias, err) < 0 ||
	    pmu_apply_terms(event, spelling.pmus, pmu, spelling.terms ?: "", err) < 0)
		return -1;
	return apply_modifiers(event, spelling.modifiers, err);
}

/* One event, which each kind of core counts in its own way. */
static int parse_for_cores(event_list *events, const pmu_list *cores, const char *alias,
			   struct spelling spelling, struct error *err)
{
	struct event *event = *vector_add(events, event_new(spelling.whole));

	if (apply_spelling(event, cores->items[0], alias, spelling, err) < 0)
		return -1;
	for (size_t i = 1; i < cores->len; i++) {
		AUTO(event_free) struct event *other = event_new(spelling.whole);
		const struct perf_event_attr *attr = &other->attr;

		if (apply_spelling(other, cores->items[i], alias, spelling, err) < 0)
			return -1;
		vector_for_each(cpu, &other->pmu_cpus)
			cpus_add(&event->pmu_cpus, *cpu);
		vector_add(&event->variants,
			   (struct event_variant){ EXCHANGE(other->pmu_cpus, (cpu_list){ 0 }),
						   attr->type, attr->config, attr->config1,
						   attr->config2 });
	}
	return 0;
}

/* Of a bare alias, the user expects all that is measured. So say which cores do not have it. */
static void find_lacking_cores(struct event *event, const char *pmus)
{
	SCOPED(pmus_release) pmu_list cores = pmus_with_file(pmus, "cpus");
	AUTO(event_free) struct event *all = event_new("");

	vector_for_each(pmu, &cores)
		pmu_select(all, pmus, *pmu);
	vector_for_each(cpu, &all->pmu_cpus)
		if (!cpus_contain(&event->pmu_cpus, *cpu))
			cpus_add(&event->lacking_cpus, *cpu);
}

static int parse_alias(event_list *events, struct spelling spelling, struct error *err)
{
	AUTO_FREE char *file = xasprintf("events/%s", spelling.name);
	SCOPED(pmus_release) pmu_list owners = pmus_with_file(spelling.pmus, file);
	SCOPED(vector_release) pmu_list cores = { 0 };

	if (!owners.len || !*spelling.name)
		return fail_usage(err, "unknown event; see 'cgrec --help' for the kinds of events");
	vector_for_each(pmu, &owners)
		if (pmu_lists_cores(spelling.pmus, *pmu))
			vector_add(&cores, *pmu);
	if (cores.len) {
		if (parse_for_cores(events, &cores, spelling.name, spelling, err) < 0)
			return -1;
		find_lacking_cores(events->items[events->len - 1], spelling.pmus);
	}
	/* The others, such as one PMU for each memory controller, get an event each. */
	vector_for_each(pmu, &owners) {
		if (pmu_lists_cores(spelling.pmus, *pmu))
			continue;

		AUTO_FREE char *name =
			xasprintf("%s/%s/%s", *pmu, spelling.name, spelling.modifiers);
		struct event *event =
			*vector_add(events, event_new(owners.len > 1 ? name : spelling.whole));

		if (apply_spelling(event, *pmu, spelling.name, spelling, err) < 0)
			return -1;
	}
	return 0;
}

static int parse_named(event_list *events, struct spelling spelling, struct error *err)
{
	AUTO(event_free) struct event *event = event_new(spelling.whole);
	bool is_generic = generic_event_find(&event->attr, spelling.name);

	if (is_generic || (spelling.terms && pmu_select(event, spelling.pmus, spelling.name)))
		return apply_spelling(*vector_add(events, TAKE(event)),
				      is_generic ? NULL : spelling.name, "", spelling, err);

	SCOPED(pmus_release) pmu_list cores = pmus_with_file(spelling.pmus, "cpus");

	if (spelling.terms && text_equal(spelling.name, "cpu") && cores.len)
		return parse_for_cores(events, &cores, "", spelling, err);
	return parse_alias(events, spelling, err);
}

static int parse_event(event_list *events, const char *pmus, const char *text, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *tail = copy, *head = strsep(&tail, "/");
	struct spelling spelling = { .whole = text, .pmus = pmus, .terms = strsep(&tail, "/") };
	struct perf_event_attr unused;

	if (spelling.terms && !tail)
		return fail_usage(err, "a '/' is missing after its terms");
	spelling.name = strsep(&head, ":");

	bool is_tracepoint =
		head && !are_modifiers(head) && !generic_event_find(&unused, spelling.name);
	const char *system = is_tracepoint ? EXCHANGE(spelling.name, strsep(&head, ":")) : NULL;

	if (head && tail)
		return fail_usage(err, "modifiers go after the terms");
	spelling.modifiers = tail ? tail + (*tail == ':') : head ?: "";
	return system ? parse_tracepoints(events, system, spelling, err) :
			parse_named(events, spelling, err);
}

/* Takes one event from *text: up to a comma or a brace that is not among its terms. */
static int take_event(event_list *events, const char *pmus, const char **text, struct error *err)
{
	size_t len = 0;

	for (bool in_terms = false; (*text)[len] && (in_terms || !strchr(",{}", (*text)[len]));
	     len++)
		in_terms ^= (*text)[len] == '/';

	AUTO_FREE char *copy = xstrndup(*text, len);
	char *rest = copy;
	const char *word = text_next_item(&rest, "");

	*text += len;
	if (word && parse_event(events, pmus, word, err) < 0)
		return fail_within(err, "event '%s'", word);
	return 0;
}

static int take_group(event_list *events, const char *pmus, const char **text, struct error *err)
{
	const char *group = *text;
	size_t first = events->len;

	do {
		++*text;
		if (take_event(events, pmus, text, err) < 0)
			return -1;
	} while (**text == ',');
	if (**text != '}' || events->len == first)
		return fail_usage(err, "'%s' is not a valid group; write {EVENT,EVENT}", group);
	*text += (*text)[1] == ':' ? 2 : 1;

	AUTO_FREE char *modifiers = xstrndup(*text, strcspn(*text, "," BLANKS));

	*text += strlen(modifiers);
	for (size_t i = first; i < events->len; i++) {
		events->items[i]->leader = i > first ? events->items[first] : NULL;
		if (apply_modifiers(events->items[i], modifiers, err) < 0)
			return fail_within(err, "group '%s'", group);
	}
	return 0;
}

int events_parse_for(event_list *events, const char *pmus, const char *text, struct error *err)
{
	const char *rest = text;

	do {
		rest += strspn(rest, BLANKS);
		if ((*rest == '{' ? take_group : take_event)(events, pmus, &rest, err) < 0)
			return -1;
		rest += strspn(rest, BLANKS);
		if (*rest && *rest != ',')
			return fail_usage(err, "events '%s': expected a comma before '%s'", text,
					  rest);
	} while (*rest++);
	return 0;
}

int events_parse(event_list *events, const char *text, struct error *err)
{
	return events_parse_for(events, PMU_DIRECTORY, text, err);
}

struct event *event_parse(const char *text, struct error *err)
{
	SCOPED(events_release) event_list events = { 0 };

	if (events_parse(&events, text, err) < 0)
		return NULL;
	if (events.len == 1)
		return events.items[--events.len];
	fail_usage(err, "'%s' must name exactly one event", text);
	return NULL;
}
