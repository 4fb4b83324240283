fn main() -> std::process::ExitCode {
    gpuenv::main()
}
