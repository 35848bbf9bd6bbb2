#include "analyze/commands/top/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/memory.h"

enum { EXIT_NOT_RUN = 127 };

pid_t child_start(const char *program, const char *const *argv, struct child_streams streams,
		  struct error *err)
{
	pid_t parent = getpid(), pid = fork();

	if (pid)
		return pid < 0 ? fail_errno(err, "cannot start %s", argv[0]) : pid;
	/* In a session of its own, it gets none of the terminal's signals. */
	setsid();
	signal(SIGTERM, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	dup2(streams.input < 0 ? open("/dev/null", O_RDONLY | O_CLOEXEC) : streams.input,
	     STDIN_FILENO);
	dup2(streams.output, STDOUT_FILENO);
	dup2(streams.errors, STDERR_FILENO);
	if (getppid() == parent)
		execvp(program, (char *const *)argv);
	dprintf(STDERR_FILENO, "cannot run %s: %m\n", program);
	_exit(EXIT_NOT_RUN);
}

bool child_runs(pid_t *pid)
{
	if (*pid > 0 && waitpid(*pid, NULL, WNOHANG) != 0)
		*pid = 0;
	return *pid > 0;
}

void child_stop(pid_t *pid, int signal)
{
	if (*pid <= 0)
		return;
	kill(*pid, signal);
	while (waitpid(*pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	*pid = 0;
}
