//! Downloads a tool's own package from its URL, so that the package manager needs no access to that server.

use std::path::Path;

use url::Url;

use crate::{
    lock::LockInputs,
    maintain::{context::ToolContext, own_files::HashedFile},
    model::{Code, Download, Result, Source},
};

/// The URL of the tool's own package, or `None` if it comes from a registry.
pub fn url_of(inputs: &LockInputs) -> Result<Option<Url>> {
    inputs.own_url(&inputs.version).map_err(|why| Code::BadManifest.because(why).hint("check `url`"))
}

pub fn save(context: &ToolContext, url: Url, path: &Path) -> Result<HashedFile> {
    let download = Download::first_use(Source::Url(url), []);
    let saved = context.acquirer().acquire(&[&download], context.reporter, &mut |_, bytes| Ok(bytes.save_as(path)?))?;
    Ok(HashedFile::new(download.source, saved.sha256))
}
