//! A wheel's file name, which says what it holds and where it runs.

use std::{cmp::Reverse, fmt, str::FromStr};

use super::{Arch, Libc, Os, Platform};

/// A CPython 3 release series, by its minor number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PythonSeries(pub u32);

/// `NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM.whl`
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct WheelName(String);

super::stored_as_text!(PythonSeries, WheelName);

impl WheelName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The normalised name by which an index knows the package.
    pub fn project(&self) -> String {
        let name = self.0.split('-').next().unwrap_or_default().to_lowercase();
        name.split(['_', '.']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
    }

    pub fn version(&self) -> &str {
        self.0.split('-').nth(1).unwrap_or_default()
    }

    /// The same build of another release.
    pub fn with_version(&self, version: &str) -> Result<Self, String> {
        self.0.replacen(&format!("-{}-", self.version()), &format!("-{version}-"), 1).parse()
    }

    /// How well this wheel suits a machine and a Python, or `None` if it cannot run there.
    pub fn rank(&self, machine: Platform, python: PythonSeries) -> Option<WheelRank> {
        let fields: Vec<_> = self.0.strip_suffix(".whl")?.split('-').collect();
        let (build_tag, python_tags, abi_tags, platform_tags) = match fields[..] {
            [_name, _version, pythons, abis, platforms] => ("", pythons, abis, platforms),
            [_name, _version, build, pythons, abis, platforms] => (build, pythons, abis, platforms),
            _ => return None,
        };

        // Each field may list several tags, separated by dots. The best combination counts.
        let oldest_system = platform_tags.split('.').filter_map(|tag| oldest_system(tag, machine)).min()?;
        let mut interpreters = Vec::new();
        for python_tag in python_tags.split('.') {
            for abi_tag in abi_tags.split('.') {
                interpreters.extend(interpreter_rank(python_tag, abi_tag, python));
            }
        }
        let interpreter = interpreters.into_iter().min()?;

        Some(WheelRank { oldest_system, interpreter, build: Reverse(BuildTag::parse(build_tag)) })
    }
}

/// How well a wheel suits a machine. The lowest rank is the best, and the fields are compared in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct WheelRank {
    /// The build for the oldest system wins, so that the choice does not depend on the machine's glibc or macOS.
    oldest_system: SystemVersion,
    interpreter: InterpreterRank,
    build: Reverse<BuildTag>,
}

/// A version of libc or of macOS.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SystemVersion {
    major: u32,
    minor: u32,
}

/// How closely a wheel is tied to the interpreter, from best to worst. Within a kind, the newest series wins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum InterpreterRank {
    ExactAbi,
    StableAbi(Reverse<u32>),
    CpythonOnly,
    PurePython(Reverse<u32>),
}

/// The optional tag that tells rebuilds of one version apart: a number, then any text.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct BuildTag {
    number: Option<u64>,
    suffix: String,
}

impl BuildTag {
    fn parse(tag: &str) -> Self {
        let digit_count = tag.find(|c: char| !c.is_ascii_digit()).unwrap_or(tag.len());
        let (number, suffix) = tag.split_at(digit_count);
        Self { number: number.parse().ok(), suffix: suffix.to_owned() }
    }
}

/// Ranks a pair of tags such as `cp310` and `abi3`. Returns `None` if `python` cannot load such a wheel.
fn interpreter_rank(python_tag: &str, abi_tag: &str, python: PythonSeries) -> Option<InterpreterRank> {
    let (implementation, minor) = python_tag.split_at_checked(3)?;
    let minor = if minor.is_empty() { 0 } else { minor.parse().ok()? };
    match (implementation, abi_tag) {
        ("cp3", _) if minor == python.0 && abi_tag == python_tag => Some(InterpreterRank::ExactAbi),
        ("cp3", "abi3") if minor <= python.0 => Some(InterpreterRank::StableAbi(Reverse(minor))),
        ("cp3", "none") if minor == python.0 => Some(InterpreterRank::CpythonOnly),
        ("py3", "none") if minor <= python.0 => Some(InterpreterRank::PurePython(Reverse(minor))),
        _ => None,
    }
}

