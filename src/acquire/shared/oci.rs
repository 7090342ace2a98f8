//! An OCI registry as a store of files: as much of the distribution protocol as that takes.

use std::{
    net::IpAddr,
    sync::{
        Arc, Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use fs_err as fs;
use reqwest::{
    Method,
    header::{HeaderMap, HeaderValue, LOCATION, WWW_AUTHENTICATE},
};
use serde_json::{Value, json};
use url::Url;

use super::docker;
use crate::{
    http::{Failure, FailureKind, Http, Integrity, Request, RequestBody, RetryPolicy, Transfer, bearer, retrying},
    model::{Digest, Error, Reporter, Result},
};

const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const FILE_TYPE: &str = "application/octet-stream";
const EMPTY_CONFIG: &[u8] = b"{}";

pub struct Registry {
    /// As it was written, for messages.
    host: String,
    /// `SCHEME://HOST/v2/`.
    api: Url,
    repository: String,
    will_push: AtomicBool,
    access: OnceLock<Result<Access>>,
    /// Pushes share blobs, and a registry may refuse a manifest while one of its blobs is uploaded again.
    pushing: Mutex<()>,
}

enum Access {
    /// The same with every request: a login, or nothing.
    Fixed(Option<HeaderValue>),
    /// The request for a token, and the last token that it gave.
    Tokens(Box<Request>, Mutex<Option<HeaderValue>>),
}

impl Registry {
    pub fn at(url: &Url) -> Result<Self, String> {
        if !url.username().is_empty() || url.password().is_some() {
            return Err("an oci:// address holds no login: use `docker login`".to_owned());
        }
        let usage = || "write oci://HOST/REPOSITORY, in lower case and with no tag".to_owned();
        let (host, name) = (url.authority(), url.path().trim_matches('/'));
        let is_name = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-/".contains(c);
        if host.is_empty() || name.is_empty() || !name.chars().all(is_name) || url.query().is_some() {
            return Err(usage());
        }
        // Docker too takes a registry on this machine to speak plain HTTP.
        let bare_host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback =
            bare_host == "localhost" || bare_host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        let scheme = if is_loopback || url.scheme() == "oci+http" { "http" } else { "https" };
        Ok(Self {
            host: host.to_owned(),
            api: format!("{scheme}://{}/v2/", docker::host_of(host)).parse().map_err(|_| usage())?,
            repository: name.to_owned(),
            will_push: AtomicBool::new(false),
            access: OnceLock::new(),
            pushing: Mutex::default(),
        })
    }

    /// Has even the first token be one to push with. Quay creates a repository only when asked for
    /// that, and refuses a pull until then.
    pub(super) fn expect_push(&self) {
        self.will_push.store(true, Ordering::Relaxed);
    }

    pub fn pull<'a>(&self, sha256: Digest, http: &'a Http<'a>, reporter: Reporter<'a>) -> Result<Option<Transfer<'a>>> {
        let blob = self.request(Method::GET, &format!("blobs/sha256:{sha256}"));
        let blob = Request { retry_policy: RetryPolicy::Shortcut, integrity: Integrity::Pinned, ..blob };
        match self.authorized(blob, http, reporter, |request| Transfer::open(http, request, 0, reporter)) {
            Err(failure) if failure.status() == Some(404) => Ok(None),
            opened => opened.map(Some).map_err(|failure| self.explain(failure)),
        }
    }

    /// Uploads a file unless it is there, and tags it: garbage collection keeps only what a tag leads to.
    /// Returns whether it was uploaded.
    pub fn push(&self, sha256: Digest, size: u64, file: fs::File, http: &Http, reporter: Reporter) -> Result<bool> {
        let config = Digest::of(EMPTY_CONFIG);
        let describe =
            |kind, sha256, size| json!({ "mediaType": kind, "digest": format!("sha256:{sha256}"), "size": size });
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST_TYPE,
            "artifactType": "application/vnd.hatpin.download.v1",
            "config": describe("application/vnd.oci.empty.v1+json", config, EMPTY_CONFIG.len() as u64),
            "layers": [describe(FILE_TYPE, sha256, size)],
        });
        let tag = Request {
            body: Some((MANIFEST_TYPE, RequestBody::Bytes(manifest.to_string().into()))),
            ..self.request(Method::PUT, &format!("manifests/sha256-{sha256}"))
        };
        let (file, mut uploaded) = (RequestBody::File(Arc::new(file.into()), size), false);

        let _turn = self.pushing.lock();
        // An upload that broke off cannot be sent to the same address again, so a new try starts from the top.
        let pushed = retrying(RetryPolicy::Full, reporter, || {
            uploaded |= self.upload(sha256, &file, http, reporter)?;
            self.upload(config, &RequestBody::Bytes(EMPTY_CONFIG.into()), http, reporter)?;
            self.send(tag.clone(), http, reporter)
        });
        pushed.map(|_| uploaded).map_err(|failure| {
            let error = self.explain(failure);
            Error { message: format!("cannot push {sha256} to {}: {error}", self.host), ..error }
        })
    }

    fn upload(&self, sha256: Digest, content: &RequestBody, http: &Http, reporter: Reporter) -> Result<bool, Failure> {
        match self.send(self.request(Method::HEAD, &format!("blobs/sha256:{sha256}")), http, reporter) {
            Err(failure) if failure.status() == Some(404) => {}
            found => return found.map(|_| false),
        }
        let start = self.request(Method::POST, "blobs/uploads/");
        let start = Request { body: Some((FILE_TYPE, RequestBody::Bytes(Vec::new()))), ..start };
        let started = self.send(start.clone(), http, reporter)?;
        let mut url = (started.get(LOCATION).and_then(|place| start.url.join(place.to_str().ok()?).ok()))
            .filter(|url| matches!(url.scheme(), "https" | "http"))
            .ok_or_else(|| Failure::new(FailureKind::Unusable, &start.url, "it names no place for the upload"))?;
        url.query_pairs_mut().append_pair("digest", &format!("sha256:{sha256}"));
        let finish = Request { url, method: Method::PUT, body: Some((FILE_TYPE, content.clone())), ..start };
        self.send(finish, http, reporter).map(|_| true)
    }

    fn request(&self, method: Method, path: &str) -> Request {
        let mut url = self.api.clone();
        url.set_path(&format!("/v2/{}/{path}", self.repository));
        Request { method, retry_policy: RetryPolicy::OneTry, uses_netrc: false, ..Request::new(url) }
    }

    fn send(&self, request: Request, http: &Http, reporter: Reporter) -> Result<HeaderMap, Failure> {
        self.authorized(request, http, reporter, |request| Ok(http.page(&request, reporter)?.headers))
    }

    fn authorized<T>(
        &self,
        request: Request,
        http: &Http,
        reporter: Reporter,
        attempt: impl Fn(Request) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        // An upload may be sent to another host.
        let is_ours = request.url.origin() == self.api.origin();
        let with = |it: Option<HeaderValue>| attempt(Request { credential: it.filter(|_| is_ours), ..request.clone() });
        let access = self.access.get_or_init(|| self.greet(http, reporter).map_err(|failure| self.explain(failure)));
        let (service, held) = match access.as_ref().map_err(Clone::clone)? {
            Access::Fixed(credential) => return with(credential.clone()),
            Access::Tokens(service, held) => (service, || held.lock().unwrap_or_else(PoisonError::into_inner)),
        };
        let token = held().clone();
        match with(token) {
            // A token may last only a minute.
            Err(failure) if failure.status() == Some(401) => {
                let fresh = new_token(service, http, reporter)?;
                held().clone_from(&fresh);
                with(fresh)
            }
            outcome => outcome,
        }
    }

    /// Asks how to log in. Only this answer is heeded, so that a host which a blob redirects to
    /// cannot ask for the password.
    fn greet(&self, http: &Http, reporter: Reporter) -> Result<Access, Failure> {
        let ask = |url| Request { retry_policy: RetryPolicy::Shortcut, uses_netrc: false, ..Request::new(url) };
        let headers = match http.page(&ask(self.api.clone()), reporter) {
            Ok(page) => page.headers,
            Err(Failure { cause: FailureKind::Status(status, headers), .. }) if status.is_client_error() => *headers,
            Err(failure) => return Err(failure),
        };
        let offers = headers.get_all(WWW_AUTHENTICATE).into_iter().filter_map(|offer| offer.to_str().ok());
        let challenges: Vec<_> = offers.flat_map(http_auth::parse_challenges).flatten().collect();
        if challenges.is_empty() {
            return Ok(Access::Fixed(None));
        }
        let login = docker::login(docker::host_of(&self.host), http, reporter)?;
        let Some(challenge) = challenges.iter().find(|it| it.scheme.eq_ignore_ascii_case("bearer")) else {
            return Ok(Access::Fixed(login));
        };
        let parameter =
            |name| Some(challenge.params.iter().find(|it| it.0.eq_ignore_ascii_case(name))?.1.to_unescaped());
        let mut realm = (parameter("realm").and_then(|realm| self.api.join(&realm).ok()))
            .filter(|realm| ["https", self.api.scheme()].contains(&realm.scheme()))
            .ok_or_else(|| Failure::new(FailureKind::Unusable, &self.api, "it names no https address for tokens"))?;
        let actions = if self.will_push.load(Ordering::Relaxed) { "pull,push" } else { "pull" };
        realm
            .query_pairs_mut()
            .extend_pairs(parameter("service").map(|service| ("service", service)))
            .append_pair("scope", &format!("repository:{}:{actions}", self.repository));
        let service = Request { credential: login, ..ask(realm) };
        let token = new_token(&service, http, reporter)?;
        Ok(Access::Tokens(Box::new(service), Mutex::new(token)))
    }

    fn explain(&self, failure: Failure) -> Error {
        match (failure.status(), &failure.cause) {
            (Some(401 | 403), _) => {
                failure.error.hint(format!("run `docker login {}`, and check that account's access", self.host))
            }
            (_, FailureKind::Unusable) => failure.error,
            _ => failure.error.hint("check the registry's address, and that it is running"),
        }
    }
}

fn new_token(service: &Request, http: &Http, reporter: Reporter) -> Result<Option<HeaderValue>, Failure> {
    let answer: Value = serde_json::from_slice(&http.page(service, reporter)?.body).unwrap_or_default();
    let token = ["token", "access_token"].iter().find_map(|key| answer[key].as_str().filter(|it| !it.is_empty()));
    token.map(bearer).ok_or_else(|| Failure::new(FailureKind::Unusable, &service.url, "it answers with no token"))
}
