//! Compares each pin with its upstream, and downloads nothing.

use serde_json::json;

use super::{PolicyFlags, named_or_all, newest, upstreams};
use crate::{
    manifest::Pin,
    model::{Code, Reporter, Result, ToolName, listed},
    ops::{Context, Report, Status, ToolReport},
    registry::is_newer,
};

pub fn outdated(context: &Context, names: &[ToolName], flags: &PolicyFlags, report: &mut Report) -> Result<()> {
    let manifest = context.manifest(report)?;
    let clients = upstreams(context);
    let compare = |pin: Pin, reporter: Reporter| {
        let upstreams = newest::upstreams_of(context, &manifest, pin)?;
        if upstreams.is_empty() && names.is_empty() {
            reporter.warn(format!("skipped: {}", newest::no_upstream(pin)));
            return Ok(ToolReport::of_pin(pin, Status::Current).with("newest", ()));
        }
        let policy = flags.policy(&manifest, Some(pin));
        let (upstream, releases) = newest::ask(&clients, &upstreams, pin, &policy, reporter)?;
        let held_back = policy.held_back(&releases).filter(|(held, _)| is_newer(&held.version, &pin.tool.version));
        let best = policy.best_for(&pin.tool.version, &releases, upstream)?;
        let is_behind = best.is_some_and(|best| is_newer(&best.version, &pin.tool.version));
        let published = best.and_then(|best| best.published).map(humantime::format_rfc3339_seconds);
        Ok(ToolReport::of_pin(pin, if is_behind { Status::Outdated } else { Status::Current })
            .with("upstream", upstream.to_string())
            .with("newest", best.map(|best| &best.version))
            .with("published", published.map(|time| time.to_string()))
            .with("age_seconds", best.and_then(|best| best.age()).map(|age| age.as_secs()))
            .with("held_back", held_back.map(|(held, why)| json!({ "version": held.version, "reason": why }))))
    };
    report.tools = context.each(
        &named_or_all(&manifest, names)?,
        |pin| pin.name.to_string(),
        |&pin, reporter| {
            compare(pin, reporter).unwrap_or_else(|error| ToolReport::of_pin(pin, Status::Failed).with_error(error))
        },
    );

    let behind: Vec<_> = report.tools.iter().filter(|tool| tool.status == Status::Outdated).collect();
    // A script that accepts exit 1 must still hear of a tool that could not be checked.
    if behind.is_empty() || report.first_error().is_some() {
        return Ok(());
    }
    Err(Code::Outdated
        .because(format!("behind the newest release: {}", listed(behind.iter().map(|tool| &tool.name))))
        .hint("`hatpin update` moves the pins"))
}
