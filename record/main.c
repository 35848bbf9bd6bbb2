#include "base/text.h"
#include "record/recorder.h"

int main(int argc, char **argv)
{
	SCOPED(options_release) struct options options = { 0 };
	struct error err;

	text_init();

	int status = options_parse(&options, argc, argv, &err);

	if (status == 0 && !options.done)
		status = record(&options, &err);
	return status < 0 ? error_report(&err) : status;
}
