//! Tells which machines an npm package is for.

use serde_json::Value;

use super::package::PackageJson;
use crate::model::{Arch, Libc, Os, Platform};

/// Whether the package's `os`, `cpu` and `libc` fields allow `machine`.
pub fn suits(package: &PackageJson, machine: Platform) -> bool {
    let libc = if machine.libc == Some(Libc::Musl) { "musl" } else { "glibc" };
    allows(&package.os, npm_os(machine.os))
        && allows(&package.cpu, npm_cpu(machine.arch))
        && (machine.os != Os::Linux || allows(&package.libc, libc))
}

/// A field is one word or a list of words. A word that starts with `!` excludes.
fn allows(field: &Value, word: &str) -> bool {
    let items = match field {
        Value::Array(items) => &items[..],
        single => std::slice::from_ref(single),
    };
    let mut included = Vec::new();
    for item in items.iter().filter_map(Value::as_str) {
        match item.strip_prefix('!') {
            Some(excluded) if excluded == word => return false,
            Some(_) => {}
            None => included.push(item),
        }
    }
    included.is_empty() || included.contains(&word) || included.contains(&"any")
}

/// Whether a package's name says that it is for `machine`. Nothing else is known of a package that the registry lacks.
pub fn is_named_for(name: &str, machine: Platform) -> bool {
    let unscoped = name.rsplit('/').next().unwrap_or_default();
    let has = |word: &str| unscoped.split(['-', '_', '.']).any(|part| part == word);
    let is_for_os = match machine.os {
        Os::Linux if machine.libc == Some(Libc::Musl) => {
            has("linuxmusl") || (has("linux") && !has("gnu") && !has("glibc"))
        }
        Os::Linux => has("linux") && !has("musl"),
        Os::Macos => has("darwin") || has("macos"),
        Os::Windows => has("win32") || has("windows") || has("win"),
    };
    let is_for_cpu = has(npm_cpu(machine.arch)) || has(&machine.arch.to_string()) || has("universal");
    is_for_os && is_for_cpu
}

fn npm_os(os: Os) -> &'static str {
    match os {
        Os::Linux => "linux",
        Os::Macos => "darwin",
        Os::Windows => "win32",
    }
}

pub(super) fn npm_cpu(arch: Arch) -> &'static str {
    match arch {
        Arch::X86_64 => "x64",
        Arch::Aarch64 => "arm64",
    }
}
