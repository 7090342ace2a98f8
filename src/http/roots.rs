//! Which certificates are trusted, and how the user adds one. macOS and Windows judge certificates
//! themselves, and look at no variable.

use std::env::consts::OS;

use crate::model::Env;

/// The variables that replace the system's store.
pub fn chosen(env: &Env) -> Option<String> {
    let names = ["SSL_CERT_FILE", "SSL_CERT_DIR"].into_iter().filter(|_| !matches!(OS, "macos" | "windows"));
    let set = names.filter_map(|name| Some(format!("{name}={}", env.var(name)?)));
    set.reduce(|first, second| format!("{first} and {second}"))
}

pub fn describe(env: &Env) -> String {
    chosen(env).unwrap_or_else(|| "the system's CA store, or the built-in roots if it has none".to_owned())
}

pub fn how_to_add() -> &'static str {
    match OS {
        "macos" => "add its certificate to the keychain, and mark it as trusted",
        "windows" => "add its certificate to Windows's Trusted Root Certification Authorities",
        _ => "point SSL_CERT_FILE at its certificate",
    }
}
