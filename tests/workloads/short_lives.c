/* Makes COUNT cgroups under PARENT, two at a time. In each, a process spins for MS; then the
 * cgroup's name and the nanoseconds that the kernel billed it are printed, and it is removed.
 * usage: short_lives PARENT COUNT MS */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "steps.h"

enum { LANES = 2 };

static unsigned long long read_number(const char *dir, const char *name, const char *format)
{
	unsigned long long number = 0;
	char path[4200];

	snprintf(path, sizeof(path), "%s/%s", dir, name);

	FILE *file = fopen(path, "r");

	if (file && (fscanf(file, format, &number) != 1 || fclose(file)))
		errx(1, "cannot read %s", path);
	return number;
}

static void wait_for_children(void)
{
	for (int status; wait(&status) > 0;)
		if (status)
			exit(1);
}

static void live(const char *parent, int index, long ms)
{
	char dir[4096];

	snprintf(dir, sizeof(dir), "%s/job-%d", parent, index);
	if (mkdir(dir, 0755) < 0)
		err(1, "%s", dir);
	if (fork() == 0) {
		/* The kernel bills the new cgroup for the time since it last looked; now it looks.
		 */
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){ 0 });
		enter_cgroup(dir);
		spin(ms);
		_exit(0);
	}
	wait_for_children();
	dprintf(STDOUT_FILENO, "job-%d %llu\n", index,
		read_number(dir, "cpuacct.usage", "%llu") ?:
			read_number(dir, "cpu.stat", "usage_usec %llu") * 1000);
	if (rmdir(dir) < 0)
		err(1, "%s", dir);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: short_lives PARENT COUNT MS");
	for (int lane = 0; lane < LANES; lane++) {
		if (fork() == 0) {
			for (int i = lane; i < atoi(argv[2]); i += LANES)
				live(argv[1], i, atol(argv[3]));
			return 0;
		}
	}
	wait_for_children();
	return 0;
}
