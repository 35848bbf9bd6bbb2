/* What stays the same in a workload's name from one deploy to the next. The caller frees it. */
#pragma once

/* Without what Kubernetes appended: shop/api-7d9c8b6f5-x2x4z gives shop/api, while db-0 stays. */
char *name_without_pod_suffix(const char *pod);

/* With a * for each hash or uuid: docker:f64551fcd6f0 gives docker:*. */
char *name_without_ids(const char *name);
