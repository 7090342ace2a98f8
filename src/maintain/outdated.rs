//! Compares each pin with its upstream, and downloads nothing.

use serde::Serialize;

use super::{
    context::MaintainContext,
    flags::PolicyFlags,
    newest::{self, Comparison},
    upstream::{HeldBack, Release},
    withdrawal::Withdrawal,
};
use crate::{
    manifest::{Manifest, Pin},
    model::{Reporter, Result, ToolName, Version},
    ops::{Status, ToolReport},
};

#[derive(Default, Serialize)]
pub struct OutdatedDetails {
    pub upstream: Option<String>,
    pub newest: Option<Version>,
    published: Option<String>,
    pub age_seconds: Option<u64>,
    pub held_back: Option<HeldBack>,
    pub withdrawn: Option<Withdrawal>,
    /// The version to take in place of a withdrawn one.
    pub move_to: Option<Version>,
}

pub fn outdated(
    context: &MaintainContext,
    manifest: &Manifest,
    names: &[ToolName],
    flags: &PolicyFlags,
) -> Result<Vec<ToolReport<OutdatedDetails>>> {
    let compare = |&pin: &Pin, reporter: Reporter| {
        let context = context.for_tool(manifest, flags.policy(manifest, pin.name), reporter);
        match newest::compare(&context, pin, !names.is_empty()) {
            Ok(comparison) => report(pin, comparison),
            Err(error) => ToolReport::failed(pin, error),
        }
    };
    Ok(context.each(&manifest.select_own(names)?, |pin| pin.name.to_string(), compare))
}

fn report(pin: Pin, comparison: Comparison) -> ToolReport<OutdatedDetails> {
    let is_outdated = comparison.is_behind || comparison.withdrawal.is_some();
    let status = if is_outdated { Status::Outdated } else { Status::Current };

    let best = comparison.best.as_ref();
    let published = best.and_then(|best| best.published);
    ToolReport::of_pin(pin, status).with(OutdatedDetails {
        upstream: comparison.upstream.as_ref().map(ToString::to_string),
        newest: best.map(|best| best.version.clone()),
        published: published.map(|time| humantime::format_rfc3339_seconds(time).to_string()),
        age_seconds: best.and_then(Release::age).map(|age| age.as_secs()),
        move_to: comparison.replacement().cloned(),
        held_back: comparison.held_back,
        withdrawn: comparison.withdrawal,
    })
}

impl OutdatedDetails {
    /// Why the pinned version is withdrawn, and what to do about it.
    pub fn withdrawal_notice(&self, tool: &ToolName) -> Option<String> {
        let withdrawal = self.withdrawn.as_ref()?;
        Some(format!("{withdrawal}; {}", newest::advice_for_withdrawn(tool, self.move_to.as_ref())))
    }
}
