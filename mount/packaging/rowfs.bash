# shellcheck shell=bash
# Bash completion for rowfs. Every word comes from its --help, so none can be out of date.

# The first word of each entry under a heading of the help.
_rowfs_section() {
    sed -En "/^$1:\$/,/^\$/ s/^  ([a-z_]+=?).*/\\1/p"
}

# What an option takes, if its help ends in a list: "csv (the default), tsv or jsonl".
_rowfs_choices() {
    sed -En "s/ \\([^)]*\\)//g; s/^ +(-., )?$1 [A-Z]+ +(.*: )?(([a-z-]+, )+[a-z-]+ or [a-z-]+)\$/\\3/p" |
        sed 's/,//g; s/ or / /'
}

_rowfs() {
    local rowfs=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]}
    local help words='' before=''

    # Bash splits --format=csv into three words.
    [ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}

    if [ "$COMP_CWORD" -eq 1 ]; then
        words="--help --version $("$rowfs" --help 2>/dev/null | awk '/^  / { print $1 }')"
    else
        help=$("$rowfs" "$command" --help 2>/dev/null) || return
        if [[ $word == -* ]]; then
            words=$(sed -En 's/^ +(-., )?(--[a-z-]+).*/\2/p' <<<"$help")
        elif [[ $previous =~ ^(-o|--options)$ ]]; then
            before=${word%"${word##*,}"}
            words=$(_rowfs_section 'Mount options' <<<"$help")
        elif [ "$command" = key ]; then
            words=$(_rowfs_section Actions <<<"$help")
        elif [[ $previous =~ ^--[a-z-]+$ ]]; then
            words=$(_rowfs_choices "$previous" <<<"$help")
        fi
    fi

    mapfile -t COMPREPLY < <(compgen -P "$before" -W "$words" -- "${word#"$before"}")
    [ -z "$words" ] || compopt +o default
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}

complete -o default -F _rowfs rowfs
