//! HTTP with hatpin's rules: mirrors, credentials bound to their origin, retries and resuming.

mod client;
mod credentials;
mod failure;
pub mod github;
mod netrc;
mod request;
mod retry;
mod roots;
mod route;
pub mod settings_file;
mod transfer;

use std::{sync::OnceLock, time::Duration};

pub use credentials::{basic, basic_encoded, bearer};
pub use failure::{Failure, FailureKind};
pub use request::{Integrity, Mirror, Request, RequestBody, RetryPolicy};
use reqwest::{
    blocking::Response,
    header::{self, HeaderMap},
};
pub use retry::retrying;
pub use route::ConnectionSettings;
pub use transfer::Transfer;
use url::Url;

use self::{client::Clients, netrc::Netrc};
use crate::{
    model::{Code, Env, Reporter, Result, limits, redacted},
    sys::{files, interrupt},
};

const MAX_REDIRECTS: usize = 10;

pub struct Http<'a> {
    pub env: &'a Env,
    pub offline: bool,
    pub stall_timeout: Duration,
    mirrors: Vec<Mirror>,
    clients: Clients,
    netrc: OnceLock<Netrc>,
}

/// A small answer, read whole.
pub struct Page {
    /// After redirects.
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
        Ok(Request::new(request::mirrored(url, &self.mirrors)?))
    }

    /// A request for an address that the answer from `page` gave.
    pub fn follow(&self, page: &Url, link: &Url) -> Result<Request> {
        let request = self.request(link)?;
        Ok(Request { leaves_tls: leaves_tls(page, link) && leaves_tls(page, &request.url), ..request })
    }

    /// Gets a small document, with retries.
    pub fn page(&self, request: &Request, reporter: Reporter) -> Result<Page, Failure> {
        retrying(request.retry_policy, reporter, || self.page_once(request, reporter))
    }

    pub fn page_once(&self, request: &Request, reporter: Reporter) -> Result<Page, Failure> {
        let (url, headers, body) = if request.url.scheme() == "file" {
            let body = files::read_up_to(transfer::open_file(&request.url)?, limits::DOCUMENT_BYTES);
            (request.url.clone(), HeaderMap::new(), body)
        } else {
            let response = self.send(request, HeaderMap::new(), reporter)?;
            let (url, headers) = (response.url().clone(), response.headers().clone());
            let may_fit = response.content_length().is_none_or(|stated| stated <= limits::DOCUMENT_BYTES);
            (url, headers, if may_fit { files::read_up_to(response, limits::DOCUMENT_BYTES) } else { Ok(None) })
        };
        let body = body.map_err(|error| Failure::of_read(&url, &error, self.stall_timeout))?.ok_or_else(|| {
            let limit = limits::DOCUMENT_BYTES / limits::MIB;
            Code::TooLarge
                .because(format!("{} is larger than the limit of {limit} MiB", redacted(&url)))
                .hint("check that this is the right address, and any proxy in the way")
        })?;
        Ok(Page { url, headers, body })
    }

    /// One attempt. Redirects are followed here, because the client's own following can hand a
    /// credential to another origin on the second hop.
    fn send(&self, request: &Request, mut headers: HeaderMap, reporter: Reporter) -> Result<Response, Failure> {
        if self.offline {
            let message = format!("{} is needed, but --offline is set", redacted(&request.url));
            return Err(Code::NotCached.because(message).hint("run it again without --offline").into());
        }
        // The pin covers the file as published, so no coding may be added on the way.
        headers.insert(header::ACCEPT_ENCODING, header::HeaderValue::from_static("identity"));
        headers.insert(header::ACCEPT, header::HeaderValue::from_static(request.accept));
        let client = self.clients.get(request, self.env, self.stall_timeout)?;
        let netrc = request.uses_netrc.then(|| self.netrc.get_or_init(|| Netrc::load(self.env, reporter)));

        let (mut url, mut has_left_tls) = (request.url.clone(), request.leaves_tls);
        for _ in 0..=MAX_REDIRECTS {
            interrupt::check()?;
            if has_left_tls && request.integrity == Integrity::FirstUse {
                let why = "an https source leads to this plain http address, and no digest is known to check it by";
                return Err(Failure::new(FailureKind::LeftTls, &url, why).hint("have the server give an https address"));
            }
            let mut hop = client.request(request.method.clone(), url.clone()).headers(headers.clone());
            if let Some(credential) = request.credential_for(&url).or_else(|| netrc?.credential(&request.url, &url)) {
                hop = hop.header(header::AUTHORIZATION, credential);
            }
            if let Some((kind, content)) = &request.body {
                hop = content.attach(hop.header(header::CONTENT_TYPE, *kind), self.stall_timeout)?;
            }
            let response = hop.send().map_err(|error| Failure::of_send(&url, &error, self.env, self.stall_timeout))?;
            reporter.detail(format!("{} {}: {}", request.method, redacted(&url), response.status()));
            if response.status().is_success() {
                return Ok(response);
            }
            let next = redirect_target(&url, &response).ok_or_else(|| Failure::of_status(&url, &response))?;
            github::refuse_login_page(&url, &next)?;
            (has_left_tls, url) = (leaves_tls(&url, &next), next);
        }
        Err(Failure::new(FailureKind::Unusable, &request.url, format!("more than {MAX_REDIRECTS} redirects")))
    }
}

fn leaves_tls(from: &Url, to: &Url) -> bool {
    (from.scheme(), to.scheme()) == ("https", "http")
}

fn redirect_target(from: &Url, response: &Response) -> Option<Url> {
    let location = response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection())?;
    let target = from.join(str::from_utf8(location.as_bytes()).ok()?).ok()?;
    matches!(target.scheme(), "https" | "http").then_some(target)
}

fn header_text(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
