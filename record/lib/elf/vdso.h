/* The vdso of this process. All 64-bit processes of a kernel have the same one. */
#pragma once

#include <link.h>
#include <sys/auxv.h>

#define VDSO_PATH "[vdso]"

/* Its ELF image, or NULL. */
static inline const void *vdso_image(size_t *size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes an address as a number */
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	*size = header ? header->e_shoff + header->e_shnum * header->e_shentsize : 0;
	return header;
}
