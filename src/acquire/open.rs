//! From a source to an open transfer.

use super::Acquirer;
use crate::{
    http::{Failure, Integrity, Request, RetryPolicy, Transfer},
    model::{Reporter, Source},
};

impl<'a> Acquirer<'a> {
    /// Asks for the plain address first, so that a public file costs one request and no API call.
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
        let plain = match source {
            Source::Url(url) => self.http.request(url)?,
            Source::Npm { package, version } => self.npm.usual_tarball(package, version)?,
            Source::Wheel(wheel) => return open(self.index.locate(&wheel.project(), wheel.as_str(), reporter)?),
            Source::Sdist { project, file, .. } => return open(self.index.locate(project, file, reporter)?),
        };
        let asked = plain.url.clone();
        let not_found = match open(plain) {
            Err(failure) if matches!((failure.status(), source), (Some(404), _) | (Some(401), Source::Url(_))) => {
                failure
            }
            opened => return opened,
        };
        let detour = match source {
            Source::Url(url) => self.http.private_asset(url, reporter)?,
            Source::Npm { package, version } => Some(self.npm.listed_tarball(package, version, reporter)?),
            Source::Wheel(_) | Source::Sdist { .. } => None,
        };
        detour.filter(|request| request.url != asked).map_or(Err(not_found), open)
    }
}
