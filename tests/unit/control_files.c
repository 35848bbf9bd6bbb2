/* Control files as kernels write them that no guest runs. */
#include "record/meters/control_files.h"

#include <fcntl.h>
#include <setjmp.h>

#include <cmocka.h>

static void devices_without_figures_may_share_a_line(void **state)
{
	char folder[] = "/tmp/cgrec-test-XXXXXX";
	struct control_mounts mounts = { .fds = { -1, -1, -1, -1 } };
	struct figures figures = { 0 };
	int folder_fd = mounts.fds[CONTROLLER_IO] = open(mkdtemp(folder), O_RDONLY | O_CLOEXEC);
	int fd = openat(folder_fd, "io.stat", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	(void)state;
	assert_true(dprintf(fd, "7:7 7:6 8:16 rbytes=1 wbytes=2 rios=3 wios=4\n"
				"7:5 \n"
				"8:0 rbytes=5 wbytes=6 rios=7 wios=8\n") > 0);
	close(fd);
	control_files_read_totals(&mounts, "/", &figures);
	unlinkat(folder_fd, "io.stat", 0);
	rmdir(folder);
	control_mounts_close(&mounts);

	assert_int_equal(figures.devices.len, 2);
	for (size_t i = 0; i < figures.devices.len; i++) {
		assert_int_equal(figures.devices.items[i].major, 8);
		assert_int_equal(figures.devices.items[i].minor, i ? 0 : 16);
		assert_int_equal(figures.devices.items[i].values[0], i ? 5 : 1);
	}
	vector_release(&figures.devices);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(devices_without_figures_may_share_a_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
