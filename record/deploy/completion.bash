# shellcheck shell=bash
# Bash completion for cgrec and cganalyze. Options and their values come from --help.
#
# The names of cgroups and events are untrusted. They never reach `compgen -W`, which would expand
# them, and are quoted before they reach the command line.

# Offers those lines of standard input that start with the word being typed. In a comma-separated
# list, that is its last item.
_cgrec_offer() {
	local line
	while IFS= read -r line; do
		[[ $line ]] || continue
		printf -v line %s%q "$earlier" "$line"
		[[ $line == "$word"* ]] && COMPREPLY+=("$line")
	done
}

# One level at a time, in the hierarchy that holds perf_event.
_cgrec_live_cgroups() {
	local mount typed folder
	mount=$(findmnt -nf -o TARGET -t cgroup -O perf_event || findmnt -nf -o TARGET -t cgroup2)
	# shellcheck disable=SC2162 # to undo the backslashes of an earlier completion
	IFS= read typed <<<"${word##*,}"
	for folder in "$mount/$typed"*/; do
		[[ $mount && -d $folder ]] && printf '%s\n' "${folder#"$mount/"}"
	done
}

# Leaves out the names that TSV would have to escape.
_cgrec_query() {
	"$program" sql "${database[@]}" --format tsv "
		SELECT DISTINCT name FROM ($1)
		WHERE name NOT GLOB printf('*[%s-%s%s]*', char(1), char(31), char(127, 92))" \
		2>/dev/null </dev/null | tail -n +2
}

# Prints the candidates for a value that --help calls $1.
_cgrec_candidates() {
	case $1 in
	CGROUP,...) _cgrec_live_cgroups ;;
	CGROUP) _cgrec_query 'SELECT path AS name FROM cgroups UNION SELECT label FROM cgroups' ;;
	EVENT,...)
		printf '%s\n' cycles instructions ref-cycles cache-references cache-misses branches \
			branch-misses cpu-clock task-clock page-faults minor-faults major-faults \
			context-switches cpu-migrations
		;;
	EVENT) _cgrec_query 'SELECT name FROM events UNION SELECT event FROM counters' ;;
	RECORDING) _cgrec_query 'SELECT recording_id AS name FROM recordings' ;;
	PID,...) (cd /proc && printf '%s\n' [0-9]*) ;;
	*'|'*) tr '|' '\n' <<<"$1" | grep -o '^[a-z][a-z-]*' ;;
	esac
}

_cgrec_value() {
	[[ $1 == *,... ]] && earlier=${word%"${word##*,}"}
	case $1 in
	FILE | DB) compopt -o default ;;
	DIR) compopt -o dirnames ;;
	CGROUP,...) compopt -o nospace ;;
	esac
	_cgrec_offer < <(_cgrec_candidates "$1")
}

_cgrec_operand() {
	case $command in
	drop) _cgrec_value RECORDING ;;
	report) _cgrec_offer < <("$program" report --list 2>/dev/null | cut -d ' ' -f 1) ;;&
	load | follow | diff | report) compopt -o default ;;
	esac
}

_cgrec() {
	local program=$1 command='' earlier='' database=() heads value i
	local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}

	COMPREPLY=()
	# Bash splits --option=value into three words.
	[[ $word == = ]] && word=
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		-d | --database)
			value=${COMP_WORDS[i + 1]}
			[[ $value == = ]] && value=${COMP_WORDS[i + 2]-}
			database=(-d "${value/#\~\//$HOME/}")
			;;
		--)
			if declare -F _command_offset >/dev/null; then
				_command_offset $((i + 1))
			else
				compopt -o bashdefault -o default
			fi
			return
			;;
		esac
	done

	if [[ $program == *cganalyze ]]; then
		if ((COMP_CWORD == 1)); then
			_cgrec_offer < <(printf '%s\n' --help --version
				"$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\).*/\1/p')
			return
		fi
		command=${COMP_WORDS[1]}
	fi

	# One line for each option, such as "-o, --output FILE".
	heads=$("$program" ${command:+"$command"} --help 2>/dev/null | sed -n 's/^  -/-/; T; s/  .*//; p')
	value=$(previous=$previous awk '$NF !~ /^-/ && ENVIRON["previous"] ~ /^-/ &&
		($1 == ENVIRON["previous"] "," || $(NF - 1) == ENVIRON["previous"]) { print $NF }' <<<"$heads")
	if [[ $value ]]; then
		_cgrec_value "$value"
	elif [[ $word == -* || ! $command ]]; then
		_cgrec_offer < <(grep -o -e '--[a-z-]*' <<<"$heads")
	else
		_cgrec_operand
	fi
}

complete -F _cgrec cgrec cganalyze
