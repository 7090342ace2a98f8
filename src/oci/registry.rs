//! A client for one repository of an OCI registry: logging in, and the requests for blobs and manifests.

use std::sync::{Mutex, OnceLock, PoisonError};

use reqwest::{
    Method,
    header::{HeaderMap, HeaderValue, WWW_AUTHENTICATE},
};
use serde_json::Value;
use url::Url;

use super::{Descriptor, Repository, login, media_type};
use crate::{
    http::{Failure, FailureKind, Http, Integrity, Request, RequestBody, RetryPolicy, Transfer, bearer},
    model::{Digest, Error, Reporter, Result},
};

pub struct Registry {
    pub(super) repository: Repository,
    /// For logging in and for pulling. A push is always retried in full.
    retry_policy: RetryPolicy,
    /// The scopes to ask a token for, if more than pulling is needed.
    push_scopes: OnceLock<Vec<String>>,
    authorization: OnceLock<Result<Authorization>>,
}

enum Authorization {
    /// The same header, or none, goes with every request.
    Fixed(Option<HeaderValue>),
    /// Short-lived tokens come from a token service.
    Bearer { token_request: Box<Request>, token: Mutex<Option<HeaderValue>> },
}

impl Registry {
    pub fn new(repository: Repository, retry_policy: RetryPolicy) -> Self {
        Self { repository, retry_policy, push_scopes: OnceLock::new(), authorization: OnceLock::new() }
    }

    pub fn host(&self) -> &str {
        &self.repository.host
    }

    /// Asks for the right to push, and to mount blobs from `mount_source`. Call this before the first request:
    /// Quay creates a repository only when a token for pushing is requested, and refuses a pull until then.
    pub fn expect_push(&self, mount_source: Option<&Repository>) {
        let mut scopes = vec![format!("repository:{}:pull,push", self.repository.name)];
        if let Some(source) = mount_source {
            scopes.push(format!("repository:{}:pull", source.name));
        }
        self.push_scopes.get_or_init(|| scopes);
    }

