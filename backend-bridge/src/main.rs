fn main() -> std::process::ExitCode {
    kwire::cli::main()
}
