//! Which certificates are trusted, and how the user adds one.

use std::env::consts::OS;

use crate::model::Env;

/// Describes the variables that replace the system's certificates, if any is set.
pub fn chosen(env: &Env) -> Option<String> {
    // These systems verify certificates themselves, and look at no variable.
    if matches!(OS, "macos" | "windows") {
        return None;
    }
    let mut settings = Vec::new();
    for name in ["SSL_CERT_FILE", "SSL_CERT_DIR"] {
        if let Some(value) = env.var_os(name) {
            settings.push(format!("{name}={}", value.display()));
        }
    }
    if settings.is_empty() { None } else { Some(settings.join(" and ")) }
}

/// Says which certificates are trusted, for a message.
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
