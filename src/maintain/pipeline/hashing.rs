//! The download step of `digest` and `check --remote`, which need only the digest of each file.

use crate::{
    acquire::Acquirer,
    http::RetryPolicy,
    maintain::report::SourceReport,
    model::{Code, Download, Reporter, Result, Target, ToolName},
    ops::Context,
    sys::interrupt,
};

pub struct TargetDownload {
    pub target: Target,
    pub download: Download,
    /// The pinned size, if the file must have it.
    pub size: Option<u64>,
}

/// Asks every source, and reports on each. Unlike an install, which needs only one of several alternatives, this
/// needs them all, so each gets the full number of retries.
pub fn hash_sources(
    context: &Context,
    acquirer: &Acquirer,
    tool: &ToolName,
    downloads: &[TargetDownload],
) -> Result<Vec<SourceReport>> {
    let subject = |wanted: &TargetDownload| format!("{tool} {} {}", wanted.target, wanted.download.source.kind());
    let reports = context.each(downloads, subject, |wanted, reporter| hash_source(acquirer, wanted, reporter));
    interrupt::check()?;
    Ok(reports)
}

fn hash_source(acquirer: &Acquirer, wanted: &TargetDownload, reporter: Reporter) -> SourceReport {
    let source = &wanted.download.source;
    let mut report = SourceReport { target: wanted.target, source: source.clone(), sha256: None, error: None };
    match (acquirer.hash(&wanted.download, RetryPolicy::Full, reporter), wanted.size) {
        (Ok(file), Some(size)) if file.size != size => {
            let message = format!("{source} has {} bytes, but its `size` is {size}", file.size);
            report.error = Some(Code::DigestMismatch.because(message));
        }
        (Ok(file), _) => report.sha256 = Some(file.sha256),
        (Err(error), _) => report.error = Some(error),
    }
    report
}
