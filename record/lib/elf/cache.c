#include "elf/cache.h"

#include <inttypes.h>
#include <pwd.h>

#include "base/memory.h"
#include "base/text.h"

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

char *kept_entry(const struct build_id *id, uint64_t fingerprint)
{
	return xasprintf(KEPT_FOLDER "/%016" PRIx64 "/%s", fingerprint, build_id_text(id).hex);
}

bool is_packaged_path(const char *path)
{
	static const char *const folders[] = { "/usr/bin/",   "/usr/sbin/",    "/usr/lib/",
					       "/usr/lib64/", "/usr/libexec/", "/bin/",
					       "/sbin/",      "/lib/",	       "/lib64/" };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (text_after(path, folders[i]))
			return true;
	return false;
}
