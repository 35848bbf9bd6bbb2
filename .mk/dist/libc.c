/*
 * Linked into the self-contained programs only. It replaces the functions of glibc that would load
 * the host's shared libraries, which a static program built on another glibc does not survive.
 */
#include <dlfcn.h>
#include <pwd.h>
#include <stdio.h>

/* glibc's own is always linked, so this one is reached through --wrap. */
void *refuse_dlopen(const char *file, int mode) __asm__("__wrap_dlopen");

void *refuse_dlopen(const char *file, int mode)
{
	(void)file, (void)mode;
	return NULL;
}

char *dlerror(void)
{
	return "the self-contained build cannot load a library";
}

/* From /etc/passwd alone. */
struct passwd *getpwuid(uid_t uid)
{
	FILE *users = fopen("/etc/passwd", "re");
	struct passwd *user;

	if (!users)
		return NULL;
	do
		user = fgetpwent(users);
	while (user && user->pw_uid != uid);
	fclose(users);
	return user;
}

/* libedit uses the rest to complete ~USER in a path, which our prompt never does. */

/* NOLINTBEGIN(readability-*): the parameters are glibc's. */
int getpwuid_r(uid_t uid, struct passwd *user, char *buffer, size_t size, struct passwd **found)
{
	(void)uid, (void)user, (void)buffer, (void)size;
	*found = NULL;
	return 0;
}

int getpwnam_r(const char *name, struct passwd *user, char *buffer, size_t size,
	       struct passwd **found)
{
	(void)name, (void)user, (void)buffer, (void)size;
	*found = NULL;
	return 0;
}
/* NOLINTEND(readability-*) */

struct passwd *getpwent(void)
{
	return NULL;
}

void setpwent(void)
{
}

void endpwent(void)
{
}
