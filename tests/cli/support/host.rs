//! The machine that the tests run on.

pub const HOST_ARCH: &str = std::env::consts::ARCH;

pub const OTHER_ARCH: &str = if cfg!(target_arch = "x86_64") { "aarch64" } else { "x86_64" };

pub const HOST_OS: &str = if cfg!(target_os = "macos") { "darwin" } else { "linux" };

pub fn for_host(pattern: &str) -> String {
    pattern.replace("HOST", &format!("{HOST_OS}-{HOST_ARCH}"))
}

pub fn host_target() -> String {
    format!("{}-{HOST_ARCH}", std::env::consts::OS)
}
