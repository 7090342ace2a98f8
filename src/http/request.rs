use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
    ops::Range,
    str::FromStr,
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

use super::{ConnectionSettings, credentials};
use crate::model::{Code, Result, redacted};

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    /// Holds no user or password.
    pub url: Url,
    pub accept: &'static str,
    /// With its media type.
    pub body: Option<(&'static str, RequestBody)>,
    pub retry_policy: RetryPolicy,
    pub integrity: Integrity,
    /// An https page gave this plain http address.
    pub leaves_tls: bool,
    /// Sent to the origin of `url` only.
    pub credential: Option<HeaderValue>,
    /// A host with no other credential gets its login in the netrc file.
    pub uses_netrc: bool,
    pub route: Arc<ConnectionSettings>,
}

/// What vouches for an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Integrity {
    /// A digest that is known already, so the way that the bytes take does not matter.
    Pinned,
    /// Only the connection, so what begins with https may not go on with http.
    FirstUse,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RetryPolicy {
    Full,
    /// Another source is waiting, so a host that does not connect at once is left.
    QuickConnect,
    /// For a shared cache, which gets one more try after a cut or an error of its own.
    Shortcut,
    /// For what can be done without, or is tried again by the caller.
    OneTry,
}

impl RetryPolicy {
    /// Covers the name lookup too.
    pub(super) fn to_connect(self) -> Duration {
        match self {
            Self::Full => Duration::MAX,
            Self::QuickConnect => Duration::from_millis(1500),
            // Longer, so that a busy shared cache does not send a whole fleet upstream.
            Self::Shortcut | Self::OneTry => Duration::from_secs(5),
        }
    }
}

#[derive(Clone)]
pub enum RequestBody {
    Bytes(Vec<u8>),
    /// With its size.
    File(Arc<File>, u64),
    /// A part of a file, which is sent with its `Content-Range`.
    Chunk(Arc<File>, Range<u64>),
}

impl RequestBody {
    pub(super) fn attach(&self, request: RequestBuilder, stall_timeout: Duration) -> Result<RequestBuilder> {
        match self {
            // Some front ends want the length of an empty body stated too.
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
    // A server is silent for as long as an upload lasts.
    let allowed = stall_timeout.saturating_add(Duration::from_secs(size / SLOWEST_BYTES_PER_SECOND));
    Ok(request.timeout(allowed).body(Body::sized(file.take(size), size)))
}

impl Request {
    /// A request that no mirror applies to.
    pub fn new(mut url: Url) -> Self {
        let decoded = |text: &str| percent_decode_str(text).collect::<Vec<_>>();
        let has_login = !url.username().is_empty() || url.password().is_some();
        let credential = has_login
            .then(|| credentials::basic(decoded(url.username()), decoded(url.password().unwrap_or_default())))
            .flatten();
        // These fail only for URLs that cannot hold a login.
        let _ = (url.set_username(""), url.set_password(None));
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

    pub(super) fn credential_for(&self, hop: &Url) -> Option<HeaderValue> {
        self.credential.clone().filter(|_| hop.origin() == self.url.origin())
    }
}

/// A rewrite of URLs that start with a prefix.
#[derive(Debug, Clone)]
pub struct Mirror {
    from: String,
    to: String,
}

impl FromStr for Mirror {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_url = |text: &str| Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "https" | "http" | "file"));
        match text.split_once('=') {
            // A final slash on only one side would glue or double a separator.
            Some((from, to)) if is_url(from) && is_url(to) => {
                Ok(match (from.strip_suffix('/'), to.strip_suffix('/')) {
                    (Some(_), None) => Self { from: from.to_owned(), to: format!("{to}/") },
                    (None, Some(to)) => Self { from: from.to_owned(), to: to.to_owned() },
                    _ => Self { from: from.to_owned(), to: to.to_owned() },
                })
            }
            _ => {
                Err("a mirror is FROM=TO, both URLs, as in https://github.com/=https://mirror.example/github/"
                    .to_owned())
            }
        }
    }
}

/// Applies the mirror with the longest matching prefix.
pub fn mirrored(url: &Url, mirrors: &[Mirror]) -> Result<Url> {
    let rests = mirrors.iter().filter_map(|mirror| {
        let rest = url.as_str().strip_prefix(&mirror.from)?;
        // A prefix that ends in the host must not match a longer host.
        (mirror.from.len() >= url[..url::Position::BeforePath].len()).then_some((mirror, rest))
    });
    let Some((mirror, rest)) = rests.min_by_key(|(_, rest)| rest.len()) else {
        return Ok(url.clone());
    };
    Url::parse(&format!("{}{rest}", mirror.to)).map_err(|error| {
        Code::BadSettings
            .because(format!("the mirror for {} gives no URL: {error}", redacted(url)))
            .hint("correct --mirror")
    })
}
