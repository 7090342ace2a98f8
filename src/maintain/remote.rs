//! Proves that each source still serves its pinned bytes. No cache takes part.

use std::collections::BTreeSet;

use super::{
    digest::Answer,
    signer_check::{SignerCheck, SignerReport},
    signers::pinned_files,
    upstream::provenance::Provenance,
};
use crate::{
    acquire::{Acquirer, CacheMode},
    http::RetryPolicy,
    maintain::MaintainContext,
    manifest::Pin,
    model::{Code, DigestOrigin, Download, Error, Event, PublishedDigest, Result, Target},
    plan::{Plan, advise_refresh},
    sys::interrupt,
};

/// Proves that the recorded signers signed the pinned files, of those that `answers` are about.
pub fn confirm_signers(context: &MaintainContext, pin: Pin, answers: &[Answer]) -> Result<Vec<SignerReport>> {
    let (recorded, reporter) = (pin.tool.signers(), context.reporter.about(pin.name.as_str()));
    let (upstreams, mut files) = (&context.upstreams, pinned_files(pin)?);
    let provenance = Provenance::new(upstreams, reporter);
    files.retain(|file| {
        answers.iter().any(|answer| answer.source == file.source)
            && provenance.publisher(&file.source).is_some_and(|publisher| recorded.contains_key(&publisher))
    });
    let acquirer = &context.acquirer;
    let check = SignerCheck {
        tool: pin.name,
        recorded: &recorded,
        pinned: &files,
        is_waived: false,
        acquirer,
        upstreams,
        reporter,
    };
    let vouched = check.run(&files);
    reporter.send(Event::Done);
    vouched
}

/// Returns each source's answer, and one error that names all that failed.
pub fn compare(context: &MaintainContext, pin: Pin) -> Result<(Vec<Answer>, Option<Error>)> {
    let targets = match context.target_filter.targets[..] {
        [] => Vec::from_iter(pin.targets(context.target_filter.source)),
        _ => context.target_filter.targets_of(pin).into_iter().flatten().collect(),
    };
    let (mut wanted, mut seen) = (Vec::new(), BTreeSet::new());
    // A bad lock is among the offline findings.
    for plan in targets.into_iter().filter_map(|target| Plan::new(pin, target, context.target_filter.source, None).ok())
    {
        let own: Vec<_> = match plan.locked() {
            // A file of a lock is asked for once, under the first target that needs it.
            Some(locked) => locked
                .packages()
                .into_iter()
                .map(|it| &it.download)
                .chain(plan.parts.iter().map(|part| &part.choice.download))
                .filter(|it| seen.insert(it.source.clone()))
                .collect(),
            None => plan.downloads().concat(),
        };
        wanted.extend(own.into_iter().map(|download| (plan.target, download.clone())));
    }
    let acquirer = Acquirer { cache_mode: CacheMode::Off("this is a check of the sources"), ..context.acquirer };
    let subject = |(target, download): &(Target, Download)| format!("{} {target} {}", pin.name, download.source.kind());
    let answers = context.each(&wanted, subject, |(target, Download { source, expected }), reporter| {
        let afresh =
            Download::first_use(source.clone(), [PublishedDigest::sha256(DigestOrigin::Pin, expected.digests())]);
        let error = match (acquirer.hash(&afresh, RetryPolicy::Full, reporter), expected.size()) {
            (Ok(got), Some(size)) if got.size != size => {
                Some(Code::DigestMismatch.because(format!("{source} has {} bytes, but its `size` is {size}", got.size)))
            }
            (outcome, _) => outcome.err(),
        };
        let error = error.map(|error| advise_refresh(pin.name, error));
        Answer { target: *target, source: source.clone(), sha256: expected.digests().first().copied(), error }
    });

    let errors: Vec<_> = answers.iter().filter_map(|answer| Some((answer.target, answer.error.as_ref()?))).collect();
    let lines: String = errors.iter().map(|(target, error)| format!("\n  {target}: {error}")).collect();
    let message = format!("{} of {} sources do not serve the pinned bytes{lines}", errors.len(), answers.len());
    interrupt::check()?;
    // Wrong bytes matter more than an outage.
    let worst =
        errors.into_iter().map(|(_, error)| error.clone()).min_by_key(|error| error.code != Code::DigestMismatch);
    Ok((answers, worst.map(|error| Error { message, ..error })))
}
