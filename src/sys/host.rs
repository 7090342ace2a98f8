//! Detects the platform of this machine. The system is asked at run time, because hatpin's own build may be for another
//! platform: a musl build runs on glibc systems, and an x86_64 build runs under Rosetta.

use std::{env::consts, path::Path, process::Command, sync::OnceLock};

use super::{Header, files, program};
use crate::model::{Arch, Code, Libc, Os, Platform, Result};

/// The platform of this machine. It is detected once.
pub fn host() -> Result<Platform> {
    static HOST: OnceLock<Result<Platform>> = OnceLock::new();
    HOST.get_or_init(detect).clone()
}

fn detect() -> Result<Platform> {
    let unsupported = || {
        Code::NoArtifact
            .because(format!("hatpin has no targets for {} on {}", consts::OS, consts::ARCH))
            .hint("it installs for Linux, macOS and Windows, on x86_64 and aarch64")
    };
    let mut host: Platform = format!("{}-{}", consts::OS, consts::ARCH).parse().map_err(|_| unsupported())?;
    match host.os {
        Os::Linux => host.libc = Some(detect_libc()?),
        Os::Macos if host.arch == Arch::X86_64 && is_apple_silicon()? => host.arch = Arch::Aarch64,
        _ => {}
    }
    #[cfg(target_arch = "x86_64")]
    {
        host.baseline = host.arch == Arch::X86_64 && !is_x86_feature_detected!("avx2");
    }
    Ok(host)
}

/// The loader of the system's own programs decides: a glibc system may have musl's installed too.
fn detect_libc() -> Result<Libc> {
    for path in ["/bin/sh", "/usr/bin/env", "/bin/ls"] {
        if let Some(header) = files::if_present(Header::read(Path::new(path)))?
            && let Some(libc) = header.libc()
        {
            return Ok(libc);
        }
    }

    // A distroless image has none of those programs. If glibc's loader is missing, only a musl build can run.
    let names = [files::names_in(Path::new("/lib64"))?, files::names_in(Path::new("/lib"))?].concat();
    Ok(if names.iter().any(|name| name.starts_with("ld-linux")) { Libc::Gnu } else { Libc::Musl })
}

/// Asks the kernel, because under Rosetta every other source reports x86_64.
fn is_apple_silicon() -> Result<bool> {
    let answer = program::ask(Command::new("/usr/sbin/sysctl").args(["-n", "hw.optional.arm64"]))?;
    Ok(answer.is_some_and(|answer| answer.starts_with('1')))
}
