#include "cgroup/part.h"

#include <limits.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

/*
 * A pattern fits whole directory names, at any depth unless it starts with a slash. [This] is
 * optional, and {this} is one of the fields below. The first that fits wins.
 */
static const struct pattern {
	const char *text;
	enum part_role role;
	const char *kind;
} patterns[] = {
	/* Kubernetes. The kubelet's cgroup root and the QoS class come before "-pod". */
	{ "pod{uid}", PART_POD, NULL },
	{ "{any}-pod{uid}.slice", PART_POD, NULL },
	{ "{any}-pod{uid}.slice:{any}:{id}", PART_CONTAINER, "containerd" },

	{ "docker/{id}", PART_CONTAINER, "docker" },
	{ "docker-{id}.scope", PART_CONTAINER, "docker" },
	{ "buildkit/{name}", PART_CONTAINER, "buildkit" },

	{ "cri-containerd-{id}.scope", PART_CONTAINER, "containerd" },
	{ "nerdctl-{id}.scope", PART_CONTAINER, "nerdctl" },
	/* Under any other namespace, a container's name looks like any directory. */
	{ "/default/{id}", PART_CONTAINER, "containerd" },
	{ "/default/{name}", PART_CONTAINER, "containerd" },

	/* crun puts the container itself one level down. */
	{ "crio-{id}[.scope][/container]", PART_CONTAINER, "crio" },
	{ "crio-conmon-{id}[.scope]", PART_MONITOR, "conmon" },

	{ "libpod-[payload-]{id}[.scope][/container]", PART_CONTAINER, "podman" },
	{ "libpod-conmon-{id}[.scope]", PART_MONITOR, "conmon" },
	{ "{any}-libpod_pod_{pod}.slice", PART_POD, NULL },
	{ "libpod_parent/{pod}", PART_POD, NULL },
	{ "{pod}/libpod-{id}", PART_CONTAINER, "podman" },

	{ "lxc.payload.{name}", PART_CONTAINER, "lxc" },
	{ "lxc[.payload]/{name}", PART_CONTAINER, "lxc" },
	{ "lxc-{name}-{n}.scope", PART_CONTAINER, "lxc" },
	{ "lxc.monitor.{name}", PART_MONITOR, "lxc-monitor" },
	{ "lxc.monitor/{name}", PART_MONITOR, "lxc-monitor" },

	/* libvirt, then whatever else registers with systemd-machined. */
	{ "machine-qemu\\x2d{n}\\x2d{name}.scope[/libvirt]", PART_CONTAINER, "qemu" },
	{ "machine-lxc\\x2d{n}\\x2d{name}.scope[/libvirt]", PART_CONTAINER, "lxc" },
	{ "qemu-{n}-{name}.libvirt-qemu", PART_CONTAINER, "qemu" },
	{ "lxc-{n}-{name}.libvirt-lxc", PART_CONTAINER, "lxc" },
	{ "machine-{name}.scope/supervisor", PART_MONITOR, "nspawn" },
	{ "machine-{name}.scope[/payload]", PART_CONTAINER, "machine" },
	{ "systemd-nspawn@{name}.service/supervisor", PART_MONITOR, "nspawn" },
	{ "systemd-nspawn@{name}.service[/payload]", PART_CONTAINER, "machine" },

	{ "nomad.slice[/share.slice][/reserve.slice]/{alloc}.{name}.scope", PART_CONTAINER,
	  "nomad" },
	{ "nomad[/share][/reserve]/{alloc}.{name}", PART_CONTAINER, "nomad" },

	{ "ecs/{task}", PART_POD, NULL },
	{ "ecstasks-{task}.slice", PART_POD, NULL },

	{ "slurm[_{any}]/uid_{n}/job_{job}", PART_CONTAINER, "slurm" },
	{ "[{any}_]slurmstepd.scope/job_{job}", PART_CONTAINER, "slurm" },
	{ "[{any}_]slurmstepd.scope/{sluid}", PART_CONTAINER, "slurm" },

	/* With the cgroupfs driver, under a pod or any parent that was configured. */
	{ "{id}", PART_CONTAINER, "container" },

	{ "{any}.slice", PART_SLICE, NULL },
	{ "{any}.service", PART_UNIT, NULL },
	{ "{any}.scope", PART_UNIT, NULL },
	{ "{any}.mount", PART_UNIT, NULL },
	{ "{any}.socket", PART_UNIT, NULL },
	{ "{any}.swap", PART_UNIT, NULL },
};