    /// Starts to download a blob, which the caller must verify. Returns `None` if the registry lacks it.
    pub fn open_blob<'a>(
        &self,
        digest: Digest,
        http: &'a Http<'a>,
        reporter: Reporter<'a>,
    ) -> Result<Option<Transfer<'a>>> {
        let mut request = self.request(Method::GET, &format!("blobs/sha256:{digest}"));
        request.retry_policy = self.retry_policy;
        request.integrity = Integrity::Pinned;
        let opened = self.authorized(request, http, reporter, |request| Transfer::open(http, request, 0, reporter));
        self.unless_missing(opened)
    }

    /// Gets the manifest or index with this tag or `sha256:` digest. Returns `None` if the registry lacks it.
    pub(super) fn get_manifest(&self, name: &str, http: &Http, reporter: Reporter) -> Result<Option<Vec<u8>>> {
        let mut request = self.request(Method::GET, &format!("manifests/{name}"));
        request.retry_policy = self.retry_policy;
        request.accept = media_type::ANY_MANIFEST;
        let body = self.authorized(request, http, reporter, |request| Ok(http.page(&request, reporter)?.body));
        self.unless_missing(body)
    }

    /// Stores a manifest or an index under this tag or `sha256:` digest. It is tried once.
    pub fn put_manifest(
        &self,
        name: &str,
        media_type: &'static str,
        bytes: &[u8],
        http: &Http,
        reporter: Reporter,
    ) -> Result<(), Failure> {
        let mut request = self.request(Method::PUT, &format!("manifests/{name}"));
        request.body = Some((media_type, RequestBody::Bytes(bytes.to_vec())));
        self.send(request, http, reporter)?;
        Ok(())
    }

    /// Whether the repository has this blob. It is asked once.
    pub fn has_blob(&self, blob: &Descriptor, http: &Http, reporter: Reporter) -> Result<bool, Failure> {
        let request = self.request(Method::HEAD, &format!("blobs/sha256:{}", blob.digest));
        match self.send(request, http, reporter) {
            Ok(_) => Ok(true),
            Err(failure) if failure.status() == Some(404) => Ok(false),
            Err(failure) => Err(failure),
        }
    }

    /// Turns a failed request into an error whose hint suits a registry.
    pub fn explain(&self, failure: Failure) -> Error {
        if matches!(failure.status(), Some(401 | 403)) {
            failure.error.hint(format!("run `docker login {}`, and check that account's access", self.host()))
        } else if matches!(failure.cause, FailureKind::Unusable) {
            failure.error
        } else {
            failure.error.hint("check the registry's address, and that it is running")
        }
    }

    fn unless_missing<T>(&self, outcome: Result<T, Failure>) -> Result<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(failure) if failure.status() == Some(404) => Ok(None),
            Err(failure) => Err(self.explain(failure)),
        }
    }

    /// A request for a path below the repository, which is tried once.
    pub(super) fn request(&self, method: Method, path: &str) -> Request {
        let mut url = self.repository.api.clone();
        url.set_path(&format!("/v2/{}/{path}", self.repository.name));
        Request { method, retry_policy: RetryPolicy::OneTry, uses_netrc: false, ..Request::new(url) }
    }

    /// Sends a request, and returns the headers of the answer.
    pub(super) fn send(&self, request: Request, http: &Http, reporter: Reporter) -> Result<HeaderMap, Failure> {
        self.authorized(request, http, reporter, |request| Ok(http.page(&request, reporter)?.headers))
    }

    /// Calls `send` with the request and its credential, and again with a new token if the old one has expired.
    fn authorized<T>(
        &self,
        request: Request,
        http: &Http,
        reporter: Reporter,
        send: impl Fn(Request) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let send_with = |credential: Option<HeaderValue>| {
            let mut request = request.clone();
            // An upload may be directed to another host, which must not see the credential.
            if request.url.origin() == self.repository.api.origin() {
                request.credential = credential;
            }
            send(request)
        };

        let authorization =
            self.authorization.get_or_init(|| self.log_in(http, reporter).map_err(|failure| self.explain(failure)));
        match authorization.as_ref().map_err(Clone::clone)? {
            Authorization::Fixed(credential) => send_with(credential.clone()),
            Authorization::Bearer { token_request, token } => {
                let current = token.lock().unwrap_or_else(PoisonError::into_inner).clone();
                match send_with(current) {
                    // A token may last only a minute.
                    Err(failure) if failure.status() == Some(401) => {
                        let fresh = request_token(token_request, http, reporter)?;
                        token.lock().unwrap_or_else(PoisonError::into_inner).clone_from(&fresh);
                        send_with(fresh)
                    }
                    outcome => outcome,
                }
            }
        }
    }

    /// Asks the registry how to log in. No later challenge is obeyed, so a host that a blob redirects to cannot ask
    /// for the password.
    fn log_in(&self, http: &Http, reporter: Reporter) -> Result<Authorization, Failure> {
        let api = &self.repository.api;
        let headers = match http.page(&self.login_request(api.clone()), reporter) {
            Ok(page) => page.headers,
            Err(Failure { cause: FailureKind::Status(status, headers), .. }) if status.is_client_error() => *headers,
            Err(failure) => return Err(failure),
        };
        let header_values = headers.get_all(WWW_AUTHENTICATE).into_iter().filter_map(|value| value.to_str().ok());
        let challenges: Vec<_> = header_values.flat_map(http_auth::parse_challenges).flatten().collect();
        if challenges.is_empty() {
            return Ok(Authorization::Fixed(None));
        }

        let login = login::find(login::canonical_host(self.host()), http, reporter)?;
        let Some(challenge) = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))
        else {
            return Ok(Authorization::Fixed(login));
        };
        let token_request = Request { credential: login, ..self.login_request(self.token_url(challenge)?) };
        let token = request_token(&token_request, http, reporter)?;
        Ok(Authorization::Bearer { token_request: Box::new(token_request), token: Mutex::new(token) })
    }

    fn login_request(&self, url: Url) -> Request {
        Request { retry_policy: self.retry_policy, uses_netrc: false, ..Request::new(url) }
    }

    /// The address of the token service that a `Bearer` challenge names, with the scopes that are needed.
    fn token_url(&self, challenge: &http_auth::ChallengeRef) -> Result<Url, Failure> {
        let api = &self.repository.api;
        let parameter = |wanted: &str| {
            let (_, value) = challenge.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
            Some(value.to_unescaped())
        };
        let mut url = match parameter("realm").map(|realm| api.join(&realm)) {
            Some(Ok(url)) if url.scheme() == "https" || url.scheme() == api.scheme() => url,
            _ => return Err(Failure::new(FailureKind::Unusable, api, "it names no https address for tokens")),
        };

        if let Some(service) = parameter("service") {
            url.query_pairs_mut().append_pair("service", &service);
        }
        let pull_scope = vec![format!("repository:{}:pull", self.repository.name)];
        for scope in self.push_scopes.get().unwrap_or(&pull_scope) {
            url.query_pairs_mut().append_pair("scope", scope);
        }
        Ok(url)
    }
}

fn request_token(request: &Request, http: &Http, reporter: Reporter) -> Result<Option<HeaderValue>, Failure> {
    let answer: Value = serde_json::from_slice(&http.page(request, reporter)?.body).unwrap_or_default();
    for key in ["token", "access_token"] {
        if let Some(token) = answer[key].as_str()
            && !token.is_empty()
        {
            return Ok(bearer(token));
        }
    }
    Err(Failure::new(FailureKind::Unusable, &request.url, "it answers with no token"))
}
