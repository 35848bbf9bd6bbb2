#include "base/thread.h"

#include <signal.h>

bool thread_start(pthread_t *thread, const char *name, void *(*work)(void *), void *argument)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	bool runs = pthread_create(thread, NULL, work, argument) == 0;

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (runs)
		pthread_setname_np(*thread, name);
	return runs;
}
