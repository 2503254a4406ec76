//! The `kwire` binary. All of it is in the library, where tests can reach it.

fn main() -> std::process::ExitCode {
    kwire::cli::main()
}
