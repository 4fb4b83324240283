#!/bin/sh
# Prints the path by which to use the environment that holds this file. It fails if the caller came
# by way of a project that was moved or copied, since that would act on the original.
#
# $1 is the calling file in bin/ as the user named it, or empty if the shell cannot tell.
# $2 is the link by which the environment is known.

PATH=/usr/bin:/bin${PATH:+:$PATH}
generation=${0%/*/*}
known_as=${2-$generation}

# Is $1 an environment that gpuenv made somewhere else, or a copy of this one?
is_copy() {
    [ -f "$1/gpuenv/state.json" ] && ! [ "$1/../.." -ef "$generation/../.." ]
}

# Is $1 the `.venv` of another project? Under GPUENV_ENV_ROOT, a copy's still leads here.
is_copied_link() {
    case $1:$(readlink "$1") in
        */.gpuenv/*/current) return 1 ;;
        */.venv:/*/current) ;;
        *) return 1 ;;
    esac
    [ "$1" -ef "$generation" ] && [ -f "${1%/*}/gpuenv.lock" ] &&
        [ -f "$generation/gpuenv/project.txt" ] &&
        ! [ "${1%/*}" -ef "$(cat "$generation/gpuenv/project.txt")" ]
}

case $1 in
    /*) caller=$1 ;;
    *) caller=$PWD/$1 ;;
esac
if [ -L "$caller" ]; then caller=$(readlink -f "$caller"); fi
if [ -n "$1" ] && [ -f "${caller%/*}/../pyvenv.cfg" ]; then
    through=$(cd "${caller%/*}/.." && pwd)
elif [ -f "$caller" ]; then
    # It was copied out of the environment.
    through=$known_as
else
    # dash and csh keep a file open while they source it, which shows where its links lead. The
    # `.venv` that led there can only be guessed.
    for descriptor in "/proc/$PPID/fd"/*; do
        [ -f "$descriptor" ] || continue
        file=$(readlink "$descriptor")
        case $file in
            */bin/activate | */bin/activate.csh) is_copy "${file%/bin/*}" && exit 1 ;;
        esac
    done
    folder=$PWD
    while [ -n "$folder" ] && ! [ -e "$folder/.venv" ]; do folder=${folder%/*}; done
    through=$folder/.venv
    [ "$through" -ef "$generation" ] || through=$known_as
fi
if is_copy "$through" || is_copied_link "$through"; then exit 1; fi

# Targets with the same packages share a generation, and each has its own `current`.
case $through in
    */.venv) through=$(readlink "$through") ;;
esac
target=${through%/current}
targets=${known_as%/*/*}
for path in "$targets/${target##*/}/current" "$known_as" "$targets"/*/current "$generation"; do
    if [ "$path" -ef "$generation" ]; then
        printf '%s\n' "$path"
        exit 0
    fi
done
exit 1
