#include "analyze/ingest/frames.h"

#include "base/numbering.h"

enum { MAX_INLINE_DEPTH = 64 };

/* A place as a stack leads through it. */
struct site {
	struct place place;
	enum frame_role role;
	uint32_t runtime_site;
};

struct frames {
	struct symbols *symbols;
	const struct runtime_code *runtimes;
	bool with_inlines;
	struct numbering numbers; /* of the sites */
	VECTOR(struct site) sites;
	VECTOR(const char *) names; /* by site, if frames_function_name() was asked. "" for none */
	/* Only with inlines. Without them, each site is one frame. */
	VECTOR(struct frame_run) runs; /* by site */
	VECTOR(struct source_frame) sources; /* by frame */
	VECTOR(uint32_t) site_numbers; /* by frame */
};

struct frames *frames_new(struct symbols *symbols, const struct runtime_code *runtimes,
			  bool with_inlines)
{
	struct frames *frames = NEW(struct frames);

	frames->symbols = symbols;
	frames->runtimes = runtimes;
	frames->with_inlines = with_inlines;
	return frames;
}

void frames_free(struct frames *frames)
{
	if (!frames)
		return;
	numbering_release(&frames->numbers);
	vector_release(&frames->sites);
	vector_release(&frames->names);
	vector_release(&frames->runs);
	vector_release(&frames->sources);
	vector_release(&frames->site_numbers);
	free(frames);
}

/* A call may be the last instruction of a function, so look at the call, not at what follows it. */
static struct place step_back(struct place place, bool is_return)
{
	place.offset -= is_return && place.offset;
	return place;
}

void frames_expect(const struct frames *frames, struct frame_query *query)
{
	/* A binary is aligned, which leaves room for the role. */
	const uint64_t site[] = { (uintptr_t)query->place.binary | query->role,
				  query->place.offset };

	query->key = digest_of(site, sizeof(site), query->runtime_site);
	numbering_prefetch(&frames->numbers, query->key);
}

static void add_inlines(struct frames *frames, const struct site *site)
{
	struct frame_run run = { frames->sources.len, 1 };
	struct source_frame sources[MAX_INLINE_DEPTH];

	sources[0] = (struct source_frame){ 0 };
	if (site->place.binary && !site->runtime_site)
		run.count = symbols_source(frames->symbols,
					   step_back(site->place, site->role != FRAME_EXACT),
					   sources, ARRAY_SIZE(sources));
	vector_append(&frames->sources, sources, run.count);
	for (uint32_t i = 0; i < run.count; i++)
		vector_add(&frames->site_numbers, frames->runs.len);
	vector_add(&frames->runs, run);
}

static struct frame_run run_of(const struct frames *frames, uint32_t site)
{
	return frames->with_inlines ? frames->runs.items[site] : (struct frame_run){ site, 1 };
}

static struct binary *runtime_binary(struct frames *frames, uint32_t runtime_site)
{
	struct binary_identity identity = {
		.kind = BINARY_RUNTIME,
		.path = runtime_code_site(frames->runtimes, runtime_site).dso,
	};

	return symbols_binary(frames->symbols, &identity);
}

struct frame_run frames_get(struct frames *frames, const struct frame_query *query)
{
	bool added;
	uint32_t number = numbering_get(&frames->numbers, query->key, &added);

	if (added) {
		struct site *site =
			vector_add(&frames->sites,
				   (struct site){ query->place, query->role, query->runtime_site });

		if (site->runtime_site)
			site->place.binary = runtime_binary(frames, site->runtime_site);
		if (frames->with_inlines)
			add_inlines(frames, site);
	}
	return run_of(frames, number);
}

/*
 * In the kernel, a return address stays as it is: an interrupt may come at a function's first byte,
 * whereas the padding after a last call still has the caller's name.
 */
static struct place place_in_function(const struct site *site)
{
	return step_back(site->place, site->role == FRAME_RETURN);
}

static const char *name_of_site(struct frames *frames, uint32_t number)
{
	const struct site *site = &frames->sites.items[number];
	const char *known = number < frames->names.len ? frames->names.items[number] : NULL;

	if (known && !symbols_may_have_changed(frames->symbols, site->place.binary))
		return *known ? known : NULL;
	return symbols_name(frames->symbols, place_in_function(site));
}

uint32_t frames_count(const struct frames *frames)
{
	return frames->with_inlines ? frames->sources.len : frames->sites.len;
}

static uint32_t site_of(const struct frames *frames, uint32_t frame)
{
	return frames->with_inlines ? frames->site_numbers.items[frame] : frame;
}

static struct frame_description describe_runtime_site(const struct frames *frames,
						      const struct site *site)
{
	struct runtime_site source = runtime_code_site(frames->runtimes, site->runtime_site);

	return (struct frame_description){
		.binary = site->place.binary,
		.name = source.name,
		.kind = source.kind,
		.has_offset = site->role == FRAME_EXACT,
		.offset = site->place.offset,
		.file = source.file,
		.line = source.line,
	};
}

struct binary *frames_binary(const struct frames *frames, uint32_t frame)
{
	return frames->sites.items[site_of(frames, frame)].place.binary;
}

const char *frames_function_name(struct frames *frames, uint32_t frame)
{
	uint32_t site = site_of(frames, frame);
	const char *name = name_of_site(frames, site);

	while (frames->names.len <= site)
		vector_add(&frames->names, NULL);
	frames->names.items[site] = name ?: "";
	return name;
}

struct frame_description frames_describe(struct frames *frames, uint32_t frame)
{
	static const struct source_frame no_source;
	const struct site *site = &frames->sites.items[site_of(frames, frame)];

	if (site->runtime_site)
		return describe_runtime_site(frames, site);

	struct frame_run run = run_of(frames, site_of(frames, frame));
	bool is_inlined = frame + 1 < run.first + run.count;
	bool has_source =
		frames->with_inlines && symbols_source_stands(frames->symbols, site->place.binary);
	const struct source_frame *source = has_source ? &frames->sources.items[frame] : &no_source;
	struct frame_description description = {
		.binary = site->place.binary,
		.name = site->role == FRAME_CUT ? "[truncated]" : source->function,
		.has_offset = site->role != FRAME_CUT,
		.offset = site->place.offset,
		.is_inlined = is_inlined,
		.file = source->file,
		.line = source->line,
	};

	if (is_inlined || !site->place.binary)
		return description;
	description.name = name_of_site(frames, site_of(frames, frame));
	description.has_start = !description.name &&
				symbols_function_start(frames->symbols, place_in_function(site),
						       &description.start);
	return description;
}

bool frames_may_have_changed(const struct frames *frames, uint32_t frame)
{
	struct binary *binary = frames_binary(frames, frame);

	return binary && symbols_may_have_changed(frames->symbols, binary);
}

bool frames_is_settled(const struct frames *frames, uint32_t frame)
{
	struct binary *binary = frames_binary(frames, frame);

	return !binary || symbols_is_settled(frames->symbols, binary);
}
