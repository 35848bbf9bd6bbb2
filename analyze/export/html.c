/* The page: page/page.html, with each {{blank}} in it filled. */
#include "analyze/export/page_data.h"
#include "analyze/store/embedded.h"
#include "base/text.h"

#define PAGE_DIR "analyze/export/page/"

static void write_sources(FILE *out, const char *extension)
{
	for (const struct embedded_file *file = embedded_files; file->path; file++)
		if (text_after(file->path, PAGE_DIR) &&
		    text_equal(strrchr(file->path, '.'), extension))
			fputs(file->text, out);
}

int export_html(const struct export_request *request, struct error *err)
{
	const char *rest = embedded_text(PAGE_DIR "page.html");
	/* The page's policy runs only scripts that carry this; no recorded name can foresee it. */
	unsigned char secret[16];
	char nonce[2 * sizeof(secret) + 1];

	if (getentropy(secret, sizeof(secret)) < 0)
		return fail_errno(err, "cannot get random bytes");
	text_hex(nonce, secret, sizeof(secret));

	for (const char *blank; (blank = strstr(rest, "{{")); rest = strstr(blank, "}}") + 2) {
		fwrite(rest, 1, blank - rest, request->out);
		if (text_after(blank, "{{nonce}}"))
			fputs(nonce, request->out);
		else if (text_after(blank, "{{style}}"))
			write_sources(request->out, ".css");
		else if (text_after(blank, "{{script}}"))
			write_sources(request->out, ".js");
		else if (text_after(blank, "{{data}}") && page_data_write(request, err) < 0)
			return -1;
	}
	fputs(rest, request->out);
	return 0;
}
