/*
 *	list	= item { "," item }
 *	item	= event | "{" event { "," event } "}" [ ":" modifiers ]
 *	event	= ( name | system ":" tracepoint ) [ "/" terms "/" ] [ [ ":" ] modifiers ]
 */
#include "base/text.h"
#include "perfdata/event_names.h"
#include "record/events/sources.h"

#define MODIFIERS "ukhIGHpPSDe"
#define BLANKS " \t\r\n"

enum { MAX_PRECISION = 3 };

struct event *event_new(const char *name)
{
	struct event *event = NEW(struct event);

	event->name = xstrdup(name);
	/* perf 6.1 refuses a file with a longer attr. */
	event->attr.size = PERF_ATTR_SIZE_VER7;
	event->attr.disabled = true;
	return event;
}

static bool are_modifiers(const char *text)
{
	return !text[strspn(text, MODIFIERS)];
}

static int apply_modifiers(struct event *event, const char *modifiers, struct error *err)
{
	struct perf_event_attr *attr = &event->attr;
	unsigned int precision = attr->precise_ip;

	if (!are_modifiers(modifiers))
		return fail_usage(err, "'%s' has a modifier that is none of " MODIFIERS, modifiers);
	if (strpbrk(modifiers, "ukh") && !EXCHANGE(event->levels_chosen, true))
		attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = true;
	attr->exclude_user &= !strchr(modifiers, 'u');
	attr->exclude_kernel &= !strchr(modifiers, 'k');
	attr->exclude_hv &= !strchr(modifiers, 'h');
	/* Processors cannot take precise samples of a guest. */
	if (strpbrk(modifiers, "GHpP")) {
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

static int parse_named(event_list *events, struct spelling spelling, struct error *err)
{
	struct event *event = *vector_add(events, event_new(spelling.whole));
	AUTO_FREE char *pmu = NULL;

	if (generic_event_find(&event->attr, spelling.name)) {
		/* It belongs to no PMU of sysfs. */
	} else if (spelling.terms && pmu_select(event, PMU_DIRECTORY, spelling.name)) {
		pmu = xstrdup(spelling.name);
	} else {
		pmu = pmu_with_event(PMU_DIRECTORY, spelling.name);
		if (!pmu || !pmu_select(event, PMU_DIRECTORY, pmu))
			return fail_usage(err,
					  "unknown event; 'cgrec --help' says which there are");
		if (pmu_apply_terms(event, PMU_DIRECTORY, pmu, spelling.name, err) < 0)
			return -1;
	}
	if (pmu_apply_terms(event, PMU_DIRECTORY, pmu, spelling.terms ?: "", err) < 0)
		return -1;
	return apply_modifiers(event, spelling.modifiers, err);
}

static int parse_event(event_list *events, const char *text, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *tail = copy, *head = strsep(&tail, "/");
	struct spelling spelling = { .whole = text, .terms = strsep(&tail, "/") };
	struct perf_event_attr unused;

	if (spelling.terms && !tail)
		return fail_usage(err, "its terms need a closing /");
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
static int take_event(event_list *events, const char **text, struct error *err)
{
	size_t len = 0;

	for (bool in_terms = false; (*text)[len] && (in_terms || !strchr(",{}", (*text)[len]));
	     len++)
		in_terms ^= (*text)[len] == '/';

	AUTO_FREE char *copy = xstrndup(*text, len);
	char *rest = copy;
	const char *word = text_next_item(&rest, "");

	*text += len;
	if (word && parse_event(events, word, err) < 0)
		return fail_within(err, "event '%s'", word);
	return 0;
}

static int take_group(event_list *events, const char **text, struct error *err)
{
	const char *group = *text;
	size_t first = events->len;

	do {
		++*text;
		if (take_event(events, text, err) < 0)
			return -1;
	} while (**text == ',');
	if (**text != '}' || events->len == first)
		return fail_usage(err, "'%s' is no group; write {EVENT,EVENT}", group);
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

int events_parse(event_list *events, const char *text, struct error *err)
{
	const char *rest = text;

	do {
		rest += strspn(rest, BLANKS);
		if ((*rest == '{' ? take_group : take_event)(events, &rest, err) < 0)
			return -1;
		rest += strspn(rest, BLANKS);
		if (*rest && *rest != ',')
			return fail_usage(err, "events '%s': expected a comma before '%s'", text,
					  rest);
	} while (*rest++);
	return 0;
}

void events_release(event_list *events)
{
	/* Members first: closing a leader would turn them into events of their own. */
	while (events->len)
		event_free(events->items[--events->len]);
	vector_release(events);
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
