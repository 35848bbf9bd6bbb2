# shellcheck shell=bash
# Bash completion for cgrec.
#
# The names of cgroups are untrusted. They never reach `compgen -W`, which would expand them, and
# are quoted before they reach the command line.

# Offers those arguments that start with the last item of the comma-separated list being typed.
_cgrec_offer() {
	local earlier=${word%"${word##*,}"} item
	for item; do
		printf -v item %s%q "$earlier" "$item"
		[[ $item == "$word"* ]] && COMPREPLY+=("$item")
	done
}

# One level at a time, in the hierarchy that holds perf_event.
_cgrec_offer_cgroups() {
	local mount typed folder
	mount=$(findmnt -nf -o TARGET -t cgroup -O perf_event || findmnt -nf -o TARGET -t cgroup2)
	# shellcheck disable=SC2162 # to undo the backslashes of an earlier completion
	IFS= read typed <<<"${word##*,}"
	for folder in "$mount/$typed"*/; do
		[[ $mount && -d $folder ]] && _cgrec_offer "${folder#"$mount/"}"
	done
	compopt -o nospace
}

# Fails if the option takes no value.
_cgrec_value() {
	case $1 in
	-o | --output) compopt -o default ;;
	--host-root) compopt -o dirnames ;;
	-G | --cgroup) _cgrec_offer_cgroups ;;
	--call-graph) _cgrec_offer fp dwarf none ;;
	-e | --event | --counters | --bpf-counter-events)
		_cgrec_offer cycles instructions ref-cycles cache-references cache-misses branches \
			branch-misses cpu-clock task-clock page-faults minor-faults major-faults \
			context-switches cpu-migrations
		;;
	-p | --pid)
		local pids=(/proc/[0-9]*)
		_cgrec_offer "${pids[@]#/proc/}"
		;;
	-C | --cpu | -F | --freq | -c | --count | -m | --mmap-pages | --duration | --interval) ;;
	--off-cpu-thresh | --keep-files-max | --rotate | --keep) ;;
	*) return 1 ;;
	esac
	return 0
}

_cgrec() {
	local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} i

	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		if declare -F _command_offset >/dev/null; then
			_command_offset $((i + 1))
		else
			compopt -o bashdefault -o default
		fi
		return
	done

	# Bash splits --option=value into three words.
	[[ $word == = ]] && word=
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
	_cgrec_value "$previous" ||
		_cgrec_offer --all-cpus --pid --cgroup --cpu --duration --event --freq --count \
			--call-graph --mmap-pages --counters --no-counters --bpf-counter-events \
			--interval --off-cpu --off-cpu-thresh --waits --host-root --no-keep-files \
			--keep-files-max --output --compression-level --rotate --keep --help --version
}

complete -F _cgrec cgrec
