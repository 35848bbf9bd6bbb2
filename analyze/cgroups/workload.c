#include "analyze/cgroups/workload.h"

#include <ctype.h>

#include "base/map.h"
#include "base/text.h"
#include "cgroup/part.h"

/* As `docker ps` and `nomad status` shorten them. */
enum { SHORT_ID_DIGITS = 12, SHORT_UID_DIGITS = 8 };

struct saved_names {
	const char *container, *pod_uid, *pod, *namespace;
};

struct name_book {
	struct map containers, pods; /* of struct saved_names, by id and by uid */
	struct map texts;
};

struct name_book *name_book_new(void)
{
	struct name_book *book = NEW(struct name_book);

	book->containers = book->pods = MAP_OF(struct saved_names);
	book->texts = MAP_OF(char);
	return book;
}

void name_book_free(struct name_book *book)
{
	if (!book)
		return;
	map_clear(&book->containers);
	map_clear(&book->pods);
	map_clear(&book->texts);
	free(book);
}

static void learn(struct name_book *book, const char **name, const char *value)
{
	if (value && *value)
		*name = map_intern(&book->texts, value);
}

static void add_names(struct name_book *book, struct map *map, const char *key,
		      const struct note *note)
{
	if (!key)
		return;

	struct saved_names *names = map_get(map, key, strlen(key), NULL);

	learn(book, &names->container, note_text(note, "container"));
	learn(book, &names->pod_uid, note_text(note, "pod_uid"));
	learn(book, &names->pod, note_text(note, "pod"));
	learn(book, &names->namespace, note_text(note, "namespace"));
}

void name_book_add(struct name_book *book, const struct note *workload_note)
{
	add_names(book, &book->containers, note_text(workload_note, "container_id"), workload_note);
	add_names(book, &book->pods, note_text(workload_note, "pod_uid"), workload_note);
}

static struct saved_names look_up(const struct map *map, const char *key, size_t len)
{
	const struct saved_names *names = len ? map_find(map, key, len) : NULL;

	return names ? *names : (struct saved_names){ 0 };
}

/* Undoes systemd's \xNN. A dash stays one: it stands for a slash in few kinds of unit. */
static char *unescaped(struct span escaped)
{
	char *text = xstrndup(escaped.start, escaped.len), *out = text;

	for (const char *in = text; *in; in++) {
		const char *hex = text_after(in, "\\x");
		int byte =
			hex && isxdigit((unsigned char)hex[0]) && isxdigit((unsigned char)hex[1]) ?
				strtol((char[]){ hex[0], hex[1], '\0' }, NULL, 16) :
				0;

		*out++ = byte ? byte : *in;
		if (byte)
			in = hex + 1;
	}
	*out = '\0';
	return text;
}

/* systemd puts an underscore before a name that could be taken for one of the kernel's files. */
static char *unit_name(struct span directory)
{
	bool guarded = *directory.start == '_';

	return unescaped((struct span){ directory.start + guarded, directory.len - guarded });
}

static void replace(char **text, char *replacement)
{
	free(EXCHANGE(*text, replacement));
}

