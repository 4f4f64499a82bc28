# shellcheck shell=bash
# Bash completion for perfmonctl. Verbs, flags and formats are read from its --help.

_perfmonctl_offer() {
	local word

	while IFS= read -r word; do
		[[ $word != "$cur"* ]] || COMPREPLY+=("$word")
	done
}

# usage: _perfmonctl_rows verbs|formats
_perfmonctl_rows() {
	"$program" --help 2>/dev/null | awk -v wanted="$1" '
		/^[^ ]/ { section = /^Formats/ ? "formats" : /^(Usage|Examples)/ ? "" : "verbs" }
		section == wanted && /^  [a-z]/ { print $1 }'
}

# Print each flag of the verb on a line, followed by the names of its values.
_perfmonctl_flags() {
	if [[ -z $verb ]]; then
		printf '%s\n' '--socket PATH' '-H HOST' '--host HOST' --help --version
		return
	fi
	"$program" "$verb" --help 2>/dev/null | awk '
		/^[^ ]/ { in_options = /^Options/ }
		in_options && /^ +-/ {
			sub(/^ +/, ""); sub(/  .*/, ""); sub(/\[=.*/, "")
			letter = sub(/, /, " ") ? $1 : ""
			if (letter) { sub(/^[^ ]+ /, ""); print letter substr($0, length($1) + 1) }
			print
		}'
}

# usage: _perfmonctl_ask VERB. The first column of a listing.
_perfmonctl_ask() {
	"$program" "$1" 2>/dev/null </dev/null | awk 'NR > 1 && NF { print $1 }'
}

# usage: _perfmonctl_value NAME, as --help calls the value.
_perfmonctl_value() {
	case $1 in
	FORMAT) _perfmonctl_offer < <(_perfmonctl_rows formats) ;;
	NAMES | METRIC)
		_perfmonctl_offer < <(_perfmonctl_ask events | awk -v done="${cur%"${cur##*,}"}" '{ print done $0 }')
		;;
	PID) _pids ;;
	*HOST) _known_hosts_real -a -- "$cur" ;;
	DIR) _filedir -d ;;
	FILE | PATH) _filedir ;;
	[a-z]*,*) _perfmonctl_offer < <(tr , '\n' <<<"$1") ;;
	esac
}

_perfmonctl_operand() {
	case $verb in
	'' | help) _perfmonctl_offer < <(_perfmonctl_rows verbs) ;;
	watch | pause | resume | stop) _perfmonctl_offer < <(_perfmonctl_ask sessions) ;;
	delete) _perfmonctl_offer < <(_perfmonctl_ask list) ;;
	show | compare)
		_filedir
		_perfmonctl_offer < <(echo last && _perfmonctl_ask list)
		;;
	*) _filedir ;;
	esac
}

_perfmonctl() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword program=$1 verb='' flags i values=()

	_init_completion -n := || return
	__expand_tilde_by_ref program
	flags=$(_perfmonctl_flags)
	for ((i = 1; i <= cword; i++)); do
		if ((${#values[@]})); then
			((i < cword)) || _perfmonctl_value "${values[0]}"
			values=("${values[@]:1}")
		elif [[ $verb == @(run|retlat) && (${words[i - 1]} == -- || ${words[i]} != -*) ]]; then
			_perfmonctl_command "$i"
			return
		elif ((i == cword)) && [[ $cur == -* ]]; then
			_perfmonctl_offer < <(cut -d' ' -f1 <<<"$flags")
		elif ((i == cword)); then
			_perfmonctl_operand
		elif [[ ${words[i]} == -* ]]; then
			read -ra values < <(awk -v flag="${words[i]}" '$1 == flag { $1 = ""; print }' <<<"$flags")
		elif [[ -z $verb ]]; then
			verb=${words[i]}
			flags=$(_perfmonctl_flags)
		fi
	done
	__ltrim_colon_completions "$cur"
}

# Hand over to the completion of the command that starts at words[$1]. COMP_WORDS is also split at
# = and :, so the command may lie further on there.
_perfmonctl_command() {
	local offset=$1

	while ((offset < COMP_CWORD)) && [[ ${COMP_WORDS[offset]} != "${words[$1]}" ]]; do
		((offset++))
	done
	_command_offset "$offset"
}

complete -F _perfmonctl perfmonctl
