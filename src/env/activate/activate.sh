# shellcheck shell=sh
# Source this from sh, bash or zsh. `deactivate` undoes it.

# shellcheck disable=SC3028  # Other shells leave it unset.
_gpuenv_found=${BASH_SOURCE-}
if [ -n "${ZSH_VERSION-}" ]; then eval '_gpuenv_found=${(%):-%x}'; fi
if ! _gpuenv_found=$(test -f @LOCATE@ && exec /bin/sh @LOCATE@ "$_gpuenv_found" @KNOWN_AS@); then
    unset _gpuenv_found
    echo @MOVED@ >&2
    return 1
fi

# shellcheck disable=SC2218  # This is the one that an earlier activation defined.
if [ "$(command -v deactivate)" = deactivate ]; then deactivate; fi

# With venv's names for the old values, activating any other venv undoes this one.
deactivate() {
    # @RESTORE@
    if [ -n "${_OLD_VIRTUAL_PATH+set}" ]; then PATH=$_OLD_VIRTUAL_PATH; fi
    if [ -n "${_GPUENV_SET_PS1-}" ]; then
        if [ -n "${_OLD_VIRTUAL_PS1+set}" ]; then PS1=$_OLD_VIRTUAL_PS1; else unset PS1; fi
    fi
    unset VIRTUAL_ENV VIRTUAL_ENV_PROMPT
    if [ -n "${_OLD_VIRTUAL_ENV-}" ]; then export VIRTUAL_ENV="$_OLD_VIRTUAL_ENV"; fi
    if [ -n "${_OLD_VIRTUAL_PYTHONHOME-}" ]; then export PYTHONHOME="$_OLD_VIRTUAL_PYTHONHOME"; fi
    unset _OLD_VIRTUAL_PATH _OLD_VIRTUAL_PS1 _OLD_VIRTUAL_ENV _OLD_VIRTUAL_PYTHONHOME _GPUENV_SET_PS1
    unset -f deactivate
    hash -r 2>/dev/null || true
}

_OLD_VIRTUAL_PATH=${PATH-}
_OLD_VIRTUAL_ENV=${VIRTUAL_ENV-}
_OLD_VIRTUAL_PYTHONHOME=${PYTHONHOME-}
VIRTUAL_ENV=$_gpuenv_found
VIRTUAL_ENV_PROMPT=@PROMPT@
PATH=$VIRTUAL_ENV/bin@TOOLS@${PATH:+:$PATH}
export VIRTUAL_ENV VIRTUAL_ENV_PROMPT PATH
unset PYTHONHOME _gpuenv_found _OLD_VIRTUAL_PS1 _GPUENV_SET_PS1
if [ -z "${VIRTUAL_ENV_DISABLE_PROMPT-}" ]; then
    if [ -n "${PS1+set}" ]; then _OLD_VIRTUAL_PS1=$PS1; fi
    _GPUENV_SET_PS1=1
    PS1="($VIRTUAL_ENV_PROMPT) ${PS1-}"
fi
# @SET@
hash -r 2>/dev/null || true
