/* A busy container host in miniature: TENANTS processes, each in a cgroup of its own under PARENT,
 * walk a skewed random call graph of 512 functions for SECONDS.
 * usage: tenants PARENT TENANTS SECONDS [THREADS]    (build with -O1 -fno-omit-frame-pointer)
 * With THREADS, each has so many threads, which sleep for about a second between short walks. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { FUNCTIONS = 512 };
typedef void step(int depth);
static step *const table[FUNCTIONS];
static uint64_t state;
static volatile uint64_t sink;

static inline __attribute__((always_inline)) void body(unsigned self, int depth)
{
	state = state * 6364136223846793005u + 1442695040888963407u;
	unsigned roll = state >> 56;
	unsigned edge = roll < 240 ? 1 : roll < 252 ? 2 : 3;
	if (depth > 0)
		table[(self * 5 + edge * 97) % FUNCTIONS](depth - 1);
	else if (roll == 0)
		sink += getppid();
	for (int i = 0; i < (depth ? 4 : 200); i++)
		sink += i;
}

#define DEFINE(n)                                                 \
	static __attribute__((noinline)) void work_##n(int depth) \
	{                                                         \
		body(0##n, depth);                                \
	}
#define NAME(n) work_##n,
#define X8(m, p) m(p##0) m(p##1) m(p##2) m(p##3) m(p##4) m(p##5) m(p##6) m(p##7)
#define X64(m, p)   \
	X8(m, p##0) \
	X8(m, p##1) X8(m, p##2) X8(m, p##3) X8(m, p##4) X8(m, p##5) X8(m, p##6) X8(m, p##7)
#define X512(m) X64(m, 0) X64(m, 1) X64(m, 2) X64(m, 3) X64(m, 4) X64(m, 5) X64(m, 6) X64(m, 7)
X512(DEFINE)
static step *const table[FUNCTIONS] = { X512(NAME) };

static void *serve(void *tenant)
{
	for (;;) {
		usleep(500000 + random() % 1000000);
		for (int i = 0; i < 20; i++)
			table[*(int *)tenant % 16](8 + i % 4 * 5);
	}
	return NULL;
}

static void run_tenant(const char *dir, int tenant, time_t end, int threads)
{
	char procs[4200];
	snprintf(procs, sizeof(procs), "%s/cgroup.procs", dir);
	FILE *file = fopen(procs, "w");
	if (!file || fputs("0", file) < 0 || fclose(file)) {
		perror(procs);
		exit(1);
	}
	srandom(tenant);
	for (int i = 0; i < threads; i++)
		if (pthread_create(&(pthread_t){ 0 }, NULL, serve, &tenant))
			exit(1);
	while (threads && time(NULL) < end)
		sleep(1);
	for (state = tenant; time(NULL) < end;)
		for (int i = 0; i < 1000; i++)
			table[tenant % 16](8 + i % 4 * 5);
	exit(0);
}

int main(int argc, char **argv)
{
	if (argc != 4 && argc != 5)
		return fputs("usage: tenants PARENT TENANTS SECONDS [THREADS]\n", stderr), 2;
	int tenants = atoi(argv[2]), status, failed = 0;
	time_t end = time(NULL) + atoi(argv[3]);
	char dir[4096];
	if (mkdir(argv[1], 0755))
		return perror(argv[1]), 1;
	for (int i = 0; i < tenants; i++) {
		snprintf(dir, sizeof(dir), "%s/tenant-%d.scope", argv[1], i);
		mkdir(dir, 0755);
		if (fork() == 0)
			run_tenant(dir, i, end, argc == 5 ? atoi(argv[4]) : 0);
	}
	while (wait(&status) > 0)
		failed |= status != 0;
	for (int i = 0; i < tenants; i++) {
		snprintf(dir, sizeof(dir), "%s/tenant-%d.scope", argv[1], i);
		rmdir(dir);
	}
	return rmdir(argv[1]) || failed;
}
