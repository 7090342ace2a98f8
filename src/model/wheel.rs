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

    /// The name by which an index knows the package.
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

    /// How well it suits a machine: lower is better, and `None` is not at all. The build for the
    /// oldest system wins, so the choice does not depend on the machine's glibc or macOS.
    pub fn rank(&self, machine: Platform, python: PythonSeries) -> Option<impl Ord + use<>> {
        let mut tags = self.0.strip_suffix(".whl")?.rsplit('-');
        let (platforms, abis, pythons) = (tags.next()?, tags.next()?, tags.next()?);
        let system = platforms.split('.').filter_map(|tag| oldest_system(tag, machine)).min()?;
        let pairs = pythons.split('.').flat_map(|tag| abis.split('.').map(move |abi| (tag, abi)));
        let build = self.0.split('-').nth(2).filter(|_| self.0.split('-').count() == 6).unwrap_or_default();
        let (number, rest) = build.split_at(build.find(|c: char| !c.is_ascii_digit()).unwrap_or(build.len()));
        let interpreter = pairs.filter_map(|(tag, abi)| interpreter_rank(tag, abi, python)).min()?;
        Some((system, interpreter, Reverse((number.parse::<u64>().ok(), rest.to_owned()))))
    }
}

fn interpreter_rank(tag: &str, abi: &str, python: PythonSeries) -> Option<(u8, Reverse<u32>)> {
    let (group, minor) = tag.split_at_checked(3)?;
    let minor = if minor.is_empty() { 0 } else { minor.parse().ok()? };
    let class = match (group, abi) {
        ("cp3", _) if minor == python.0 && abi == tag => 0,
        ("cp3", "abi3") if minor <= python.0 => 1,
        ("cp3", "none") if minor == python.0 => 2,
        ("py3", "none") if minor <= python.0 => 3,
        _ => return None,
    };
    Some((class, Reverse(minor)))
}

/// The oldest libc or macOS that a platform tag allows, if it is for `machine` at all.
fn oldest_system(tag: &str, machine: Platform) -> Option<(u32, u32)> {
    if tag == "any" {
        return Some((u32::MAX, 0));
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
    let numbers = match (machine.os, machine.libc, system) {
        (Os::Windows, _, "win") => "0_0",
        (Os::Macos, ..) => system.strip_prefix("macosx_")?,
        (Os::Linux, Some(Libc::Musl), _) => system.strip_prefix("musllinux_")?,
        (Os::Linux, _, "manylinux1") => "2_5",
        (Os::Linux, _, "manylinux2010") => "2_12",
        (Os::Linux, _, "manylinux2014") => "2_17",
        (Os::Linux, ..) => system.strip_prefix("manylinux_")?,
        (Os::Windows, ..) => return None,
    };
    let (major, minor) = numbers.split_once('_')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

impl FromStr for WheelName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_plain = text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-+!".contains(c));
        let is_wheel = is_plain && text.ends_with(".whl") && matches!(text.split('-').count(), 5 | 6);
        is_wheel.then(|| Self(text.to_owned())).ok_or_else(|| format!("{text:?} is not the name of a wheel"))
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
