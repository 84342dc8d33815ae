#compdef hptop

# _hptop_list FIELD ARGUMENT...: the first or second field of what `hptop list` prints.
_hptop_list() {
    local skip=
    [[ $1 == 1 ]] || skip='s/^[^,]*,//;'
    $program list "${@:2}" --format csv 2>/dev/null |
        sed -E "1d; $skip"'s/^"(([^"]|"")*)".*|^([^,]*).*/\1\3/; s/""/"/g'
}

# _hptop_values [list] KIND [WORD...]
_hptop_values() {
    local -a names suffix expl
    local view=${opt_args[-v]:-${opt_args[--view]:-procs}}

    if [[ $1 == list ]]; then
        shift
        compset -P '*,'
        suffix=(-q -S ,)
    fi
    case $1 in
    file) _files; return ;;
    folder) _files -/; return ;;
    user) _users; return ;;
    pid) _pids $suffix; return ;;
    comm) _process_names -a -t; return ;;
    word) names=("${@:2}") ;;
    column)
        compset -P '[+-]'
        names=(${(f)"$(_hptop_list 2 columns -v ${view##*:})"})
        ;;
    event) names=(${(f)"$(_hptop_list 1 events)"}) ;;
    container | cgroup)
        if [[ $1 == cgroup && $PREFIX == /* ]]; then
            compset -P /
            _path_files -/ -W /sys/fs/cgroup
            return
        fi
        names=(${(f)"$(_hptop_list 1 containers)"})
        ;;
    *) return 1 ;;
    esac
    _wanted values expl $1 compadd $suffix -a names
}

_hptop() {
    local program=${${(Q)words[1]}/#\~\//$HOME/} command= runs_command=
    local -i dashes=${words[(i)--]}
    local -a specs subcommands
    local -A opt_args

    if (( CURRENT > 2 )) && [[ $words[2] != -* ]]; then
        [[ $words[2] == help ]] || command=$words[2]
        shift words
        (( CURRENT--, dashes-- ))
    fi
    case $command in
    # HPTOP tables
    *) return 1 ;;
    esac

    if [[ -n $runs_command ]] && (( dashes < CURRENT )); then
        shift $dashes words
        (( CURRENT -= dashes ))
        _normal
    elif [[ -z $command && $CURRENT == 2 && $PREFIX != -* ]]; then
        _describe command subcommands
    else
        _arguments -s -S : $specs
    fi
}

_hptop "$@"
