use std::process::ExitCode;

fn main() -> ExitCode {
    hatpin::run(std::env::args_os())
}