/// The oldest libc or macOS that a platform tag allows, or `None` if the tag is not for `machine`.
fn oldest_system(tag: &str, machine: Platform) -> Option<SystemVersion> {
    if tag == "any" {
        // A portable wheel ranks after every native one.
        return Some(SystemVersion { major: u32::MAX, minor: 0 });
    }

    let cpus: &[&str] = match (machine.os, machine.arch) {
        (Os::Linux, Arch::X86_64) => &["_x86_64"],
        (Os::Linux, Arch::Aarch64) => &["_aarch64"],
        (Os::Macos, Arch::X86_64) => &["_x86_64", "_universal2", "_intel"],
        (Os::Macos, Arch::Aarch64) => &["_arm64", "_universal2"],
        (Os::Windows, Arch::X86_64) => &["_amd64"],
        (Os::Windows, Arch::Aarch64) => &["_arm64"],
    };
    let system = cpus.iter().find_map(|cpu| tag.strip_suffix(cpu))?;

    let version = match (machine.os, machine.libc, system) {
        (Os::Windows, _, "win") => "0_0",
        (Os::Macos, ..) => system.strip_prefix("macosx_")?,
        (Os::Linux, Some(Libc::Musl), _) => system.strip_prefix("musllinux_")?,
        (Os::Linux, _, "manylinux1") => "2_5",
        (Os::Linux, _, "manylinux2010") => "2_12",
        (Os::Linux, _, "manylinux2014") => "2_17",
        (Os::Linux, ..) => system.strip_prefix("manylinux_")?,
        (Os::Windows, ..) => return None,
    };
    let (major, minor) = version.split_once('_')?;
    Some(SystemVersion { major: major.parse().ok()?, minor: minor.parse().ok()? })
}

impl FromStr for WheelName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_plain = text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-+!".contains(c));
        let is_wheel = is_plain && text.ends_with(".whl") && matches!(text.split('-').count(), 5 | 6);
        if !is_wheel {
            return Err(format!("{text:?} is not the name of a wheel"));
        }
        Ok(Self(text.to_owned()))
    }
}

impl FromStr for PythonSeries {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let minor = text.strip_prefix("3.").and_then(|minor| minor.parse().ok());
        minor.map(Self).ok_or_else(|| format!("{text:?} is not a Python 3 series, such as 3.12"))
    }
}

impl fmt::Display for WheelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for PythonSeries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "3.{}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_decide_where_a_wheel_runs() {
        for (tags, machine, minor, suits) in [
            ("py2.py3-none-any", "windows-x86_64", 9, true),
            ("py2-none-any", "linux-x86_64-gnu", 12, false),
            ("cp311-cp311-manylinux2014_x86_64.manylinux_2_17_x86_64", "linux-x86_64-gnu", 11, true),
            ("cp311-cp311-manylinux2014_x86_64", "linux-x86_64-gnu", 12, false),
            ("cp311-cp311-manylinux2014_x86_64", "linux-x86_64-musl", 11, false),
            ("cp311-cp311-manylinux2014_x86_64", "linux-aarch64-gnu", 11, false),
            ("cp313-cp313t-musllinux_1_2_aarch64", "linux-aarch64-musl", 13, false),
            ("cp310-abi3-musllinux_1_2_aarch64", "linux-aarch64-musl", 13, true),
            ("cp310-abi3-musllinux_1_2_aarch64", "linux-aarch64-musl", 9, false),
            ("pp311-pypy311_pp73-win_amd64", "windows-x86_64", 11, false),
            ("py3-none-macosx_10_9_universal2", "macos-aarch64", 12, true),
            ("py3-none-win_arm64", "macos-aarch64", 12, false),
        ] {
            let wheel: WheelName = format!("demo-1.0-{tags}.whl").parse().unwrap();
            assert_eq!(
                wheel.rank(machine.parse().unwrap(), PythonSeries(minor)).is_some(),
                suits,
                "{tags} on {machine}"
            );
        }
    }
}
