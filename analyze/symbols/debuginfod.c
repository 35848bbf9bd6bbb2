#include "analyze/symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <string.h>

#include "base/memory.h"

struct debuginfod {
	char *failure; /* a server that is down would cost its timeout for every file */
	debuginfod_client *client;
	__typeof__(debuginfod_find_executable) *find_executable, *find_debuginfo;
	__typeof__(debuginfod_end) *end;
};

struct debuginfod *debuginfod_new(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	return urls && urls[strspn(urls, " ")] ? NEW(struct debuginfod) : NULL;
}

void debuginfod_free(struct debuginfod *servers)
{
	if (!servers)
		return;
	if (servers->client)
		servers->end(servers->client);
	free(servers->failure);
	free(servers);
}

const char *debuginfod_failure(const struct debuginfod *servers)
{
	return servers ? servers->failure : NULL;
}

static void give_up(struct debuginfod *servers, const char *cause, const char *remedy)
{
	servers->failure =
		xasprintf("debuginfod failed (%s) and was not asked again; %s", cause, remedy);
}

static void start_client(struct debuginfod *servers)
{
	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);

	if (!library) {
		give_up(servers, dlerror(),
			"it needs libdebuginfod1, and a cganalyze that plain 'make' has built");
		return;
	}

	__typeof__(debuginfod_begin) *begin = dlsym(library, "debuginfod_begin");

	servers->find_executable = dlsym(library, "debuginfod_find_executable");
	servers->find_debuginfo = dlsym(library, "debuginfod_find_debuginfo");
	servers->end = dlsym(library, "debuginfod_end");
	servers->client = begin();
	if (!servers->client)
		out_of_memory();
}

char *debuginfod_fetch(struct debuginfod *servers, enum debuginfod_file which,
		       const struct build_id *id)
{
	if (!servers)
		return NULL;
	if (!servers->client && !servers->failure)
		start_client(servers);
	if (servers->failure)
		return NULL;

	char *path = NULL;
	AUTO_CLOSE int fd = (which == DEBUGINFOD_EXECUTABLE ? servers->find_executable :
							      servers->find_debuginfo)(
		servers->client, id->bytes, id->size, &path);

	if (fd < 0 && fd != -ENOENT && fd != -EFBIG)
		give_up(servers, strerror(-fd), "check " DEBUGINFOD_URLS_ENV_VAR " and load again");
	return fd < 0 ? NULL : path;
}
