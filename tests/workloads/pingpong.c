/* Two processes in two cgroups pass a byte back and forth on one CPU, so that every context switch
 * is a cgroup switch. Prints the nanoseconds that one switch takes.
 * usage: pingpong CGROUP_DIR_A CGROUP_DIR_B ROUNDS */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void enter(const char *dir)
{
	char procs[4200];
	snprintf(procs, sizeof(procs), "%s/cgroup.procs", dir);
	FILE *file = fopen(procs, "w");
	if (!file || fputs("0", file) < 0 || fclose(file)) {
		perror(procs);
		exit(1);
	}
}

static double now_ns(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1e9 + t.tv_nsec;
}

int main(int argc, char **argv)
{
	int ping[2], pong[2];
	char byte = 0;
	cpu_set_t one;

	if (argc != 4)
		return fputs("usage: pingpong CGROUP_DIR_A CGROUP_DIR_B ROUNDS\n", stderr), 2;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one) || pipe(ping) || pipe(pong))
		return perror("pingpong"), 1;
	if (fork() == 0) {
		close(ping[1]);
		enter(argv[2]);
		while (read(ping[0], &byte, 1) == 1 && write(pong[1], &byte, 1) == 1)
			;
		return 0;
	}
	close(pong[1]);
	enter(argv[1]);
	long rounds = atol(argv[3]);
	double start = 0;
	for (long i = -1; i < rounds; i++) {
		if (write(ping[1], &byte, 1) != 1 || read(pong[0], &byte, 1) != 1)
			return perror("pingpong"), 1;
		if (i < 0)
			start = now_ns();
	}
	printf("%.0f\n", (now_ns() - start) / (2.0 * rounds));
	close(ping[1]);
	wait(NULL);
	return 0;
}
