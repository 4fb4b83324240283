# Source this from fish. `deactivate` undoes it.

set -l found (test -f @LOCATE@; and /bin/sh @LOCATE@ (status filename) @KNOWN_AS@)
if test -z "$found"
    echo @MOVED@ >&2
    # In a file that is sourced, this ends only the file.
    exit 1
end

if functions -q deactivate
    deactivate
end

# With venv's names for the old values, activating any other venv undoes this one.
function deactivate
    # @RESTORE@
    set -gx PATH $_OLD_VIRTUAL_PATH
    if functions -q _old_fish_prompt
        functions -e fish_prompt
        functions -c _old_fish_prompt fish_prompt
        functions -e _old_fish_prompt
    end
    set -eg VIRTUAL_ENV
    set -eg VIRTUAL_ENV_PROMPT
    if test -n "$_OLD_VIRTUAL_ENV"
        set -gx VIRTUAL_ENV $_OLD_VIRTUAL_ENV
    end
    if test -n "$_OLD_VIRTUAL_PYTHONHOME"
        set -gx PYTHONHOME $_OLD_VIRTUAL_PYTHONHOME
    end
    for name in _OLD_VIRTUAL_PATH _OLD_VIRTUAL_ENV _OLD_VIRTUAL_PYTHONHOME _OLD_FISH_PROMPT_OVERRIDE
        set -eg $name
    end
    functions -e deactivate
    return 0
end

set -g _OLD_VIRTUAL_PATH $PATH
set -g _OLD_VIRTUAL_ENV $VIRTUAL_ENV
set -g _OLD_VIRTUAL_PYTHONHOME $PYTHONHOME
set -eg PYTHONHOME
set -gx VIRTUAL_ENV $found
set -gx VIRTUAL_ENV_PROMPT @PROMPT@
set -gx PATH "$VIRTUAL_ENV/bin"@TOOLS@ $PATH
if test -z "$VIRTUAL_ENV_DISABLE_PROMPT"; and functions -q fish_prompt
    set -g _OLD_FISH_PROMPT_OVERRIDE $VIRTUAL_ENV
    functions -c fish_prompt _old_fish_prompt
    function fish_prompt
        set -l last_status $status
        printf '(%s) ' $VIRTUAL_ENV_PROMPT
        # The user's prompt may show the status of the last command.
        echo "exit $last_status" | source
        _old_fish_prompt
    end
end
# @SET@
true
