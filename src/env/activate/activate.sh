# shellcheck shell=sh
# Source this from sh, bash or zsh. `deactivate` undoes it.

# shellcheck disable=SC2218  # This is the one that an earlier activation defined.
if command -v deactivate >/dev/null 2>&1; then deactivate; fi

deactivate() {
    PATH=$_GPUENV_OLD_PATH
    PS1=$_GPUENV_OLD_PS1
    if [ -n "$_GPUENV_OLD_HOME" ]; then export PYTHONHOME="$_GPUENV_OLD_HOME"; fi
    unset VIRTUAL_ENV VIRTUAL_ENV_PROMPT _GPUENV_OLD_PATH _GPUENV_OLD_PS1 _GPUENV_OLD_HOME
    unset -f deactivate
    hash -r 2>/dev/null || true
}

_GPUENV_OLD_PATH=$PATH
_GPUENV_OLD_PS1=${PS1-}
_GPUENV_OLD_HOME=${PYTHONHOME-}
unset PYTHONHOME
VIRTUAL_ENV=@PATH@
VIRTUAL_ENV_PROMPT=@PROMPT@
PATH=$VIRTUAL_ENV/bin:$PATH
export VIRTUAL_ENV VIRTUAL_ENV_PROMPT PATH
if [ -z "${VIRTUAL_ENV_DISABLE_PROMPT-}" ]; then PS1="($VIRTUAL_ENV_PROMPT) ${PS1-}"; fi
hash -r 2>/dev/null || true
