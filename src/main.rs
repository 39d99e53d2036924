//! The `daymark` binary.

fn main() -> std::process::ExitCode {
    daymark::main()
}
