/* Blocks one thread in each kind of wait, each in a function of its own, and ends after a while.
 * usage: sleepers MS */
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "steps.h"

static char bytes[1 << 20];

static void *run(void *sleeper)
{
	errx(1, "a wait ended with %ld", ((long (*)(void))sleeper)());
}

static pthread_t start(long (*sleeper)(void))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, sleeper))
		errx(1, "cannot start a thread");
	return thread;
}

static int pipe_end(int end)
{
	int ends[2];

	return pipe(ends) < 0 ? -1 : ends[end];
}

static int local_socket(void)
{
	int ends[2];

	return socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0 ? -1 : ends[0];
}

static int listener(struct sockaddr_in *address)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(*address);

	*address = (struct sockaddr_in){ AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	if (bind(fd, (struct sockaddr *)address, size) < 0 || listen(fd, 1) < 0 ||
	    getsockname(fd, (struct sockaddr *)address, &size) < 0)
		err(1, "cannot listen on loopback");
	return fd;
}

static long in_mutex(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&mutex);
	return pthread_mutex_lock(&mutex);
}

static long in_rwlock(void)
{
	static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;

	pthread_rwlock_rdlock(&lock);
	return pthread_rwlock_wrlock(&lock);
}

static long in_condition(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&mutex);
	return pthread_cond_wait(&condition, &mutex);
}

static long in_semaphore(void)
{
	static sem_t semaphore;

	sem_init(&semaphore, 0, 0);
	return sem_wait(&semaphore);
}

static long in_bare_futex(void)
{
	static int word;

	return syscall(SYS_futex, &word, FUTEX_WAIT, 0, NULL);
}

static long in_flock(void)
{
	flock(creat("flock", 0600), LOCK_EX);
	return flock(creat("flock", 0600), LOCK_EX);
}

static long in_record_lock(void)
{
	struct flock all = { .l_type = F_WRLCK };

	fcntl(creat("record", 0600), F_OFD_SETLKW, &all);
	return fcntl(creat("record", 0600), F_OFD_SETLKW, &all);
}

static int locked_pipe[2];

/* splice() keeps the pipe locked while it waits for the socket. */
static long lock_pipe(void)
{
	return splice(local_socket(), NULL, locked_pipe[1], NULL, 1, 0);
}

static long in_kernel_lock(void)
{
	int size;

	if (pipe(locked_pipe) < 0)
		return -1;
	start(lock_pipe);
	while (!ioctl(locked_pipe[0], FIONREAD, &size))
		usleep(1000);
	return size;
}

static long in_pipe_read(void)
{
	return read(pipe_end(0), bytes, 1);
}

static long in_pipe_write(void)
{
	return write(pipe_end(1), bytes, sizeof(bytes));
}

static long in_local_read(void)
{
	return read(local_socket(), bytes, 1);
}

static long in_local_write(void)
{
	return write(local_socket(), bytes, sizeof(bytes));
}

static long in_accept(void)
{
	struct sockaddr_in address;

	return accept(listener(&address), NULL, NULL);
}

static long in_tcp_read(void)
{
	struct sockaddr_in address;
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	listener(&address);
	return connect(fd, (struct sockaddr *)&address, sizeof(address)) ?: read(fd, bytes, 1);
}

static long in_epoll(void)
{
	struct epoll_event event;

	return epoll_wait(epoll_create1(0), &event, 1, -1);
}

static long in_poll(void)
{
	return poll(&(struct pollfd){ pipe_end(0), .events = POLLIN }, 1, -1);
}

static long in_select(void)
{
	return select(0, NULL, NULL, NULL, NULL);
}

static long in_eventfd(void)
{
	return read(eventfd(0, 0), bytes, 8);
}

static long in_sigwait(void)
{
	sigset_t none;

	sigemptyset(&none);
	return sigwaitinfo(&none, NULL);
}

static long in_sleep(void)
{
	return sleep(1000);
}

static long in_timerfd(void)
{
	return read(timerfd_create(CLOCK_MONOTONIC, 0), bytes, 8);
}

static long in_join(void)
{
	return pthread_join(start(in_sleep), NULL);
}

static __attribute__((noinline)) void in_stop(void)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	raise(SIGSTOP);
	_exit(1);
}

static long in_waitpid(void)
{
	pid_t child = fork();

	if (child == 0)
		in_stop();
	return waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
	long (*const sleepers[])(void) = {
		in_waitpid,    in_mutex,       in_rwlock,      in_condition, in_semaphore,
		in_bare_futex, in_flock,       in_record_lock, in_pipe_read, in_pipe_write,
		in_local_read, in_local_write, in_accept,      in_tcp_read,  in_epoll,
		in_poll,       in_select,      in_eventfd,     in_sigwait,   in_timerfd,
		in_join,       in_kernel_lock,
	};

	if (argc != 2)
		errx(2, "usage: sleepers MS");
	for (size_t i = 0; i < sizeof(sleepers) / sizeof(*sleepers); i++)
		start(sleepers[i]);
	usleep(atol(argv[1]) * 1000);
	return 0;
}
