use std::process::ExitCode;

/// musl's own maps and unmaps memory so often that a run with nothing to do takes 5 ms longer.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    hatpin::run(std::env::args_os())
}
