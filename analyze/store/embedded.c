#include "analyze/store/embedded.h"

#include "base/text.h"

const char *embedded_find(const struct embedded_file *files, const char *path)
{
	for (; files->path; files++)
		if (text_equal(files->path, path))
			return files->text;
	return NULL;
}
