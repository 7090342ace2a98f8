//! Sends requests, and follows their redirects.

use std::{fs::File, io::Read, sync::OnceLock, time::Duration};

use reqwest::{
    blocking::Response,
    header::{self, HeaderMap, HeaderValue},
};
use url::Url;

use super::{
    Failure, FailureKind, Integrity, Mirror, Request, client::Clients, github, mirror::mirrored, netrc::Netrc, retrying,
};
use crate::{
    model::{Code, Env, Error, Reporter, Result, limits, redacted},
    sys::{files, interrupt},
};

const MAX_REDIRECTS: usize = 10;

/// The settings and the connections that all the requests of a run share.
pub struct Http<'a> {
    pub env: &'a Env,
    pub offline: bool,
    /// How long a server may stay silent.
    pub stall_timeout: Duration,
    mirrors: Vec<Mirror>,
    clients: Clients,
    netrc: OnceLock<Netrc>,
}

/// A small answer that has been read whole.
pub struct Page {
    /// The address that answered, after any redirects.
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl<'a> Http<'a> {
    pub fn new(env: &'a Env, mirrors: Vec<Mirror>, stall_timeout: Duration, offline: bool) -> Self {
        Self { env, offline, stall_timeout, mirrors, clients: Clients::default(), netrc: OnceLock::new() }
    }

    /// A request for `url`, or for its place on a mirror.
    pub fn request(&self, url: &Url) -> Result<Request> {
        Ok(Request::new(mirrored(url, &self.mirrors)?))
    }

    /// A request for `link`, which was found in the answer from `page`.
    pub fn follow(&self, page: &Url, link: &Url) -> Result<Request> {
        let mut request = self.request(link)?;
        // A mirror on plain http is the user's own choice, and one on https repairs the link.
        request.leaves_tls = leaves_tls(page, link) && leaves_tls(page, &request.url);
        Ok(request)
    }

    /// Gets a small document, with retries.
    pub fn page(&self, request: &Request, reporter: Reporter) -> Result<Page, Failure> {
        retrying(request.retry_policy, reporter, || self.page_once(request, reporter))
    }

    /// Gets a small document, with no retries.
    pub fn page_once(&self, request: &Request, reporter: Reporter) -> Result<Page, Failure> {
        if request.url.scheme() == "file" {
            let body = self.read_document(&request.url, open_file(&request.url)?)?;
            return Ok(Page { url: request.url.clone(), headers: HeaderMap::new(), body });
        }

        let response = self.send(request, HeaderMap::new(), reporter)?;
        let url = response.url().clone();
        if response.content_length().is_some_and(|length| length > limits::DOCUMENT_BYTES) {
            return Err(document_too_large(&url).into());
        }
        let headers = response.headers().clone();
        let body = self.read_document(&url, response)?;
        Ok(Page { url, headers, body })
    }

    fn read_document(&self, url: &Url, source: impl Read) -> Result<Vec<u8>, Failure> {
        match files::read_up_to(source, limits::DOCUMENT_BYTES) {
            Ok(Some(body)) => Ok(body),
            Ok(None) => Err(document_too_large(url).into()),
            Err(error) => Err(Failure::of_read(url, &error, self.stall_timeout)),
        }
    }

    /// Sends a request once, and returns the response if it is a success.
    ///
    /// Redirects are followed here, because reqwest can hand a credential to another origin on the second hop.
    pub(super) fn send(
        &self,
        request: &Request,
        mut headers: HeaderMap,
        reporter: Reporter,
    ) -> Result<Response, Failure> {
        if self.offline {
            let message = format!("{} is needed, but --offline is set", redacted(&request.url));
            return Err(Code::NotCached.because(message).hint("run it again without --offline").into());
        }
        // The pin covers the file as it was published, so it must not be compressed on the way.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        headers.insert(header::ACCEPT, HeaderValue::from_static(request.accept));
        let client = self.clients.get(request, self.env, self.stall_timeout)?;

        let mut url = request.url.clone();
        let mut has_left_tls = request.leaves_tls;
        for _ in 0..=MAX_REDIRECTS {
            interrupt::check()?;
            if has_left_tls && request.integrity == Integrity::FirstUse {
                let why = "an https source leads to this plain http address, and no digest is known to check it by";
                return Err(Failure::new(FailureKind::LeftTls, &url, why).hint("have the server give an https address"));
            }

            let mut hop = client.request(request.method.clone(), url.clone()).headers(headers.clone());
            if let Some(credential) = self.credential_for(request, &url, reporter) {
                hop = hop.header(header::AUTHORIZATION, credential);
            }
            if let Some((media_type, body)) = &request.body {
                hop = body.attach(hop.header(header::CONTENT_TYPE, *media_type), self.stall_timeout)?;
            }
            let response = hop.send().map_err(|error| Failure::of_send(&url, &error, self.env, self.stall_timeout))?;
            reporter.detail(format!("{} {}: {}", request.method, redacted(&url), response.status()));
            if response.status().is_success() {
                return Ok(response);
            }

            let Some(next) = redirect_target(&url, &response) else {
                return Err(Failure::of_status(&url, &response));
            };
            github::refuse_login_page(&url, &next)?;
            has_left_tls = leaves_tls(&url, &next);
            url = next;
        }
        Err(Failure::new(FailureKind::Unusable, &request.url, format!("more than {MAX_REDIRECTS} redirects")))
    }

    /// The credential for one hop of a request: its own while it stays at its origin, or else a login from netrc.
    fn credential_for(&self, request: &Request, hop: &Url, reporter: Reporter) -> Option<HeaderValue> {
        if request.credential.is_some() && hop.origin() == request.url.origin() {
            return request.credential.clone();
        }
        if !request.uses_netrc {
            return None;
        }
        self.netrc.get_or_init(|| Netrc::load(self.env, reporter)).credential(&request.url, hop)
    }
}

/// Opens the file that a `file:` URL names.
pub(super) fn open_file(url: &Url) -> Result<File, Failure> {
    let unusable =
        |why: &str| Failure::new(FailureKind::Unusable, url, why).hint("check the path: it is file:///ABSOLUTE/PATH");

    let path = url.to_file_path().map_err(|()| unusable("not a path on this machine"))?;
    let file = File::open(path).map_err(|error| unusable(&error.to_string()))?;
    if file.metadata().map_err(|error| unusable(&error.to_string()))?.is_dir() {
        return Err(unusable("it is a directory"));
    }
    Ok(file)
}

fn document_too_large(url: &Url) -> Error {
    let limit = limits::DOCUMENT_BYTES / limits::MIB;
    Code::TooLarge
        .because(format!("{} is larger than the limit of {limit} MiB", redacted(url)))
        .hint("check that this is the right address, and any proxy in the way")
}

fn leaves_tls(from: &Url, to: &Url) -> bool {
    from.scheme() == "https" && to.scheme() == "http"
}

/// Where `response` redirects to. A server cannot redirect to a local file.
fn redirect_target(from: &Url, response: &Response) -> Option<Url> {
    if !response.status().is_redirection() {
        return None;
    }
    let location = str::from_utf8(response.headers().get(header::LOCATION)?.as_bytes()).ok()?;
    from.join(location).ok().filter(|target| matches!(target.scheme(), "https" | "http"))
}
