//! Values for the `Authorization` header. Each function returns `None` for text that a header cannot hold.

use base64::prelude::*;
use reqwest::header::HeaderValue;

pub fn bearer(token: &str) -> Option<HeaderValue> {
    secret(format!("Bearer {}", token.trim()))
}

pub fn basic(user: impl AsRef<[u8]>, password: impl AsRef<[u8]>) -> Option<HeaderValue> {
    basic_encoded(&BASE64_STANDARD.encode([user.as_ref(), b":", password.as_ref()].concat()))
}

/// Takes `USER:PASSWORD` in base64, as npm and Docker store it.
pub fn basic_encoded(login: &str) -> Option<HeaderValue> {
    secret(format!("Basic {}", login.trim()))
}

fn secret(text: String) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}
