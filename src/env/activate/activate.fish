# Source this from fish. `deactivate` undoes it.

functions -q deactivate; and deactivate

function deactivate
    set -gx PATH $_GPUENV_OLD_PATH
    if functions -q _gpuenv_old_prompt
        functions -e fish_prompt
        functions -c _gpuenv_old_prompt fish_prompt
        functions -e _gpuenv_old_prompt
    end
    set -e VIRTUAL_ENV VIRTUAL_ENV_PROMPT _GPUENV_OLD_PATH
    functions -e deactivate
end

set -g _GPUENV_OLD_PATH $PATH
set -e PYTHONHOME
set -gx VIRTUAL_ENV @PATH@
set -gx VIRTUAL_ENV_PROMPT @PROMPT@
set -gx PATH "$VIRTUAL_ENV/bin" $PATH
if test -z "$VIRTUAL_ENV_DISABLE_PROMPT"; and functions -q fish_prompt
    functions -c fish_prompt _gpuenv_old_prompt
    function fish_prompt
        printf '(%s) ' $VIRTUAL_ENV_PROMPT
        _gpuenv_old_prompt
    end
end
