//! Compares a pin with the releases of its upstream, for `update`, `outdated` and `check --remote`.

use super::{
    context::ToolContext,
    helpers,
    upstream::{HeldBack, Release, Upstream, is_newer, no_upstream},
    withdrawal::{self, Withdrawal},
};
use crate::{
    manifest::Pin,
    model::{Code, Result, ToolName, Version},
};

/// How a pin stands to the releases of its tool.
#[derive(Default)]
pub struct Comparison {
    /// The upstream that answered. It is `None` if nothing tells where the releases are listed.
    pub upstream: Option<Upstream>,
    /// The best release that the policy allows. It may be the pinned one, or a lower one.
    pub best: Option<Release>,
    /// Whether `best` is newer than the pin.
    pub is_behind: bool,
    /// A newer release that the policy keeps out.
    pub held_back: Option<HeldBack>,
    /// Why the pinned version should no longer be used.
    pub withdrawal: Option<Withdrawal>,
}

/// `is_named` says whether the user asked about this very tool. If not, a tool without an upstream is no error.
pub fn compare(context: &ToolContext, pin: Pin, is_named: bool) -> Result<Comparison> {
    if pin.tool.python.is_some() {
        helpers::find_python_index(context)?;
    }
    if context.upstreams.of_pin(pin)?.is_empty() && !is_named {
        context.reporter.warn(format!("skipped: {}", no_upstream(pin)));
        return Ok(Comparison { withdrawal: withdrawal::of_pin(context, pin)?, ..Comparison::default() });
    }

    let policy = context.upstreams.policy_for_pin(&context.policy, pin)?;
    let listing = match context.upstreams.listing_for(pin, &policy, context.reporter) {
        // An upstream may have no releases left because all of them were withdrawn, which matters more.
        Err(error) if error.code == Code::NoRelease && !context.upstreams.of_pin(pin)?.is_empty() => {
            return match withdrawal::of_pin(context, pin)? {
                Some(withdrawal) => Ok(Comparison { withdrawal: Some(withdrawal), ..Comparison::default() }),
                None => Err(error),
            };
        }
        listing => listing?,
    };
    let withdrawal = withdrawal::of_pin(context, pin)?;

    let pinned = &pin.tool.version;
    let mut releases = listing.releases.clone();
    let best = if withdrawal.is_some() {
        // Another source may have withdrawn the version although this upstream still lists it.
        releases.retain(|release| release.version != *pinned);
        policy.best(&releases)
    } else {
        policy.best_for(pinned, &releases, &listing.upstream)?
    };
    let is_behind = match best {
        Some(best) if withdrawal.is_some() => is_newer(&best.version, pinned),
        Some(best) => best.follows(pinned, &releases)?,
        None => false,
    };
    Ok(Comparison {
        upstream: Some(listing.upstream.clone()),
        best: best.cloned(),
        is_behind,
        held_back: policy.held_back(&releases).filter(|held| is_newer(&held.version, pinned)),
        withdrawal,
    })
}

impl Comparison {
    /// The version to move to if the pinned one is withdrawn, even if it is lower.
    pub fn replacement(&self) -> Option<&Version> {
        self.withdrawal.as_ref()?;
        Some(&self.best.as_ref()?.version)
    }
}

/// The next step for a pin whose version is withdrawn.
pub fn advice_for_withdrawn(tool: &ToolName, replacement: Option<&Version>) -> String {
    match replacement {
        Some(version) => format!("move to {version} with `hatpin update {tool}@{version}`"),
        None => format!("no other release is known: name one with `hatpin update {tool}@VERSION`, or remove the tool"),
    }
}

/// The best release other than the pinned one.
pub fn replacement_for(context: &ToolContext, pin: Pin) -> Result<Option<Version>> {
    let policy = context.upstreams.policy_for_pin(&context.policy, pin)?;
    let mut releases = context.upstreams.listing_for(pin, &policy, context.reporter)?.releases.clone();
    releases.retain(|release| release.version != pin.tool.version);
    Ok(policy.best(&releases).map(|release| release.version.clone()))
}
