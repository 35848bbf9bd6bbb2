#include "record/meters/bpf_choice.h"

#include <errno.h>
#include <ini.h>
#include <string.h>

#include "base/memory.h"

#define SECTION "stat"
#define KEY "bpf-counter-events"
#define BLANKS " \t\r\n"

struct config_file {
	FILE *stream;
	const char *path;
	struct bpf_choice *choice;
	bool line_cut; /* the current one */
	bool value_cut;
};

/* perf's files indent their keys, which inih would take for the rest of the value above. */
static char *read_unindented_line(char *buffer, int size, void *context)
{
	struct config_file *file = context;
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	if (getline(&line, &capacity, file->stream) < 0)
		return NULL;
	/* One byte is spared: to some versions of inih, a full buffer means that more follows. */
	file->line_cut = snprintf(buffer, size - 1, "%s", line + strspn(line, BLANKS)) >= size - 1;
	return buffer;
}

static int take_setting(void *context, const char *section, const char *key, const char *value)
{
	struct config_file *file = context;
	struct bpf_choice *choice = file->choice;

	if (strcasecmp(section, SECTION) != 0 || strcasecmp(key, KEY) != 0)
		return 1;
	bpf_choice_release(choice);
	value += *value == '"';
	choice->events = xstrndup(value, strcspn(value, "\"#;"));
	choice->origin = xasprintf(SECTION "." KEY " in %s", file->path);
	file->value_cut = file->line_cut && !strpbrk(value, "\"#;");
	return 1;
}

static int read_config(struct bpf_choice *choice, const char *path, struct error *err)
{
	AUTO(fclose) FILE *stream = fopen(path, "re");
	struct config_file file = { .stream = stream, .path = path, .choice = choice };

	if (!stream) {
		if (errno != ENOENT && errno != ENOTDIR)
			notice("ignoring perf's configuration in %s: %m", path);
		return 0;
	}
	/* Lines that inih cannot parse, such as keys without a value, are perf's business. */
	ini_parse_stream(read_unindented_line, &file, take_setting, &file);
	if (file.value_cut)
		return fail(err, "%s is too long to read; pass the list to --bpf-counter-events",
			    choice->origin);
	return 0;
}

int bpf_choice_read(struct bpf_choice *choice, const char *option, struct error *err)
{
	const char *only_file = getenv("PERF_CONFIG"), *home = getenv("HOME");

	*choice = (struct bpf_choice){ 0 };
	if (option) {
		*choice = (struct bpf_choice){ xstrdup(option), xstrdup("--bpf-counter-events") };
		return 0;
	}
	if (only_file)
		return read_config(choice, only_file, err);
	if (home) {
		AUTO_FREE char *path = xasprintf("%s/.perfconfig", home);

		if (read_config(choice, path, err) < 0)
			return -1;
	}
	return choice->events ? 0 : read_config(choice, "/etc/perfconfig", err);
}

void bpf_choice_release(struct bpf_choice *choice)
{
	free(TAKE(choice->events));
	free(TAKE(choice->origin));
}

/* The commas in pmu/a=1,b=2/ end no token. */
static size_t token_length(const char *text)
{
	bool in_terms = false;
	size_t len = 0;

	for (; text[len] && (in_terms || !strchr(",{}" BLANKS, text[len])); len++)
		in_terms ^= text[len] == '/';
	return len;
}

bool bpf_choice_selects(const struct bpf_choice *choice, const char *event_name)
{
	if (!choice->events)
		return true;
	for (const char *token = choice->events; *token;) {
		size_t len = token_length(token);

		if (len == strlen(event_name) && strncasecmp(token, event_name, len) == 0)
			return true;
		token += len ?: 1;
	}
	return false;
}
