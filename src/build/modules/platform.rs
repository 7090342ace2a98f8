//! Which machines a package is for.

use serde_json::Value;

use super::package::PackageJson;
use crate::model::{Arch, Libc, Os, Platform};

/// npm's words for the system, the CPU and the libc.
fn words(machine: Platform) -> (&'static str, &'static str, &'static str) {
    let os = match machine.os {
        Os::Linux => "linux",
        Os::Macos => "darwin",
        Os::Windows => "win32",
    };
    let cpu = if machine.arch == Arch::X86_64 { "x64" } else { "arm64" };
    (os, cpu, if machine.libc == Some(Libc::Musl) { "musl" } else { "glibc" })
}

pub fn suits(package: &PackageJson, machine: Platform) -> bool {
    let (os, cpu, libc) = words(machine);
    allows(&package.os, os) && allows(&package.cpu, cpu) && (machine.os != Os::Linux || allows(&package.libc, libc))
}

/// A field is one word or a list, in which `!` excludes.
fn allows(field: &Value, word: &str) -> bool {
    let items = field.as_array().map_or(std::slice::from_ref(field), Vec::as_slice);
    let (excluded, included): (Vec<_>, Vec<_>) =
        items.iter().filter_map(Value::as_str).partition(|item| item.starts_with('!'));
    !excluded.iter().any(|item| &item[1..] == word)
        && (included.is_empty() || included.iter().any(|item| *item == word || *item == "any"))
}

/// Goes by the name, which is all that is known of a package that the registry lacks.
pub fn is_named_for(name: &str, machine: Platform) -> bool {
    let has = |word: &str| name.rsplit('/').next().unwrap_or_default().split(['-', '_', '.']).any(|part| part == word);
    let (os, cpu, _) = words(machine);
    let is_for_os = match machine.os {
        Os::Linux if machine.libc == Some(Libc::Musl) => has("linuxmusl") || (has(os) && !has("gnu") && !has("glibc")),
        Os::Linux => has(os) && !has("musl"),
        Os::Macos => has(os) || has("macos"),
        Os::Windows => has(os) || has("windows") || has("win"),
    };
    is_for_os && (has(cpu) || has(&machine.arch.to_string()) || has("universal"))
}
