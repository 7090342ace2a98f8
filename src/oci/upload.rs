//! Puts a blob into a repository. Each function tries once: an upload that broke off cannot go to the same address
//! again, so the caller retries from the start.

use std::{fs::File, sync::Arc};

use reqwest::{
    Method,
    header::{HeaderMap, LOCATION},
};
use url::Url;

use super::{Descriptor, Registry, Repository, media_type};
use crate::{
    http::{Failure, FailureKind, Http, Request, RequestBody},
    model::{Event, Reporter, limits::MIB},
};

/// Some registries, and the proxies in front of them, refuse a request of more than 100 MB.
const CHUNK_BYTES: u64 = 32 * MIB;

/// An upload that the registry has begun.
struct UploadSession {
    /// Where the next request goes.
    url: Url,
    chunk_bytes: u64,
}

impl Registry {
    /// Uploads a blob, in chunks if it is a large file.
    pub fn upload(
        &self,
        blob: &Descriptor,
        content: &RequestBody,
        http: &Http,
        reporter: Reporter,
    ) -> Result<(), Failure> {
        let mut session = self.start_upload(http, reporter)?;
        if let RequestBody::File(file, _) = content
            && blob.size > session.chunk_bytes
        {
            match self.send_chunks(&mut session, file, blob.size, http, reporter) {
                Ok(()) => return self.finish_upload(session, blob, RequestBody::Bytes(Vec::new()), http, reporter),
                // Google's registry, for one, takes a blob only in one piece.
                Err(failure) if matches!(failure.status(), Some(400 | 404 | 405 | 416 | 501)) => {
                    session = self.start_upload(http, reporter)?;
                }
                Err(failure) => return Err(failure),
            }
        }
        self.finish_upload(session, blob, content.clone(), http, reporter)
    }

    /// Asks the registry to link a blob from another of its repositories, and returns whether the blob is now here.
    pub(super) fn mount(
        &self,
        blob: &Descriptor,
        source: &Repository,
        http: &Http,
        reporter: Reporter,
    ) -> Result<bool, Failure> {
        let mut request = self.upload_request();
        request.url.query_pairs_mut().append_pair("mount", &format!("sha256:{}", blob.digest));
        request.url.query_pairs_mut().append_pair("from", &source.name);
        // A registry that declines may answer with an error, or with 202 and a new upload. Only asking again tells.
        if let Err(failure) = self.send(request, http, reporter) {
            reporter.detail(format!("not mounted: {}", failure.error));
        }
        self.has_blob(blob, http, reporter)
    }

    fn upload_request(&self) -> Request {
        let mut request = self.request(Method::POST, "blobs/uploads/");
        request.body = Some((media_type::BYTES, RequestBody::Bytes(Vec::new())));
        request
    }

    fn start_upload(&self, http: &Http, reporter: Reporter) -> Result<UploadSession, Failure> {
        let request = self.upload_request();
        let headers = self.send(request.clone(), http, reporter)?;
        let minimum = headers.get("oci-chunk-min-length").and_then(|length| length.to_str().ok()?.parse().ok());
        Ok(UploadSession { url: next_url(&request.url, &headers)?, chunk_bytes: CHUNK_BYTES.max(minimum.unwrap_or(0)) })
    }

    fn send_chunks(
        &self,
        session: &mut UploadSession,
        file: &Arc<File>,
        size: u64,
        http: &Http,
        reporter: Reporter,
    ) -> Result<(), Failure> {
        let mut start = 0;
        while start < size {
            let end = size.min(start.saturating_add(session.chunk_bytes));
            let request = Request {
                method: Method::PATCH,
                url: session.url.clone(),
                body: Some((media_type::BYTES, RequestBody::Chunk(file.clone(), start..end))),
                ..self.upload_request()
            };
            session.url = next_url(&session.url, &self.send(request, http, reporter)?)?;
            reporter.send(Event::Bytes { done: end, total: Some(size) });
            start = end;
        }
        Ok(())
    }

    fn finish_upload(
        &self,
        UploadSession { mut url, .. }: UploadSession,
        blob: &Descriptor,
        rest: RequestBody,
        http: &Http,
        reporter: Reporter,
    ) -> Result<(), Failure> {
        url.query_pairs_mut().append_pair("digest", &format!("sha256:{}", blob.digest));
        let request =
            Request { method: Method::PUT, url, body: Some((media_type::BYTES, rest)), ..self.upload_request() };
        self.send(request, http, reporter)?;
        Ok(())
    }
}

/// Where the upload continues, according to the answer from `asked`.
fn next_url(asked: &Url, answer: &HeaderMap) -> Result<Url, Failure> {
    let location = answer.get(LOCATION).and_then(|location| location.to_str().ok());
    match location.map(|location| asked.join(location)) {
        Some(Ok(url)) if matches!(url.scheme(), "https" | "http") => Ok(url),
        _ => Err(Failure::new(FailureKind::Unusable, asked, "it names no place for the upload")),
    }
}
