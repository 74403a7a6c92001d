use std::process::ExitCode;

fn main() -> ExitCode {
    unitboard::cli::main()
}
