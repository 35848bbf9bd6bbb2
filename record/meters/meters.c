#include "record/meters/meters.h"

int meters_join(struct session *session, struct error *err)
{
	(void)session;
	(void)err;
	return 0;
}
