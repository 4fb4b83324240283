//! The `gpuenv` command.

fn main() -> std::process::ExitCode {
    gpuenv::main()
}
