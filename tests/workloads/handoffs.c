/* Sleeps whose callers and wakers are known.
 * usage: handoffs callers ROUNDS SHORT_US LONG_US
 *            Two functions sleep through libc at the same depth. Prints the nanoseconds of each.
 *        handoffs arrays ROUNDS US
 *            Sleeps by turns in two stacks of one depth, whose frames differ in size.
 *        handoffs buffer ROUNDS US
 *            Sleeps below a large buffer whose pages were never touched.
 *        handoffs pipe|unix|tcp READER_CGROUP_DIR WRITER_CGROUP_DIR ROUNDS MS
 *            A process sends a byte to another after each pause of MS. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "steps.h"

/* Without frame pointers, as distributions build. */
#pragma GCC optimize("omit-frame-pointer")
#define OWN_FRAME __attribute__((noinline))

static OWN_FRAME uint64_t short_sleeper(long us)
{
	uint64_t start_ns = now_ns();

	usleep(us);
	return now_ns() - start_ns;
}

static OWN_FRAME uint64_t long_sleeper(long us)
{
	uint64_t start_ns = now_ns();

	usleep(us + 1); /* unlike its twin, so that the compiler keeps both */
	return now_ns() - start_ns;
}

static void call_by_turns(long rounds, long short_us, long long_us)
{
	unsigned long long short_ns = 0, long_ns = 0;

	while (rounds--) {
		short_ns += short_sleeper(short_us);
		long_ns += long_sleeper(long_us);
	}
	printf("%llu %llu\n", short_ns, long_ns);
}

static OWN_FRAME void sleep_below_array(uintptr_t floor, long us)
{
	char here, unused[(uintptr_t)&here - floor];

	__asm__ volatile("" : : "r"(unused));
	usleep(us);
}

static OWN_FRAME void go_deeper(uintptr_t floor, long us)
{
	char padding[512];

	__asm__ volatile("" : : "r"(padding));
	sleep_below_array(floor, us);
	__asm__ volatile("");
}

static void vary_frames(long rounds, long us)
{
	uintptr_t floor = (uintptr_t)__builtin_frame_address(0) - 2048;
	void (*volatile ways[])(uintptr_t, long) = { go_deeper, sleep_below_array };

	for (long i = 0; i < 2 * rounds; i++)
		ways[i % 2](floor, us);
}

static OWN_FRAME void sleep_below_buffer(long rounds, long us)
{
	char untouched[48 << 10];

	__asm__ volatile("" : : "r"(untouched));
	while (rounds--)
		usleep(us);
	__asm__ volatile("");
}

static int connect_over_loopback(int ends[2])
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;

	ends[1] = socket(AF_INET, SOCK_STREAM, 0);
	if (listener < 0 || ends[1] < 0 || bind(listener, (void *)&address, size) < 0 ||
	    listen(listener, 1) < 0 || getsockname(listener, (void *)&address, &size) < 0 ||
	    connect(ends[1], (void *)&address, size) < 0 ||
	    setsockopt(ends[1], IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) < 0)
		return -1;
	return ends[0] = accept(listener, NULL, NULL);
}

static int open_channel(const char *kind, int ends[2])
{
	if (!strcmp(kind, "pipe"))
		return pipe(ends);
	if (!strcmp(kind, "unix"))
		return socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	return connect_over_loopback(ends);
}

static OWN_FRAME void await_request(int fd)
{
	char byte;

	if (read(fd, &byte, 1) != 1)
		err(1, "read");
}

static OWN_FRAME void send_request(int fd)
{
	if (write(fd, "", 1) != 1)
		err(1, "write");
}

static void hand_over(const char *kind, const char *reader, const char *writer, long rounds,
		      long ms)
{
	int ends[2];

	if (open_channel(kind, ends) < 0)
		err(1, "%s", kind);

	pid_t child = fork();

	enter_cgroup(child ? reader : writer);
	while (rounds--) {
		if (child) {
			await_request(ends[0]);
		} else {
			short_sleeper(1000 * ms);
			send_request(ends[1]);
		}
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	if (argc == 5 && !strcmp(argv[1], "callers"))
		call_by_turns(atol(argv[2]), atol(argv[3]), atol(argv[4]));
	else if (argc == 4 && !strcmp(argv[1], "arrays"))
		vary_frames(atol(argv[2]), atol(argv[3]));
	else if (argc == 4 && !strcmp(argv[1], "buffer"))
		sleep_below_buffer(atol(argv[2]), atol(argv[3]));
	else if (argc == 6)
		hand_over(argv[1], argv[2], argv[3], atol(argv[4]), atol(argv[5]));
	else
		errx(2, "see the usage at the top of handoffs.c");
	return 0;
}
