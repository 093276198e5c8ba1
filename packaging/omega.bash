# Completion for omega(1). Commands and options come from its --help.
# shellcheck shell=bash

_omega() {
    local program=${COMP_WORDS[0]/#\~/$HOME} typed=${COMP_WORDS[COMP_CWORD]}
    local before=${COMP_WORDS[*]:1:COMP_CWORD-1} name command='' offers=()

    while read -r name; do
        if [[ "$before " == "$name "* ]]; then
            command=$name
        elif [[ -z $before ]]; then
            offers+=("${name%% *}")
        elif [[ $name == "$before "* ]]; then
            offers+=("${name#* }")
        fi
    done < <("$program" --help | sed -nE 's/^  ([a-z-]+( [a-z-]+)?) +[A-Z].*/\1/p')

    if [[ -z $before ]]; then
        offers+=(--help --version)
    elif [[ -n $command && $typed == -* ]]; then
        # shellcheck disable=SC2086  # A command may be two words.
        mapfile -t offers < <("$program" $command --help | sed -nE 's/^  (-.,|   ) (--[a-z-]+).*/\2/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "${offers[*]}" -- "$typed")
}

complete -o default -F _omega omega
