//! What kind of machine this is. The system is asked, since hatpin's own build may be for another.

use std::{env::consts, path::Path, process::Command, sync::OnceLock};

use super::Header;
use crate::{
    model::{Arch, Code, Libc, Os, Platform, Result},
    sys::files,
};

pub fn host() -> Result<Platform> {
    static HOST: OnceLock<Result<Platform>> = OnceLock::new();
    HOST.get_or_init(detect).clone()
}

fn detect() -> Result<Platform> {
    let unsupported = || {
        Code::NoArtifact
            .because(format!("hatpin has no targets for {} on {}", consts::OS, consts::ARCH))
            .hint("it installs for Linux and macOS, on x86_64 and aarch64")
    };
    let mut host: Platform = format!("{}-{}", consts::OS, consts::ARCH).parse().map_err(|_| unsupported())?;
    match host.os {
        Os::Linux => host.libc = Some(libc()),
        Os::Macos if host.arch == Arch::X86_64 && is_apple_silicon() => host.arch = Arch::Aarch64,
        _ => {}
    }
    #[cfg(target_arch = "x86_64")]
    {
        host.baseline = host.arch == Arch::X86_64 && !is_x86_feature_detected!("avx2");
    }
    Ok(host)
}

/// The loader of the system's own programs decides: a glibc system may have musl's installed too.
fn libc() -> Libc {
    let loaded =
        ["/bin/sh", "/usr/bin/env", "/bin/ls"].iter().find_map(|path| Header::read(Path::new(path)).ok()?.libc());
    loaded.unwrap_or_else(|| {
        // A distroless image has no such programs. Without glibc, a musl build is the best hope.
        let has_glibc = |dir| files::names_in(Path::new(dir)).iter().any(|name| name.starts_with("ld-linux"));
        if ["/lib64", "/lib"].into_iter().any(has_glibc) { Libc::Gnu } else { Libc::Musl }
    })
}

/// Under Rosetta everything else says x86_64.
fn is_apple_silicon() -> bool {
    let answer = Command::new("/usr/sbin/sysctl").args(["-n", "hw.optional.arm64"]).output();
    answer.is_ok_and(|answer| answer.stdout.starts_with(b"1"))
}
