# shellcheck shell=bash
# Bash completion for cganalyze.
#
# Words from a database are untrusted. They never reach `compgen -W`, which would expand them, and
# are quoted before they reach the command line.

# Offers those lines of standard input that start with the word being typed.
_cganalyze_offer() {
	local line
	while IFS= read -r line; do
		[[ $line ]] && printf -v line %q "$line"
		[[ $line && $line == "$word"* ]] && COMPREPLY+=("$line")
	done
}

_cganalyze_offer_words() {
	_cganalyze_offer < <(printf '%s\n' "$@")
}

# Leaves out the names that TSV would have to escape.
_cganalyze_offer_query() {
	_cganalyze_offer < <("$program" sql -d "$database" --format tsv "
		SELECT DISTINCT name FROM ($1)
		WHERE name NOT GLOB printf('*[%s-%s%s]*', char(1), char(31), char(127, 92))" \
		2>/dev/null </dev/null | tail -n +2)
}

# Fails if the option takes no value.
_cganalyze_value() {
	case $1 in
	-d | --database | -f | --file | -o | --output | --kallsyms) compopt -o default ;;
	--symfs) compopt -o dirnames ;;
	--live) _cganalyze_offer_words auto never always ;;
	--cgroup) _cganalyze_offer_query \
		'SELECT path AS name FROM cgroups UNION SELECT label FROM cgroups' ;;
	--event) _cganalyze_offer_query 'SELECT name FROM events UNION SELECT event FROM counters' ;;
	--recording) _cganalyze_offer_query 'SELECT recording_id AS name FROM recordings' ;;
	--by)
		case $command in
		diff) _cganalyze_offer_words cgroup symbol ;;
		*) _cganalyze_offer_words container pod namespace unit host ;;
		esac
		;;
	--format)
		case $command in
		export) _cganalyze_offer_words html folded pprof clickhouse ;;
		*) _cganalyze_offer_words table csv tsv json ;;
		esac
		;;
	--cgroup-glob | --from | --to | --limit | --param | --symbol) ;;
	*) return 1 ;;
	esac
	return 0
}

_cganalyze_options() {
	local filters=(--cgroup --cgroup-glob --event --recording --from --to --limit)

	_cganalyze_offer_words --help
	[[ $command == diff ]] || _cganalyze_offer_words --database
	case $command in
	load) _cganalyze_offer_words --append --force --strict --live --symfs --kallsyms --inline ;;
	report) _cganalyze_offer_words --list --show-sql --by --symbol --param --format "${filters[@]}" ;;
	sql) _cganalyze_offer_words --file --param --write --format ;;
	resolve) _cganalyze_offer_words --format ;;
	diff) _cganalyze_offer_words --by --format "${filters[@]}" ;;
	export) _cganalyze_offer_words --format --output --paths --samples "${filters[@]}" ;;
	esac
}

_cganalyze_argument() {
	case $command in
	load | diff) compopt -o default ;;
	drop) _cganalyze_value --recording ;;
	report)
		_cganalyze_offer < <("$program" report --list 2>/dev/null | cut -d ' ' -f 1)
		compopt -o default
		;;
	esac
}

_cganalyze() {
	local program=$1 command=${COMP_WORDS[1]} database=perf.db i
	local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}

	# Bash splits --option=value into three words.
	[[ $word == = ]] && word=
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
	for ((i = 2; i < ${#COMP_WORDS[@]} - 1; i++)); do
		[[ ${COMP_WORDS[i]} == -d || ${COMP_WORDS[i]} == --database ]] || continue
		database=${COMP_WORDS[i + 1]}
		[[ $database == = ]] && database=${COMP_WORDS[i + 2]-}
	done
	database=${database/#\~\//$HOME/}

	COMPREPLY=()
	if ((COMP_CWORD == 1)); then
		_cganalyze_offer_words load report sql resolve diff export drop --help --version
	elif _cganalyze_value "$previous"; then
		return
	elif [[ $word == -* ]]; then
		_cganalyze_options
	else
		_cganalyze_argument
	fi
}

complete -F _cganalyze cganalyze
