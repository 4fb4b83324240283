//! The activation scripts, sourced by each real shell.

use super::{as_usual, in_folder, installed, under_env_root};
use crate::support::*;

const AWKWARD_NAME: &str =
    "it's \"a\" $HOME !! `touch hacked` $(touch hacked) \\n *{é,日本} #@PROMPT@";

/// How one shell spells what the tests do.
struct Shell {
    program: &'static str,
    /// Those that skip the user's files, and make it stop at the first error where it can.
    options: &'static str,
    source: &'static str,
    script: &'static str,
    set_prompt: &'static str,
    print_prompt: &'static str,
    /// Prints `none` if no prompt is set.
    print_no_prompt: &'static str,
}

const BASH: Shell = Shell {
    program: "bash",
    options: "--norc -eu",
    source: ".",
    script: "activate",
    set_prompt: "PS1='mine> '",
    print_prompt: "echo \"$PS1\"",
    print_no_prompt: "echo \"${PS1-none}\"",
};
const DASH: Shell = Shell {
    program: "dash",
    options: "-eu",
    ..BASH
};
const ZSH: Shell = Shell {
    program: "zsh",
    options: "-feu",
    ..BASH
};
const FISH: Shell = Shell {
    program: "fish",
    options: "--no-config",
    source: "source",
    script: "activate.fish",
    set_prompt: "function fish_prompt; echo 'mine> '; end",
    print_prompt: "fish_prompt",
    print_no_prompt: "functions -q fish_prompt; or echo none",
};
const TCSH: Shell = Shell {
    program: "tcsh",
    options: "-fe",
    source: "source",
    script: "activate.csh",
    set_prompt: "set prompt = 'mine> '",
    print_prompt: "echo $prompt:q",
    print_no_prompt: "if (! $?prompt) echo none",
};

impl Shell {
    /// The line that activates the environment at `venv`.
    fn activate(&self, venv: &str) -> String {
        format!("{} {venv}/bin/{}", self.source, self.script)
    }

    fn run(&self, project: &Project, lines: &[&str]) -> Ran {
        self.run_with(project, self.options, lines)
    }

    fn run_with(&self, project: &Project, options: &str, lines: &[&str]) -> Ran {
        project.write("../driver.txt", lines.join("\n") + "\n");
        let program = require(self.program);
        let driver = project.path("../driver.txt");
        project.shell(&format!(
            "{} {options} {}",
            program.display(),
            driver.display()
        ))
    }

    /// Asserts that sourcing the script of `venv` fails, says to install, and changes nothing.
    #[track_caller]
    fn assert_refuses(&self, project: &Project, venv: &str) {
        let activate = self.activate(venv);
        let lines = ["env >before", &activate, "env >after"];
        self.run_with(project, "", &lines).says("gpuenv install");
        assert_eq!(variables(project, "after"), variables(project, "before"));
        assert_ne!(self.run(project, &[&activate]).code, Some(0));
    }
}

/// The lines of a file that `env` wrote, without the variable that holds the last command.
fn variables(project: &Project, file: &str) -> Vec<String> {
    let text = project.read(file);
    let lines = text.lines().filter(|line| !line.starts_with("_="));
    let mut lines: Vec<_> = lines.map(str::to_owned).collect();
    lines.sort();
    lines
}

fn python_and_pip_are_the_environments(shell: &Shell) {
    let (_server, mut project) = installed(|project| in_folder(project, AWKWARD_NAME));
    for locale in ["C", "C.UTF-8"] {
        project.set("LC_ALL", locale);
        let lines = [
            &shell.activate(".venv"),
            "printenv VIRTUAL_ENV",
            "pip install -q extra",
            "python -c 'import a, extra'",
        ];
        let ran = shell.run(&project, &lines).ok();
        let current = project.path(".gpuenv/local/current");
        assert_eq!(ran.stdout, format!("{}\n", current.display()));
    }
    assert!(project.site().join("extra").exists());
    project.shell("find .. -name hacked | grep .").exits(1);
}

fn the_prompt_is_marked_once_and_restored(shell: &Shell) {
    let (_server, project) = installed(as_usual);
    let activate = shell.activate(".venv");
    let show = shell.print_prompt;
    let lines = [
        shell.set_prompt,
        &activate,
        &activate,
        show,
        "deactivate",
        show,
    ];
    let ran = shell.run(&project, &lines).ok();
    assert_eq!(ran.stdout, "(project) mine> \nmine> \n");
}

