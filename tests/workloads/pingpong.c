/* Two processes in two cgroups pass a byte back and forth on one CPU, so that every context switch
 * is a cgroup switch. Prints the nanoseconds that one switch takes.
 * With BATCHES, it prints a line for each batch of ROUNDS, and adds a yardstick for the machine's
 * speed just then: the nanoseconds of the same two system calls without a switch.
 * usage: pingpong CGROUP_DIR_A CGROUP_DIR_B ROUNDS [BATCHES] */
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

static double time_rounds(int out, int in, long rounds)
{
	double start = now_ns();
	char byte = 0;

	for (long i = 0; i < rounds; i++) {
		if (write(out, &byte, 1) != 1 || read(in, &byte, 1) != 1) {
			perror("pingpong");
			exit(1);
		}
	}
	return (now_ns() - start) / rounds;
}

int main(int argc, char **argv)
{
	int ping[2], pong[2], self[2];
	char byte = 0;
	cpu_set_t one;

	if (argc != 4 && argc != 5)
		return fputs("usage: pingpong CGROUP_DIR_A CGROUP_DIR_B ROUNDS [BATCHES]\n",
			     stderr),
		       2;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one) || pipe(ping) || pipe(pong) || pipe(self))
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
	time_rounds(ping[1], pong[0], 1); /* until the other process is in its cgroup */
	if (argc == 4)
		printf("%.0f\n", time_rounds(ping[1], pong[0], rounds) / 2);
	for (long batches = argc == 5 ? atol(argv[4]) : 0; batches > 0; batches--) {
		double switch_ns = time_rounds(ping[1], pong[0], rounds) / 2;

		printf("%.0f %.1f\n", switch_ns, time_rounds(self[1], self[0], rounds));
	}
	close(ping[1]);
	wait(NULL);
	return 0;
}
