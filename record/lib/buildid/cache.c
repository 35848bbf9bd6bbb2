#include "buildid/cache.h"

#include <pwd.h>

#include "base/memory.h"

char *build_id_cache_root(void)
{
	const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	if (chosen && *chosen)
		return xstrdup(chosen);
	if (!home || !*home) { /* as in a system service */
		const struct passwd *user = getpwuid(geteuid());

		home = user ? user->pw_dir : ".";
	}
	return xasprintf("%s/.debug", home);
}

char *build_id_cache_path(const char *root, const struct build_id *id, const char *file)
{
	struct build_id_text text = build_id_text(id);

	return xasprintf("%s/.build-id/%.2s/%s%s%s", root, text.hex, text.hex + 2, file ? "/" : "",
			 file ? file : "");
}
