# fish completion for hptop(1).

function __hptop_wants_command
    set -l words (commandline -opc)
    test (count $words) = 1; or test "$words[2..]" = help
end

# __hptop_in [COMMAND]: whether the cursor is among the options of that command, or of the screen.
function __hptop_in
    set -l words (commandline -opc)
    set -l command (string match -v -- '-*' "$words[2]")
    test "$command" = "$argv[1]"; and not contains -- -- $words
end

# __hptop_runs COMMAND: whether the cursor is after the -- of that command.
function __hptop_runs
    set -l words (commandline -opc)
    test "$words[2]" = $argv[1]; and contains -- -- $words
end

function __hptop_command_line
    set -l words (commandline -opc)
    set -e words[1..(contains -i -- -- $words)]
    complete -C (string join ' ' -- (string escape -- $words) (commandline -ct))
end

# __hptop_list FIELD ARGUMENT...: the first or second field of what `hptop list` prints.
function __hptop_list
    set -l program (string replace -r '^~/' $HOME/ -- (commandline -opc)[1])
    set -l skip ''
    test $argv[1] = 1; or set skip 's/^[^,]*,//;'
    type -q $program; or return
    $program list $argv[2..] --format csv 2>/dev/null |
        sed -E "1d; $skip"'s/^"(([^"]|"")*)".*|^([^,]*).*/\1\3/; s/""/"/g'
end

# __hptop_names KIND [WORD...]: one candidate on each line.
function __hptop_names
    switch $argv[1]
        case word
            printf '%s\n' $argv[2..]
        case column
            set -l view procs (string match -arg -- ' (?:-v *|--view[= ]+)(\w+)' (commandline -p))
            __hptop_list 2 columns -v $view[-1]
        case event
            __hptop_list 1 events
        case container
            __hptop_list 1 containers
        case cgroup
            __hptop_list 1 containers
            set -l folder (string match -r -- '/.*' (commandline -ct))
            and path filter -d /sys/fs/cgroup$folder* | string replace /sys/fs/cgroup ''
        case folder
            __fish_complete_directories (string replace -r -- '^--[a-z-]+=' '' (commandline -ct))
        case user
            __fish_complete_users
        case pid
            __fish_complete_pids
        case comm
            ps -e -o comm=
    end
end

# __hptop_values [list] KIND [WORD...]
function __hptop_values
    set -l typed (string replace -r -- '^--[a-z-]+=' '' (commandline -ct))
    set -l before
    if test $argv[1] = list
        set -e argv[1]
        set before (string match -r -- '.*,' $typed)
    end
    if test $argv[1] = column; and test -z "$before"
        set before (string match -r -- '^[+-]' $typed)
    end
    for name in (__hptop_names $argv)
        printf '%s\n' "$before$name"
    end
end

# __hptop_argument KIND [WORD...]: a word is offered until one of them has been typed.
function __hptop_argument
    if test $argv[1] = file
        __fish_complete_path (commandline -ct)
    else if not __fish_seen_subcommand_from $argv[2..]
        __hptop_names $argv
    end
end

complete -c hptop -f
# HPTOP tables
