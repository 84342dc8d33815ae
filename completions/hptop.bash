# bash completion for hptop(1). It needs the bash-completion package.
# shellcheck shell=bash

# _hptop_table COMMAND: sets the caller's kinds, argument and runs_command.
_hptop_table() {
    case $1 in
    # HPTOP tables
    *) return 1 ;;
    esac
}

# _hptop_list FIELD ARGUMENT...: the first or second field of what `hptop list` prints.
_hptop_list() {
    local program=${words[0]/#\~\//$HOME/} skip=
    [[ $1 == 1 ]] || skip='s/^[^,]*,//;'
    "$program" list "${@:2}" --format csv 2>/dev/null |
        sed -E "1d; $skip"'s/^"(([^"]|"")*)".*|^([^,]*).*/\1\3/; s/""/"/g'
}

# _hptop_names KIND [WORD...]: one candidate on each line.
_hptop_names() {
    case $1 in
    word) printf '%s\n' "${@:2}" ;;
    column) _hptop_list 2 columns -v "$view" ;;
    event) _hptop_list 1 events ;;
    container) _hptop_list 1 containers ;;
    cgroup)
        _hptop_list 1 containers
        [[ $cur != /* ]] || compgen -d -- "/sys/fs/cgroup$cur" | sed 's|^/sys/fs/cgroup||'
        ;;
    user) compgen -u ;;
    pid) ps -e -o pid= | tr -d ' ' ;;
    comm) ps -e -o comm= ;;
    esac
}

# _hptop_values [list] KIND [WORD...]
_hptop_values() {
    local before='' name
    case $1 in
    file) _filedir; return ;;
    folder) _filedir -d; return ;;
    list)
        shift
        [[ $cur != *,* ]] || before=${cur%,*},
        compopt -o nospace
        ;;
    esac
    [[ $1 != column || -n $before || $cur != [+-]* ]] || before=${cur:0:1}
    # Not compgen -W, which would run what the name of a container or task tells it to.
    while IFS= read -r name; do
        printf -v name %q "$name"
        [[ $before$name != "$cur"* ]] || COMPREPLY+=("$before$name")
    done < <(_hptop_names "$@")
    __ltrim_colon_completions "$cur"
}

_hptop() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword
    local command='' argument='' runs_command='' view=procs wanted='' word i
    local -A kinds=()
    _init_completion -n =: || return

    [[ $cword -lt 2 || ${words[1]} == -* ]] || command=${words[1]}
    [[ $command != help || $cword != 2 ]] || command='' cword=1
    _hptop_table "$command" || return
    [[ -n $command || $cword == 1 ]] || argument=text

    for ((i = ${#command} ? 2 : 1; i < ${#words[@]}; i++)); do
        case ${words[i]} in
        -v | --view) view=${words[i + 1]-$view} ;;
        -v?*) view=${words[i]#-v} ;;
        --view=*) view=${words[i]#*=} ;;
        --) break ;;
        esac
    done
    for ((i = ${#command} ? 2 : 1; i < cword; i++)); do
        word=${words[i]}
        if [[ -n $wanted ]]; then
            wanted=
        elif [[ $word == -- && -n $runs_command ]]; then
            # COMP_WORDS is also split at = and :, so it has other indices.
            while [[ ${COMP_WORDS[i]} != -- ]]; do ((i++)); done
            _command_offset $((i + 1))
            return
        elif [[ $word == -?* ]]; then
            wanted=${kinds[$word]-}
        else
            argument=text
        fi
    done

    if [[ -z $wanted && $cur == --*=* ]]; then
        wanted=${kinds[${cur%%=*}]:-text}
        cur=${cur#*=}
    elif [[ -z $wanted && $cur == -* ]]; then
        wanted="word ${!kinds[*]}"
    fi
    local -a kind
    IFS=' ' read -r -a kind <<<"${wanted:-$argument}"
    _hptop_values "${kind[@]}"
}

complete -F _hptop hptop
