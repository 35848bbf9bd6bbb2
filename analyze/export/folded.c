/* Folded stacks: `cgroup;thread;outermost;...;innermost WEIGHT`, a line for each. */
#include "analyze/export/calls.h"
#include "analyze/export/format.h"
#include "analyze/query/caveats.h"
#include "base/text.h"

static const char *name_by_label(const struct origin *origin)
{
	return origin->owner->is_idle ? "[idle]" : origin->owner->label;
}

static const char *name_by_path(const struct origin *origin)
{
	if (!origin->owner->is_idle && origin->owner->path)
		return origin->owner->path;
	return name_by_label(origin);
}

/* Readers take a number that ends a stack, as in "worker 2", for the first of two weights. */
static bool starts_a_weight(const char *text)
{
	return text[0] == ' ' && !text[1 + strspn(text + 1, "0123456789.")];
}

/* The format has no quoting, so its own signs get the \xNN of control characters. */
static void append_escaped(byte_vector *text, const char *name)
{
	AUTO_FREE char *printable = text_printable(name, strlen(name));

	for (const char *c = printable; *c; c++) {
		if (*c == ';' || starts_a_weight(c))
			vector_append(text, *c == ';' ? "\\x3b" : "\\x20", strlen("\\xNN"));
		else
			vector_add(text, *c);
	}
}

struct folder {
	const struct export_request *request;
	const struct calls *calls;
	byte_vector *escaped; /* by name, made at first use */
	/* The last line less its weight: the next one starts much the same. */
	byte_vector line;
	VECTOR(size_t) lengths; /* of its first 0, 1, 2 ... names */
	const struct call_path *path;
};

static void folder_release(struct folder *folder)
{
	for (size_t i = 0; i < folder->calls->names.len; i++)
		vector_release(&folder->escaped[i]);
	free(folder->escaped);
	vector_release(&folder->line);
	vector_release(&folder->lengths);
}

static uint64_t weight_shown(const struct export_request *request, const struct call_path *path)
{
	return request->count_samples ? path->weight.samples : path->weight.period;
}

static void write_line(struct folder *folder, const struct call_path *path)
{
	FILE *out = folder->request->out;
	size_t shared = call_paths_shared(EXCHANGE(folder->path, path), path);

	folder->lengths.len = shared + 1;
	folder->line.len = folder->lengths.items[shared];
	for (size_t i = shared; i < call_path_depth(path); i++) {
		uint32_t number = call_path_name(path, i);
		byte_vector *name = &folder->escaped[number];

		if (!name->len)
			append_escaped(name, folder->calls->names.items[number].text);
		if (i)
			vector_add(&folder->line, ';');
		vector_append(&folder->line, name->items, name->len);
		vector_add(&folder->lengths, folder->line.len);
	}
	fwrite_unlocked(folder->line.items, 1, folder->line.len, out);
	fprintf(out, " %llu\n", (unsigned long long)weight_shown(folder->request, path));
}

static int heaviest_first(const void *left, const void *right, void *request)
{
	const struct call_path *a = left, *b = right;

	return COMPARE(weight_shown(request, b), weight_shown(request, a)) ?:
		       COMPARE(a->head, b->head)			   ?:
		       COMPARE(a->shape, b->shape);
}

int export_folded(const struct export_request *request, struct error *err)
{
	AUTO(profile_free)
	struct profile *profile = profile_read(request->db, request->filters, MAIN_EVENT, err);

	if (!profile)
		return -1;

	SCOPED(calls_release)
	struct calls calls = calls_of(profile, request->root_paths ? name_by_path : name_by_label,
				      NAMES_BY_TEXT);
	SCOPED(folder_release)
	struct folder folder = { .request = request,
				 .calls = &calls,
				 .escaped = xcalloc(calls.names.len, sizeof(byte_vector)) };
	size_t limit = filters_limit(request->filters);

	if (limit && limit < calls.paths.len) {
		qsort_r(calls.paths.items, calls.paths.len, sizeof(struct call_path),
			heaviest_first, (void *)request);
		notice("--limit leaves out the lightest %zu of %zu stacks", calls.paths.len - limit,
		       calls.paths.len);
		calls.paths.len = limit;
	}
	vector_add(&folder.lengths, 0);
	vector_for_each(path, &calls.paths)
		write_line(&folder, path);
	return caveats_print_other_events(request->filters, request->db, err);
}
