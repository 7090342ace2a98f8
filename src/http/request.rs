//! A request, with the rules for its retries and its credentials.

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
    ops::Range,
    sync::Arc,
    time::Duration,
};

use percent_encoding::percent_decode_str;
use reqwest::{
    Method,
    blocking::{Body, RequestBuilder},
    header::{CONTENT_LENGTH, CONTENT_RANGE, HeaderValue},
};
use url::Url;

use super::{ConnectionSettings, RetryPolicy, credentials};
use crate::model::Result;

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    /// The address. It never holds a user or a password.
    pub url: Url,
    pub accept: &'static str,
    /// The media type and the content of the body.
    pub body: Option<(&'static str, RequestBody)>,
    pub retry_policy: RetryPolicy,
    pub integrity: Integrity,
    /// Whether this is a plain http address that was found on an https page.
    pub leaves_tls: bool,
    /// The `Authorization` header. It is sent only to the origin of `url`.
    pub credential: Option<HeaderValue>,
    /// Whether a host that gets no other credential gets its login from the netrc file.
    pub uses_netrc: bool,
    /// The proxies and certificates to use.
    pub route: Arc<ConnectionSettings>,
}

/// What makes an answer trustworthy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Integrity {
    /// Its digest is known already, so it does not matter how the bytes travel.
    Pinned,
    /// Only the connection does, so a request that starts on https must not continue on plain http.
    FirstUse,
}

#[derive(Clone)]
pub enum RequestBody {
    Bytes(Vec<u8>),
    /// A file and its size.
    File(Arc<File>, u64),
    /// A part of a file, which is sent with its `Content-Range`.
    Chunk(Arc<File>, Range<u64>),
}

impl RequestBody {
    pub(super) fn attach(&self, request: RequestBuilder, stall_timeout: Duration) -> Result<RequestBuilder> {
        match self {
            // Some reverse proxies require a length even for an empty body.
            Self::Bytes(bytes) => Ok(request.header(CONTENT_LENGTH, bytes.len()).body(bytes.clone())),
            Self::File(file, size) => attach_file(request, file, 0..*size, stall_timeout),
            Self::Chunk(file, range) => {
                let request = request.header(CONTENT_RANGE, format!("{}-{}", range.start, range.end - 1));
                attach_file(request, file, range.clone(), stall_timeout)
            }
        }
    }
}

fn attach_file(
    request: RequestBuilder,
    file: &File,
    range: Range<u64>,
    stall_timeout: Duration,
) -> Result<RequestBuilder> {
    const SLOWEST_BYTES_PER_SECOND: u64 = 16 << 10;

    let mut file = file.try_clone()?;
    file.seek(SeekFrom::Start(range.start))?;
    let size = range.end - range.start;
    // A server says nothing until the upload has ended, so the timeout must cover all of it.
    let allowed = stall_timeout.saturating_add(Duration::from_secs(size / SLOWEST_BYTES_PER_SECOND));
    Ok(request.timeout(allowed).body(Body::sized(file.take(size), size)))
}

impl Request {
    /// A GET request that no mirror applies to. A login in the URL becomes its credential.
    pub fn new(mut url: Url) -> Self {
        let credential = login_in(&url);
        // These fail only for URLs that cannot hold a login.
        let _ = url.set_username("");
        let _ = url.set_password(None);
        Self {
            method: Method::GET,
            url,
            accept: "*/*",
            body: None,
            retry_policy: RetryPolicy::Full,
            integrity: Integrity::FirstUse,
            leaves_tls: false,
            credential,
            uses_netrc: true,
            route: Arc::default(),
        }
    }
}

/// The user and password in `url` as a header, if it has any.
fn login_in(url: &Url) -> Option<HeaderValue> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let decoded = |text: &str| percent_decode_str(text).collect::<Vec<_>>();
    credentials::basic(decoded(url.username()), decoded(url.password().unwrap_or_default()))
}
