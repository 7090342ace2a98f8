//! The text of a pull request. Whatever a publisher or a server wrote goes into a code span, where it stays text.

use bytesize::ByteSize;

use super::{probed, signed, witnesses};
use crate::{
    cli::output::printable,
    maintain::{Dependency, PinDetails, Review, Stated},
    model::shortened,
    ops::{Status, ToolReport},
};

/// GitHub takes 65,536 characters.
const MOST_BYTES: usize = 60_000;
const MOST_DEPENDENCIES: usize = 100;

pub fn summary(reports: &[ToolReport<PinDetails>]) -> String {
    let sections = reports.iter().filter_map(|report| match (&report.error, &report.detail, report.status) {
        (Some(error), ..) => {
            Some(format!("## {}: not updated\n\n{}\n", code(report.name.as_str()), code(&error.message)))
        }
        (None, Some(pinned), Status::Updated) => Some(section(report, pinned, pinned.review.as_ref()?)),
        _ => None,
    });
    let text = Vec::from_iter(sections).join("\n");
    match text[..text.floor_char_boundary(MOST_BYTES)].rsplit_once('\n') {
        Some((start, _)) if text.len() > MOST_BYTES => format!("{start}\n\nCut short here; `--json` has all of it.\n"),
        Some(_) => text,
        None => "Nothing has changed.\n".to_owned(),
    }
}

fn section(report: &ToolReport<PinDetails>, pinned: &PinDetails, review: &Review) -> String {
    let Review { major, published, link, before, after, dependencies, unanswered } = review;
    let mut lines = Vec::from_iter(major.then(|| "**A major step**".to_owned()));
    lines.extend(alerts(Some(before), after));
    lines.push(published.as_ref().map_or("No date is published".to_owned(), |time| format!("Published {time}")));
    lines.extend(link.iter().map(|link| format!("<{link}>")));
    lines.extend(pinned.signers.iter().map(|vouched| signed(vouched, code)));
    lines.extend(pinned.signers.is_empty().then(|| "no signer was asked for".to_owned()));
    lines.push(pinned.confined.map_or("not probed", probed).to_owned());
    lines.extend(after.size.map(|size| format!("the package has {}", sized(before.size, size))));
    for artifact in pinned.artifacts.iter().flatten() {
        let (source, size) = (code(&artifact.source.to_string()), sized(artifact.previous_size, artifact.size));
        lines.push(format!("{}: {source}, {size}, {}", artifact.target, witnesses(&artifact.checked_against)));
    }
    lines.extend(
        pinned
            .dropped
            .iter()
            .flatten()
            .map(|it| format!("**Dropped** {}: {}", it.target, code(&it.source.to_string()))),
    );
    lines.extend(pinned.lock.iter().map(|lock| {
        let (all, changed) = (lock.packages, dependencies.len());
        format!("locked packages: {all}, each by the digest that its registry states, if any; changed dependencies: {changed}")
    }));
    let mut changes = Vec::from_iter(dependencies.iter().map(dependency));
    changes.sort_by_key(|(has_alert, _)| !has_alert);
    let more = changes.len().checked_sub(MOST_DEPENDENCIES + 1).map(|rest| format!("\n  - and {} more", rest + 1));
    if let Some(last) = lines.last_mut() {
        last.extend(changes.iter().take(MOST_DEPENDENCIES).map(|(_, line)| format!("\n  - {line}")).chain(more));
    }
    lines.extend(
        unanswered.iter().take(3).map(|why| format!("not answered, so a change may be missing here: {}", code(why))),
    );
    let list: String = lines.iter().map(|line| format!("- {line}\n")).collect();
    format!("## {}: {} → {}\n\n{list}", code(report.name.as_str()), code(&before.version), code(&after.version))
}

/// With whether it deserves a closer look.
fn dependency(Dependency { name, before, after }: &Dependency) -> (bool, String) {
    let versions = |all: &[Stated]| Vec::from_iter(all.iter().map(|it| code(&it.version))).join(", ");
    let change = match (versions(before), versions(after)) {
        (old, new) if old.is_empty() => format!("added, {new}"),
        (old, new) if new.is_empty() => format!("removed, {old}"),
        (old, new) => format!("{old} → {new}"),
    };
    let alerts = Vec::from_iter(after.iter().flat_map(|new| alerts(before.last(), new)));
    (
        alerts.iter().any(|alert| alert.starts_with("**")),
        [vec![format!("{}: {change}", code(name))], alerts].concat().join("; "),
    )
}

fn alerts(before: Option<&Stated>, after: &Stated) -> Vec<String> {
    let license = after.license.as_deref().map_or("not stated".to_owned(), code);
    let license = match before.and_then(|before| before.license.as_ref()) {
        Some(old) if Some(old) == after.license.as_ref() => None,
        Some(old) => Some(format!("**Licence** {} → {license}", code(old))),
        None => after.license.as_ref().map(|_| format!("licence {license}")),
    };
    let has_new_script = after.install_script && before.is_none_or(|before| !before.install_script);
    let script = has_new_script.then(|| "**A new install script**, which hatpin does not run".to_owned());
    let deprecated = after.deprecated.as_ref().map(|why| format!("**Deprecated** {}", code(why)));
    [license, script, deprecated].into_iter().flatten().collect()
}

fn sized(before: Option<u64>, after: u64) -> String {
    let change = before.filter(|before| *before > 0).map(|before| (after as f64 / before as f64 - 1.0) * 100.0);
    format!("{}{}", ByteSize(after).display().si(), change.map(|it| format!(" ({it:+.0}%)")).unwrap_or_default())
}

/// On one line, and with no backtick to end the span.
fn code(text: &str) -> String {
    let text = printable(&Vec::from_iter(shortened(text).split_whitespace()).join(" ")).replace('`', "'");
    if text.is_empty() { text } else { format!("`{text}`") }
}
