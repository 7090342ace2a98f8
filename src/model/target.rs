//! Operating systems and CPUs, and which build suits which machine.

use std::{fmt, str::FromStr};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Os {
    Linux,
    Macos,
    Windows,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Arch {
    X86_64,
    Aarch64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Libc {
    Gnu,
    Musl,
}

/// A kind of machine, or the kind that a build is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Platform {
    pub os: Os,
    pub arch: Arch,
    pub libc: Option<Libc>,
    /// True for an x86_64 CPU without AVX2, and for a build that does not need it.
    pub baseline: bool,
}

/// What an artifact is built for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Only(Platform),
    Any,
}

super::stored_as_text!(Platform, Target);

/// How well a build suits a machine. The lowest rank is the best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TargetRank {
    fit: Fit,
    /// Breaks a tie in favour of the build that was made for the machine's CPU features.
    cpu_features_differ: bool,
}

/// The ways in which a build can suit a machine, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    /// Either the build or the machine names no libc.
    UnspecifiedLibc,
    /// The build is for every machine.
    Portable,
    /// The build is for x86_64, which the machine emulates.
    Emulated,
}

impl Target {
    /// How well this build suits `machine`, or `None` if it cannot run there.
    pub fn rank(self, machine: Platform) -> Option<TargetRank> {
        let Self::Only(build) = self else {
            return Some(TargetRank { fit: Fit::Portable, cpu_features_differ: false });
        };
        if machine.emulating(self) != machine {
            return Some(TargetRank { fit: Fit::Emulated, cpu_features_differ: build.baseline });
        }
        if build.os != machine.os || build.arch != machine.arch {
            return None;
        }

        let fit = match (build.libc, machine.libc) {
            (offered, wanted) if offered == wanted => Fit::Exact,
            // A `--target` that names no libc most likely means glibc.
            (None, _) | (Some(Libc::Gnu), None) => Fit::UnspecifiedLibc,
            _ => return None,
        };
        Some(TargetRank { fit, cpu_features_differ: build.baseline != machine.baseline })
    }

    /// Like `rank`, for a build that must suit every machine that `other` suits.
    pub fn rank_for(self, other: Self) -> Option<TargetRank> {
        match (self, other) {
            // A build that needs one libc cannot accompany a build that runs with either.
            (Self::Only(Platform { libc: Some(_), .. }), Self::Only(Platform { libc: None, .. })) => None,
            (_, Self::Only(machine)) => self.rank(machine),
            (Self::Any, Self::Any) => Some(TargetRank { fit: Fit::Exact, cpu_features_differ: false }),
            (Self::Only(_), Self::Any) => None,
        }
    }
}

impl Platform {
    /// The platform that this machine acts as when it runs `build`. On Arm, macOS and Windows emulate x86_64.
    pub fn emulating(self, build: Target) -> Self {
        match build {
            Target::Only(build) if build.os == self.os && build.arch == Arch::X86_64 && self.os != Os::Linux => {
                Self { arch: Arch::X86_64, ..self }
            }
            _ => self,
        }
    }

    /// This platform as npm and Python packages see it: Linux always has a libc, and CPU features do not count.
    pub fn exact(self) -> Self {
        let libc = match (self.os, self.libc) {
            (Os::Linux, None) => Some(Libc::Gnu),
            (_, libc) => libc,
        };
        Self { libc, baseline: false, ..self }
    }

    /// Whether this machine can run the builds for `other`. CPU features do not count.
    pub fn is_same_kind(self, other: Self) -> bool {
        Target::Only(other).rank(self).is_some()
    }
}

/// Reads hatpin's spelling, Docker's (`linux/arm64`) and Rust's (`aarch64-apple-darwin`).
impl FromStr for Platform {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse_platform(&text.trim().to_ascii_lowercase()).ok_or_else(|| {
            format!(
                "{text:?} is not a target: write linux, macos or windows, then x86_64 or aarch64, \
                 then gnu or musl and baseline where they matter, as in linux-x86_64-musl"
            )
        })
    }
}

/// Accepts the words in any order, but only one of each kind.
fn parse_platform(text: &str) -> Option<Platform> {
    let (mut os, mut arch, mut libc, mut baseline) = (None, None, None, false);
    for word in text.split(['-', '/']) {
        let is_repeated = match word {
            "linux" => os.replace(Os::Linux).is_some(),
            "macos" | "darwin" => os.replace(Os::Macos).is_some(),
            "windows" => os.replace(Os::Windows).is_some(),
            "x86_64" | "amd64" | "x64" => arch.replace(Arch::X86_64).is_some(),
            "aarch64" | "arm64" => arch.replace(Arch::Aarch64).is_some(),
            "gnu" => libc.replace(Libc::Gnu).is_some(),
            "musl" => libc.replace(Libc::Musl).is_some(),
            // Docker's x86 levels below v3 lack AVX2.
            "baseline" | "v1" | "v2" => std::mem::replace(&mut baseline, true),
            "unknown" | "apple" | "pc" | "msvc" | "v3" | "v4" => false,
            // Docker's Arm levels, such as v8 and v9.2.
            _ if word.starts_with("v8") || word.starts_with("v9") => false,
            _ => return None,
        };
        if is_repeated {
            return None;
        }
    }

    let (os, arch) = (os?, arch?);
    let libc = match os {
        // Docker has no word for the libc, and most images have glibc.
        Os::Linux if text.contains('/') => libc.or(Some(Libc::Gnu)),
        Os::Linux => libc,
        Os::Macos | Os::Windows => None,
    };
    Some(Platform { os, arch, libc, baseline })
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim() {
            "any" => Ok(Self::Any),
            platform => platform.parse().map(Self::Only),
        }
    }
}

impl fmt::Display for Os {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Linux => "linux",
            Self::Macos => "macos",
            Self::Windows => "windows",
        })
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
        })
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let libc = match self.libc {
            Some(Libc::Gnu) => "-gnu",
            Some(Libc::Musl) => "-musl",
            None => "",
        };
        let baseline = if self.baseline { "-baseline" } else { "" };
        write!(f, "{}-{}{libc}{baseline}", self.os, self.arch)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Only(platform) => platform.fmt(f),
            Self::Any => f.write_str("any"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_intel_build_is_the_last_choice_on_arm_where_the_system_can_run_it() {
        let rank = |build: &str, machine: &str| build.parse::<Target>().unwrap().rank(machine.parse().unwrap());
        for os in ["macos", "windows"] {
            let [arm, intel] = ["aarch64", "x86_64"].map(|arch| format!("{os}-{arch}"));
            assert!(rank(&arm, &arm).unwrap() < rank("any", &arm).unwrap() && rank("any", &arm) < rank(&intel, &arm));
            assert_eq!((rank(&arm, &intel), rank("linux-x86_64", &arm)), (None, None));
        }
        assert_eq!(rank("linux-x86_64", "linux-aarch64"), None);
    }
}
