#include "analyze/symbols/jit_advice.h"

#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"

static const struct {
	const char *files; /* an extended pattern for the name of a program or library */
	const char *name, *advice;
} runtimes[] = {
	{ "libjvm.so*", "Java",
	  "cgrec needs none on x86-64, and 'cganalyze report health' says what it could not read. "
	  "Otherwise, while the JVM still runs, run `jcmd PID Compiler.perfmap` as its user and in "
	  "its container (JDK 17 and later), and load again" },
	{ "libcoreclr.so*", ".NET", "start it with DOTNET_PerfMapEnabled=1 and record again" },
	{ "@(node|nodejs|libnode.so*)?( *)", "Node.js",
	  "start it with NODE_OPTIONS='--perf-basic-prof --interpreted-frames-native-stack' and "
	  "record again" },
	{ "deno?( *)", "Deno", "start it with --v8-flags=--perf-basic-prof and record again" },
	{ "beam.smp*", "Erlang", "start it with ERL_FLAGS='+JPperf map' and record again" },
	{ "@(mono|mono-sgen|libmonosgen*)", "Mono",
	  "start it with MONO_ENV_OPTIONS=--jitmap and record again" },
	{ "libjulia*", "Julia", "start it with ENABLE_JITPROFILING=1 and record again" },
	{ "@(ruby|ruby[0-9]*|libruby*)", "Ruby",
	  "start it with RUBYOPT=--yjit-perf (Ruby 3.3 and later) and record again" },
	{ "@(php|php[0-9-]*|libphp*)", "PHP",
	  "set opcache.jit_debug=16 in php.ini and record again" },
	{ "llvmjit.so*", "PostgreSQL", "set jit_profiling_support=on and record again" },
	{ "wasmtime?( *)", "Wasmtime", "start it with --profile=perfmap and record again" },
	{ "@(luajit*|libluajit*)", "LuaJIT",
	  "build LuaJIT with -DLUAJIT_USE_PERFTOOLS and record again" },
};

int jit_runtime_of(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (fnmatch(runtimes[i].files, basename(path), FNM_EXTMATCH) == 0)
			return i;
	return UNKNOWN_RUNTIME;
}

const char *jit_runtime_name(int runtime)
{
	return runtime == UNKNOWN_RUNTIME ? NULL : runtimes[runtime].name;
}

/* The map's name has the pid by which the process is known in its container. */
static char *with_pid(const char *advice, const char *map)
{
	const char *word = strstr(advice, "PID"), *pid = map ? strpbrk(map, "123456789") : NULL;

	if (!word || !pid)
		return xstrdup(advice);
	return xasprintf("%.*s%ld%s", (int)(word - advice), advice, strtol(pid, NULL, 10),
			 word + strlen("PID"));
}

char *jit_advice(int runtime, const char *map)
{
	if (runtime != UNKNOWN_RUNTIME) {
		AUTO_FREE char *advice = with_pid(runtimes[runtime].advice, map);

		return xasprintf("%s code without a map of its functions; %s",
				 runtimes[runtime].name, advice);
	}
	return xasprintf("code made at run time, without a map of its functions; have the process "
			 "write %s (%s), with lines of START SIZE NAME",
			 map ?: "/tmp/perf-PID.map",
			 map ? "as it sees that path" : "with /tmp and PID as it sees them");
}
