/* The JSON that the page is drawn from. page/data.js describes its members. */
#pragma once

#include "analyze/export/format.h"

/* Has no '<' in it, so it can stand inside a script element. */
int page_data_write(const struct export_request *request, struct error *err);