#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum capture { NOTHING, ID, NAME, POD };

static const struct field {
	const char *text;
	const char *alphabet; /* NULL: anything but a slash */
	size_t min_len, max_len;
	enum capture capture;
	const char *pod_kind;
} fields[] = {
	{ "{any}", NULL, 1, NAME_MAX, NOTHING, NULL },
	{ "{n}", DIGITS, 1, 20, NOTHING, NULL },
	{ "{id}", HEX, CONTAINER_ID_DIGITS, CONTAINER_ID_DIGITS, ID, NULL },
	{ "{name}", NULL, 1, NAME_MAX, NAME, NULL },
	{ "{job}", DIGITS, 1, 20, NAME, NULL },
	{ "{sluid}", "s" DIGITS UPPER, 14, 14, NAME, NULL },
	{ "{uid}", HEX "-_", 32, 36, POD, "pod" }, /* a static pod's has no separators */
	{ "{pod}", HEX, CONTAINER_ID_DIGITS, CONTAINER_ID_DIGITS, POD, "pod" },
	{ "{alloc}", HEX "-", 36, 36, POD, "nomad" },
	{ "{task}", HEX "-", 32, 36, POD, "ecs" },
};

static void capture(const struct field *field, struct span value, struct path_part *part)
{
	if (field->capture == ID)
		part->id = value;
	if (field->capture == NAME)
		part->name = value;
	if (field->capture != POD)
		return;
	part->pod_kind = field->pod_kind;
	for (size_t i = 0; i < value.len; i++)
		part->pod_uid[i] = value.start[i] == '_' ? '-' : value.start[i];
}

static const char *match(const char *pattern, const char *text, struct path_part *part);

/* Takes the longest value that lets the rest of the pattern fit. */
static const char *match_field(const char *pattern, const char *text, struct path_part *part)
{
	const struct field *field = fields;
	const char *rest;

	while (!(rest = text_after(pattern, field->text)))
		field++;

	size_t len = field->alphabet ? strspn(text, field->alphabet) : strcspn(text, "/");
	bool is_letter_next = !strchr("{[]", *rest);

	for (len = len < field->max_len ? len : field->max_len; len >= field->min_len; len--) {
		if (is_letter_next && text[len] != *rest)
			continue;

		const char *end = match(rest, text + len, part);

		if (end) {
			capture(field, (struct span){ text, len }, part);
			return end;
		}
	}
	return NULL;
}

/* Where the match ends, or NULL. Only a match changes `part`. */
static const char *match(const char *pattern, const char *text, struct path_part *part)
{
	for (; *pattern; pattern++) {
		if (*pattern == '{')
			return match_field(pattern, text, part);
		if (*pattern == '[')
			return match(pattern + 1, text, part) ?:
				       match(strchr(pattern, ']'), text, part);
		if (*pattern != ']' && *pattern != *text++)
			return NULL;
	}
	return *text == '/' || !*text ? text : NULL;
}

/* A pod or container is often a unit as well. */
static struct span last_unit(struct span text)
{
	struct span unit = { 0 };

	for (const char *name = text.start; name < text.start + text.len;) {
		size_t len = strcspn(name, "/");

		for (const struct pattern *p = patterns; p < patterns + ARRAY_SIZE(patterns); p++)
			if ((p->role == PART_SLICE || p->role == PART_UNIT) &&
			    match(p->text, name, &(struct path_part){ 0 }))
				unit = (struct span){ name, len };
		name += len + 1;
	}
	return unit;
}

bool path_next_part(const char *path, struct path_part *part)
{
	const char *previous_end = part->text.start ? part->text.start + part->text.len : path;
	const char *start = previous_end + strspn(previous_end, "/");

	if (!*start)
		return false;
	*part = (struct path_part){ .role = PART_PLAIN, .text = { start, strcspn(start, "/") } };
	for (const struct pattern *p = patterns; p < patterns + ARRAY_SIZE(patterns); p++) {
		const char *end =
			match(p->text + (*p->text == '/' && previous_end == path), start, part);

		if (end) {
			part->role = p->role;
			part->kind = p->kind;
			part->text.len = end - start;
			part->unit = last_unit(part->text);
			break;
		}
	}
	return true;
}