fn the_prompt_can_be_left_alone(shell: &Shell) {
    let (_server, mut project) = installed(as_usual);
    project.set("VIRTUAL_ENV_DISABLE_PROMPT", "1");
    let lines = [
        shell.set_prompt,
        &shell.activate(".venv"),
        shell.print_prompt,
    ];
    assert_eq!(shell.run(&project, &lines).ok().stdout, "mine> \n");
}

fn a_shell_without_a_prompt_is_left_without_one(shell: &Shell) {
    let (_server, project) = installed(as_usual);
    let unset = match shell.program {
        "fish" => "functions -e fish_prompt",
        _ => "unset PS1 prompt",
    };
    let lines = [
        unset,
        &shell.activate(".venv"),
        "deactivate",
        shell.print_no_prompt,
    ];
    let ran = shell.run(&project, &lines).ok();
    assert_eq!(ran.stdout + &ran.stderr, "none\n");
}

fn deactivate_restores_every_variable(shell: &Shell) {
    let (_server, mut project) = installed(as_usual);
    let activate = shell.activate(".venv");
    let lines = [
        "env >before",
        &activate,
        &activate,
        "python -c 'import a'",
        "deactivate",
        "env >after",
    ];
    for inherited in ["OTHER", "PYTHONHOME", "VIRTUAL_ENV"] {
        project.set(inherited, "/some where/$else!*");
        assert_eq!(shell.run(&project, &lines).ok().stderr, "");
        assert_eq!(variables(&project, "after"), variables(&project, "before"));
    }
}

fn the_manifests_variables_stay_text_and_are_restored(shell: &Shell) {
    let awkward = format!("{AWKWARD_NAME}\nendif\nfi 'x\\");
    let (_server, mut project) = installed(|project| {
        let env = "EMPTY = ''\nGIVEN = 'new:${GIVEN}'\nOWN = '${OWN}[1]'\nPATH = '${PATH}:/last'\nWAS_EMPTY = '${GIVEN}'";
        let skipped = format!("SKIPPED = {:?}", format!("${{UNSET}}{awkward}"));
        project.write(
            "gpuenv.toml",
            format!("[env]\nTEXT = {awkward:?}\n{env}\n{skipped}"),
        );
    });
    project.set("GIVEN", "old * $(x)  'y'").set("WAS_EMPTY", "");
    let activate = shell.activate(".venv");
    let print = "/usr/bin/printenv TEXT EMPTY GIVEN OWN WAS_EMPTY";
    let lines = [
        "env >before",
        &activate,
        &activate,
        print,
        "env >during",
        "deactivate",
        "env >after",
    ];
    let ran = shell
        .run(&project, &lines)
        .ok()
        .says("SKIPPED is left as it is, since UNSET is not set");
    assert_eq!(
        ran.stdout,
        format!("{awkward}\n\nnew:old * $(x)  'y'\n[1]\nnew:old * $(x)  'y'\n")
    );
    let during = project.read("during");
    assert!(during.contains(":/last\n") && !during.contains("SKIPPED"));
    assert_eq!(variables(&project, "after"), variables(&project, "before"));
    assert!(!project.path("hacked").exists());
}

fn tools_and_their_variables_come_and_go(shell: &Shell) {
    let server = index([]);
    nvcc_family(&server, &["12.9"]);
    let mut project = Project::new(&server, "tools = ['nvcc']");
    in_folder(&mut project, AWKWARD_NAME);
    project.set("C_INCLUDE_PATH", "/mine").run("install").ok();
    let activate = shell.activate(".venv");
    let print = "/usr/bin/printenv C_INCLUDE_PATH CPLUS_INCLUDE_PATH";
    let lines = [
        "env >$HOME/before",
        &activate,
        "nvcc",
        print,
        "deactivate",
        "env >$HOME/after",
    ];
    let ran = shell
        .run(&project, &lines)
        .ok()
        .says("release 12.9")
        .says("/include:/mine\n");
    assert!(ran.stdout.ends_with("/include\n"));
    assert_eq!(
        variables(&project, "../home/after"),
        variables(&project, "../home/before")
    );
}

fn it_replaces_and_is_replaced_by_a_plain_venv(shell: &Shell) {
    let (_server, project) = installed(as_usual);
    project.shell("python3 -m venv --without-pip plain").ok();
    let (ours, plain) = (shell.activate(".venv"), shell.activate("./plain"));
    let show = "printenv PATH";
    let lines = [shell.set_prompt, &plain, &ours, show, &plain, show];
    let ran = shell.run_with(&project, "", &lines).ok();
    let (first, second) = ran.stdout.split_once('\n').unwrap();
    assert!(
        first.contains("/current/") && !first.contains("/plain/"),
        "{first}"
    );
    assert!(
        second.contains("/plain/") && !second.contains("/current/"),
        "{second}"
    );
}

