#include <fcntl.h>

#include "base/clock.h"
#include "base/text.h"
#include "record/loop/recorder.h"
#include "record/options.h"

/* Else the recording could become standard error, and get our messages. Writing still fails. */
static void fill_closed_standard_fds(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	auto_close(&fd);
}

int main(int argc, char **argv)
{
	SCOPED(options_release) struct options options = { 0 };
	struct error err;

	fill_closed_standard_fds();
	text_init();
	clock_init();

	int status = options_parse(&options, argc, argv, &err);

	if (status == 0 && !options.done)
		status = record(&options, &err);
	return status < 0 ? error_report(&err) : status;
}
