//! Finds the address of a source, and opens a transfer from it.

use super::acquirer::Acquirer;
use crate::{
    http::{Failure, Integrity, Request, RetryPolicy, Transfer},
    model::{Reporter, Source},
};

impl<'a> Acquirer<'a> {
    /// Opens `source` at `offset`. The usual address is tried first, so that a public file costs one request and no
    /// call to an API.
    pub fn open(
        &self,
        source: &Source,
        offset: u64,
        retry_policy: RetryPolicy,
        integrity: Integrity,
        reporter: Reporter<'a>,
    ) -> Result<Transfer<'a>, Failure> {
        let open =
            |request| Transfer::open(self.http, Request { retry_policy, integrity, ..request }, offset, reporter);

        let usual = match source {
            Source::Url(url) => self.http.request(url)?,
            Source::Npm { package, version } => self.npm.usual_tarball(package, version)?,
            // A Python index has no usual addresses. Only its listing tells where a file is.
            Source::Wheel(wheel) => return open(self.index.locate(&wheel.project(), wheel.as_str(), reporter)?),
            Source::Sdist { project, file, .. } => return open(self.index.locate(project, file, reporter)?),
        };
        let usual_url = usual.url.clone();
        let failure = match open(usual) {
            Ok(transfer) => return Ok(transfer),
            Err(failure) => failure,
        };

        let alternative = match (source, failure.status()) {
            (Source::Url(url), Some(401 | 404)) => self.http.private_asset(url, reporter)?,
            (Source::Npm { package, version }, Some(404)) => Some(self.npm.listed_tarball(package, version, reporter)?),
            _ => None,
        };
        match alternative {
            Some(request) if request.url != usual_url => open(request),
            _ => Err(failure),
        }
    }
}