fn a_copied_or_moved_project_is_refused(shell: &Shell) {
    for configure in [as_usual, under_env_root] {
        let (_server, mut project) = installed(configure);
        for (command, name) in [("cp -r", "copy"), ("cp -rL", "flat"), ("mv", "moved")] {
            project
                .shell(&format!("cd .. && {command} project {name}"))
                .ok();
            project.folder = project.root.join(name);
            shell.assert_refuses(&project, ".venv");
        }
    }
}

fn a_copy_is_refused_from_another_folder(shell: &Shell) {
    let (_server, project) = installed(as_usual);
    project.shell("cp -r ../project ../copy").ok();
    shell.assert_refuses(&project, "../copy/.venv");
}

fn another_path_to_the_same_project_is_accepted(shell: &Shell) {
    for configure in [as_usual, under_env_root] {
        let (_server, project) = installed(configure);
        project
            .shell("ln -s project ../alias && ln -s project/.venv ../env")
            .ok();
        for venv in ["../alias/.venv", "../env"] {
            let lines = [&shell.activate(venv), "python -c 'import a'"];
            shell.run(&project, &lines).ok();
        }
    }
}

/// Makes a test of each claim for one shell.
macro_rules! claims_for {
    ($module:ident, $shell:ident $(, $reason:literal)?) => {
        mod $module {
            claims_for!(@each $shell, [$(#[ignore = $reason])?],
                python_and_pip_are_the_environments
                the_prompt_is_marked_once_and_restored
                the_prompt_can_be_left_alone
                a_shell_without_a_prompt_is_left_without_one
                deactivate_restores_every_variable
                the_manifests_variables_stay_text_and_are_restored
                tools_and_their_variables_come_and_go
                it_replaces_and_is_replaced_by_a_plain_venv
                a_copied_or_moved_project_is_refused
                a_copy_is_refused_from_another_folder
                another_path_to_the_same_project_is_accepted
            );
        }
    };
    (@each $shell:ident, $attributes:tt, $($claim:ident)*) => {
        $(claims_for!(@one $shell, $attributes, $claim);)*
    };
    (@one $shell:ident, [$(#[$attribute:meta])?], $claim:ident) => {
        #[test]
        $(#[$attribute])?
        fn $claim() {
            super::$claim(&super::$shell);
        }
    };
}

claims_for!(bash, BASH);
claims_for!(dash, DASH, "needs dash");
claims_for!(zsh, ZSH, "needs zsh");
claims_for!(fish, FISH, "needs fish");
claims_for!(tcsh, TCSH, "needs tcsh");

#[test]
fn a_program_called_deactivate_is_not_run() {
    let (_server, project) = installed(as_usual);
    project.script("../bin/deactivate", "exit 1");
    BASH.run(&project, &[&BASH.activate(".venv")]).ok();
}

#[test]
fn each_target_that_shares_a_generation_activates_its_own_link() {
    let server = index([Wheel::new("a 1")]);
    let manifest = "dependencies = ['a']\n[targets.one]\ngpus = []\n[targets.two]\ngpus = []";
    let project = Project::new(&server, manifest);
    project.run("install --target one").ok();
    project.run("install --target two").ok();
    let lines = [&BASH.activate(".venv"), "printenv VIRTUAL_ENV"];
    BASH.run(&project, &lines).ok().says("/two/current");
}

#[test]
fn a_link_to_the_script_of_a_copy_is_refused() {
    let (_server, project) = installed(as_usual);
    let script = "cp -r . ../copy && ln -s ../copy/.venv/bin/activate link && . ./link";
    project.shell(script).exits(1).says("gpuenv install");
}

#[test]
#[ignore = "needs tcsh"]
fn tcsh_activates_and_deactivates_when_a_backslash_escapes_between_quotes() {
    let (_server, project) = installed(|project| in_folder(project, AWKWARD_NAME));
    let activate = TCSH.activate(".venv");
    let python = "python -c 'import a'";
    let lines = ["set backslash_quote", &activate, python, "deactivate"];
    assert_eq!(TCSH.run(&project, &lines).ok().stderr, "");
}
