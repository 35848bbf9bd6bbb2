#include "record/collect/collector.h"

int collector_join(struct session *session, struct error *err)
{
	(void)session;
	(void)err;
	return 0;
}