static char *copy(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

static void name_pod(struct workload *workload, const struct saved_names *saved)
{
	if (!saved->pod)
		return;
	replace(&workload->pod, xstrdup(saved->pod));
	replace(&workload->namespace, copy(saved->namespace));
	replace(&workload->pod_label, saved->namespace ?
					      xasprintf("%s/%s", saved->namespace, saved->pod) :
					      xstrdup(saved->pod));
}

static void enter_pod(struct workload *workload, const struct name_book *book, const char *kind,
		      const char *uid)
{
	struct saved_names saved = look_up(&book->pods, uid, strlen(uid));

	replace(&workload->pod_uid, xstrdup(uid));
	replace(&workload->pod, NULL);
	replace(&workload->namespace, NULL);
	replace(&workload->pod_label, xasprintf("%s:%.*s", kind, SHORT_UID_DIGITS, uid));
	name_pod(workload, &saved);
}

/* The name in the path, else the saved one, else NULL. */
static char *container_name(const struct path_part *part, const struct saved_names *saved)
{
	if (!part->name.len)
		return copy(saved->container);
	return part->unit.len ? unescaped(part->name) : xstrndup(part->name.start, part->name.len);
}

static char *short_name(const struct path_part *part, const struct saved_names *saved)
{
	return container_name(part, saved) ?: xstrndup(part->id.start, SHORT_ID_DIGITS);
}

static void enter_container(struct workload *workload, const struct name_book *book,
			    const struct path_part *part)
{
	struct saved_names saved = look_up(&book->containers, part->id.start, part->id.len);
	AUTO_FREE char *name = short_name(part, &saved);

	/* The runtime may know of a pod that the path does not show. */
	if (!workload->pod_uid && saved.pod_uid)
		enter_pod(workload, book, "pod", saved.pod_uid);
	if (!workload->pod && (!saved.pod_uid || text_equal(saved.pod_uid, workload->pod_uid)))
		name_pod(workload, &saved);

	replace(&workload->container_id,
		part->id.len ? xstrndup(part->id.start, part->id.len) : NULL);
	replace(&workload->container, container_name(part, &saved));
	if (workload->pod_label)
		replace(&workload->container_label, xasprintf("%s/%s", workload->pod_label, name));
	else if (saved.container)
		replace(&workload->container_label, xstrdup(name));
	else
		replace(&workload->container_label, xasprintf("%s:%s", part->kind, name));
}

static char *monitor_label(const struct name_book *book, const struct workload *workload,
			   const struct path_part *part)
{
	struct saved_names saved = look_up(&book->containers, part->id.start, part->id.len);
	AUTO_FREE char *name = short_name(part, &saved);

	if (workload->pod_label)
		return xasprintf("%s/%s:%s", workload->pod_label, part->kind, name);
	return xasprintf("%s:%s", part->kind, name);
}

/*
 * A label starts at the innermost pod, container or monitor, else at the first unit, and goes on
 * with the directories below. A unit's name is unique without the slice around it.
 */
struct label {
	byte_vector text;
	size_t len_without_slice;
};

static void label_add(struct label *label, const char *name, size_t len, bool is_slice)
{
	size_t before = label->text.len;

	if (before)
		vector_add(&label->text, '/');
	vector_append(&label->text, name, len);
	label->len_without_slice = is_slice ? before : label->text.len;
}

static void label_restart(struct label *label, const char *owner)
{
	label->text.len = 0;
	label_add(label, owner, strlen(owner), false);
}

static void take_part(struct workload *workload, struct label *label, const struct name_book *book,
		      const struct path_part *part)
{
	if (part->pod_kind) {
		enter_pod(workload, book, part->pod_kind, part->pod_uid);
		label_restart(label, workload->pod_label);
	}
	if (part->role == PART_CONTAINER) {
		enter_container(workload, book, part);
		label_restart(label, workload->container_label);
	} else if (part->role == PART_MONITOR) {
		AUTO_FREE char *monitor = monitor_label(book, workload, part);

		label_restart(label, monitor);
	} else if (part->role == PART_PLAIN && label->text.len) {
		label_add(label, part->text.start, part->text.len, false);
	}
	if (!part->unit.len)
		return;
	replace(&workload->systemd_unit, unit_name(part->unit));
	if (part->role == PART_SLICE || part->role == PART_UNIT) {
		label->text.len = label->len_without_slice;
		label_add(label, workload->systemd_unit, strlen(workload->systemd_unit),
			  part->role == PART_SLICE);
	}
}

struct workload workload_of(const struct name_book *book, const char *cgroup_path)
{
	struct workload workload = { 0 };
	struct label label = { 0 };

	for (struct path_part part = { 0 }; path_next_part(cgroup_path, &part);)
		take_part(&workload, &label, book, &part);
	if (label.text.len)
		vector_add(&label.text, '\0');
	workload.label = label.text.items;
	return workload;
}

void workload_release(struct workload *workload)
{
	free(workload->label);
	free(workload->systemd_unit);
	free(workload->container_id);
	free(workload->container);
	free(workload->container_label);
	free(workload->pod_uid);
	free(workload->pod);
	free(workload->namespace);
	free(workload->pod_label);
	*workload = (struct workload){ 0 };
}
