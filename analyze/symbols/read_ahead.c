#include "analyze/symbols/read_ahead.h"

#include <pthread.h>

#include "base/text.h"

struct read_ahead {
	char *path;
	pthread_t thread;
	bool is_joined;
	struct kallsyms *list;
	struct error error;
};

static void *read_list(void *context)
{
	struct read_ahead *ahead = context;

	ahead->list = kallsyms_read(ahead->path, &ahead->error);
	return NULL;
}

struct read_ahead *read_ahead_start(const char *path)
{
	struct read_ahead *ahead = NEW(struct read_ahead);

	ahead->path = xstrdup(path);
	if (pthread_create(&ahead->thread, NULL, read_list, ahead) == 0)
		return ahead;
	ahead->is_joined = true;
	read_ahead_free(ahead);
	return NULL;
}

void read_ahead_free(struct read_ahead *ahead)
{
	if (!ahead)
		return;
	if (!ahead->is_joined)
		pthread_join(ahead->thread, NULL);
	kallsyms_free(ahead->list);
	free(ahead->path);
	free(ahead);
}

struct kallsyms *read_ahead_take(struct read_ahead *ahead, const char *path, struct error *err)
{
	if (!ahead || ahead->is_joined || !text_equal(path, ahead->path))
		return kallsyms_read(path, err);
	pthread_join(ahead->thread, NULL);
	ahead->is_joined = true;
	if (!ahead->list)
		*err = ahead->error;
	return TAKE(ahead->list);
}
