//! HTTP with hatpin's rules: mirrors, credentials bound to their origin, retries and resuming.

mod client;
mod credentials;
mod failure;
pub mod github;
mod request;
mod retry;
mod transfer;

use std::{sync::OnceLock, time::Duration};

pub use client::{Proxies, SHORTCUT_CONNECT, USER_AGENT};
pub use credentials::{basic, bearer};
pub use failure::{Cause, Failure, root_cause};
pub use request::{Mirror, Patience, Request};
use reqwest::{
    blocking::Response,
    header::{self, HeaderMap},
};
pub use transfer::Transfer;
use url::Url;

use self::{client::Clients, credentials::Netrc, retry::Retry};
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

    /// Gets a small document, with retries.
    pub fn page(&self, request: &Request, reporter: Reporter) -> Result<Page, Failure> {
        let mut retry = Retry::new(request.patience);
        loop {
            match self.page_once(request, reporter) {
                Ok(page) => return Ok(page),
                Err(failure) => retry.wait_or_give_up(failure, reporter)?,
            }
        }
    }

    fn page_once(&self, request: &Request, reporter: Reporter) -> Result<Page, Failure> {
        let (url, headers, body) = if request.url.scheme() == "file" {
            let body = files::read_up_to(transfer::open_file(&request.url)?, limits::DOCUMENT_BYTES);
            (request.url.clone(), HeaderMap::new(), body)
        } else {
            let response = self.send(request, HeaderMap::new(), reporter)?;
            (response.url().clone(), response.headers().clone(), files::read_up_to(response, limits::DOCUMENT_BYTES))
        };
        let body = body.map_err(|error| Failure::of_read(&url, &error, self.stall_timeout))?.ok_or_else(|| {
            let limit = limits::DOCUMENT_BYTES / limits::MIB;
            Code::TooLarge.because(format!("{} is larger than the limit of {limit} MiB", redacted(&url)))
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
        let client = self.clients.get(request.patience, self.env, self.stall_timeout)?;
        let netrc = self.netrc.get_or_init(|| Netrc::load(self.env, reporter));

        let mut url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            interrupt::check()?;
            let mut hop = client.get(url.clone()).headers(headers.clone());
            if let Some(credential) = request.credential_for(&url).or_else(|| netrc.credential(&request.url, &url)) {
                hop = hop.header(header::AUTHORIZATION, credential);
            }
            let response = hop.send().map_err(|error| Failure::of_send(&url, &error, self.env, self.stall_timeout))?;
            reporter.detail(format!("GET {}: {}", redacted(&url), response.status()));
            if response.status().is_success() {
                return Ok(response);
            }
            url = redirect_target(&url, &response).ok_or_else(|| Failure::of_status(&url, &response))?;
        }
        Err(Failure::new(Cause::Unusable, &request.url, format!("more than {MAX_REDIRECTS} redirects")))
    }
}

fn redirect_target(from: &Url, response: &Response) -> Option<Url> {
    let location = response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection())?;
    let target = from.join(str::from_utf8(location.as_bytes()).ok()?).ok()?;
    matches!(target.scheme(), "https" | "http").then_some(target)
}

fn header_text(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
