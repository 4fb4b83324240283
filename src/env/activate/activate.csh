# Source this from csh or tcsh. `deactivate` undoes it.

set _gpuenv_locate = @LOCATE@
set _gpuenv_known_as = @KNOWN_AS@
# Between backquotes, the text is parsed twice. This way, the paths come in only the second time.
set _gpuenv_command = '/bin/sh $_gpuenv_locate:q "" $_gpuenv_known_as:q'
set _gpuenv_found = ()
if (-f $_gpuenv_locate:q) then
    set _gpuenv_found = ("`$_gpuenv_command`")
endif
unset _gpuenv_locate _gpuenv_known_as _gpuenv_command
if ($#_gpuenv_found == 0) then
    unset _gpuenv_found
    /bin/sh -c 'echo "$0" >&2' @MOVED@
    # In a file that is sourced, this ends only the file.
    exit 1
endif

if ($?_OLD_VIRTUAL_PATH) then
    deactivate
endif

# csh expands a variable even after a false `if` on the same line. So each old value is a list,
# which is empty if there was none.
alias deactivate '@RESTORE@setenv PATH $_OLD_VIRTUAL_PATH:q; unsetenv VIRTUAL_ENV; unsetenv VIRTUAL_ENV_PROMPT; if ($#_gpuenv_old_env) setenv VIRTUAL_ENV $_gpuenv_old_env:q; if ($#_gpuenv_old_home) setenv PYTHONHOME $_gpuenv_old_home:q; if ($#_gpuenv_old_prompt) set prompt = $_gpuenv_old_prompt:q; unset _OLD_VIRTUAL_PATH _OLD_VIRTUAL_PROMPT _gpuenv_old_*; unalias deactivate; rehash'

set _gpuenv_old_env = () _gpuenv_old_home = () _gpuenv_old_prompt = ()
# With venv's names for the old values, activating any other venv undoes this one.
set _OLD_VIRTUAL_PATH = $PATH:q
if ($?VIRTUAL_ENV) then
    set _gpuenv_old_env = ($VIRTUAL_ENV:q)
endif
if ($?PYTHONHOME) then
    set _gpuenv_old_home = ($PYTHONHOME:q)
    unsetenv PYTHONHOME
endif
setenv VIRTUAL_ENV $_gpuenv_found:q
setenv VIRTUAL_ENV_PROMPT @PROMPT@
setenv PATH $VIRTUAL_ENV:q/bin@TOOLS@:$PATH:q
unset _gpuenv_found
if ($?prompt && ! $?VIRTUAL_ENV_DISABLE_PROMPT) then
    set _OLD_VIRTUAL_PROMPT = $prompt:q
    set _gpuenv_old_prompt = ("$prompt:q")
    set prompt = "($VIRTUAL_ENV_PROMPT) "$prompt:q
endif
# @SET@
rehash
