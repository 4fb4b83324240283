# Source this from csh or tcsh. `deactivate` undoes it.

if ($?_gpuenv_old_path) setenv PATH "$_gpuenv_old_path:q"
set _gpuenv_old_path = "$PATH:q"
alias deactivate 'setenv PATH "$_gpuenv_old_path:q"; unset _gpuenv_old_path; unsetenv VIRTUAL_ENV; unsetenv VIRTUAL_ENV_PROMPT; unalias deactivate; rehash'

unsetenv PYTHONHOME
setenv VIRTUAL_ENV @PATH@
setenv VIRTUAL_ENV_PROMPT @PROMPT@
setenv PATH "$VIRTUAL_ENV:q/bin:$PATH:q"
rehash
