//! Has the signer of a tool's own files checked, before any of them is run.

use super::{
    PinSettings,
    signer_check::{HashedFile, SignerCheck, SignerReport},
};
use crate::{
    lock::{Ecosystem, Lock},
    maintain::MaintainContext,
    manifest::Pin,
    model::{Reporter, Result, Signers, Source, ToolName},
};

/// `pin` is the one that is being moved, if any. Format 1 can record no signer, so nothing is asked for it.
pub fn vouch(
    context: &MaintainContext,
    terms: PinSettings,
    tool: &ToolName,
    pin: Option<Pin>,
    files: &[HashedFile],
    reporter: Reporter,
) -> Result<Vec<SignerReport>> {
    if terms.format == 1 {
        return Ok(Vec::new());
    }
    let (recorded, pinned) =
        (pin.map(|pin| pin.tool.signers()).unwrap_or_default(), pin.map(pinned_files).transpose()?);
    let (acquirer, upstreams, is_waived) = (&context.acquirer, &context.upstreams, terms.waivers.accept_signer);
    let pinned = &pinned.unwrap_or_default();
    SignerCheck { tool, recorded: &recorded, pinned, is_waived, acquirer, upstreams, reporter }.run(files)
}

/// The signers to write, if they are not those that are written.
pub fn changed_signers(written: Signers, vouched: &[SignerReport]) -> Option<Signers> {
    let mut signers = written.clone();
    for SignerReport { publisher, signer, .. } in vouched {
        signers.remove(publisher);
        signers.extend(signer.clone().map(|signer| (*publisher, signer)));
    }
    (signers != written).then_some(signers)
}

pub fn pinned_files(pin: Pin) -> Result<Vec<HashedFile>> {
    match pin.lock() {
        Some(lock) => Ok(lock.map(own_files).unwrap_or_default()),
        None => pin
            .artifacts(None)
            .map(|it| {
                Ok(HashedFile {
                    source: it.source(&pin.tool.version)?,
                    sha256: it.sha256,
                    published_digests: Vec::new(),
                })
            })
            .collect(),
    }
}

/// Those of the tool's own package, and not of its dependencies.
pub fn own_files(lock: &Lock) -> Vec<HashedFile> {
    let version = &lock.made_from.version;
    let is_own = |source: &Source| match (&lock.made_from.ecosystem, source) {
        (Ecosystem::Python { requirements, .. }, Source::Wheel(wheel)) => requirements
            .first()
            .is_some_and(|own| own.fill(version).is_ok_and(|own| own.name.as_ref() == wheel.project())),
        (Ecosystem::Node { package: own, .. }, Source::Npm { package, version: its }) => {
            (own, version) == (package, its)
        }
        _ => false,
    };
    let own = lock.files().into_iter().filter(|(source, _)| is_own(source));
    // One from a URL is not its namesake in a registry.
    let url = lock.made_from.own_url(version).ok().flatten();
    own.map(|(source, sha256)| HashedFile {
        source: url.clone().map_or(source, Source::Url),
        sha256,
        published_digests: Vec::new(),
    })
    .collect()
}
