//! The text of a pull request for an update, in Markdown.
//!
//! Whatever a publisher or a server wrote goes into a code span, where it stays text.

use bytesize::ByteSize;

use super::describe;
use crate::{
    cli::terminal::printable,
    maintain::report::{DependencyChange, KeyChange, PinDetails, Review, VersionFacts},
    model::shortened,
    ops::{Status, ToolReport},
};

/// GitHub takes 65,536 characters.
const MAX_BYTES: usize = 60_000;
const MAX_DEPENDENCIES: usize = 100;
const MAX_UNANSWERED: usize = 3;

/// Something about a new version that a reviewer should know.
struct Remark {
    text: String,
    needs_attention: bool,
}

pub fn summary(reports: &[ToolReport<PinDetails>]) -> String {
    let sections: Vec<_> = reports.iter().filter_map(section).collect();
    if sections.is_empty() {
        return "Nothing has changed.\n".to_owned();
    }
    let text = sections.join("\n");
    if text.len() <= MAX_BYTES {
        return text;
    }
    let (whole_lines, _) = text[..text.floor_char_boundary(MAX_BYTES)].rsplit_once('\n').unwrap_or_default();
    format!("{whole_lines}\n\nCut short here; `--json` has all of it.\n")
}

fn section(report: &ToolReport<PinDetails>) -> Option<String> {
    let name = code(report.name.as_str());
    if let Some(error) = &report.error {
        return Some(format!("## {name}: not updated\n\n{}\n", code(&error.message)));
    }
    if report.status != Status::Updated {
        return None;
    }
    let details = report.detail.as_ref()?;
    let review = details.review.as_ref()?;

    let mut items = release_items(review);
    items.extend(check_items(details));
    items.extend(file_items(details, review));
    for why in review.unanswered.iter().take(MAX_UNANSWERED) {
        items.push(format!("not answered, so a change may be missing here: {}", code(why)));
    }
    let list: String = items.iter().map(|item| format!("- {item}\n")).collect();
    Some(format!("## {name}: {} → {}\n\n{list}", code(&review.before.version), code(&review.after.version)))
}

/// What has changed about the tool itself.
fn release_items(review: &Review) -> Vec<String> {
    let mut items = Vec::new();
    if review.major {
        items.push("**A major step**".to_owned());
    }
    items.extend(review.changes.iter().map(key_change));
    items.extend(remarks(Some(&review.before), &review.after).into_iter().map(|remark| remark.text));
    items.push(match &review.published {
        Some(time) => format!("Published {time}"),
        None => "No date is published".to_owned(),
    });
    if let Some(link) = &review.link {
        items.push(format!("<{link}>"));
    }
    items
}

fn key_change(change: &KeyChange) -> String {
    let mut subject = code(&change.key);
    if let Some(target) = &change.target {
        subject += &format!(" for {}", code(target));
    }
    match (&change.before, &change.after) {
        (Some(before), Some(after)) => format!("**Changed** {subject}: {} → {}", code(before), code(after)),
        (None, Some(after)) => format!("**Added** {subject}: {}", code(after)),
        (_, None) => format!("**Removed** {subject}"),
    }
}

/// How the new version was checked.
fn check_items(details: &PinDetails) -> Vec<String> {
    let mut items: Vec<_> = details.signers.iter().map(|report| describe::signer(report, code)).collect();
    if items.is_empty() {
        items.push("no signer was asked for".to_owned());
    }
    items.push(details.confined.map_or("not probed", describe::probes).to_owned());
    items
}

/// The files that are pinned now.
fn file_items(details: &PinDetails, review: &Review) -> Vec<String> {
    let mut items = Vec::new();
    if let Some(size) = review.after.size {
        items.push(format!("the package has {}", size_and_change(review.before.size, size)));
    }
    for artifact in details.artifacts.iter().flatten() {
        let source = code(&artifact.source.to_string());
        let size = size_and_change(artifact.previous_size, artifact.size);
        items.push(format!("{}: {source}, {size}, {}", artifact.target, describe::comparison(artifact)));
    }
    for dropped in details.dropped.iter().flatten() {
        items.push(format!("**Dropped** {}: {}", dropped.target, code(&dropped.source.to_string())));
    }
    if let Some(lock) = &details.lock {
        items.push(format!(
            "locked packages: {}, each by the digest that its registry states, if any; changed dependencies: {}{}",
            lock.packages,
            review.dependencies.len(),
            dependency_list(&review.dependencies)
        ));
    }
    items
}

/// A nested list, in which the changes that need attention come first.
fn dependency_list(dependencies: &[DependencyChange]) -> String {
    let mut changes: Vec<_> = dependencies.iter().map(dependency_change).collect();
    changes.sort_by_key(|change| !change.needs_attention);

    let mut list: String =
        changes.iter().take(MAX_DEPENDENCIES).map(|change| format!("\n  - {}", change.text)).collect();
    if changes.len() > MAX_DEPENDENCIES {
        list += &format!("\n  - and {} more", changes.len() - MAX_DEPENDENCIES);
    }
    list
}

fn dependency_change(DependencyChange { name, before, after }: &DependencyChange) -> Remark {
    let versions = |all: &[VersionFacts]| all.iter().map(|facts| code(&facts.version)).collect::<Vec<_>>().join(", ");
    let change = if before.is_empty() {
        format!("added, {}", versions(after))
    } else if after.is_empty() {
        format!("removed, {}", versions(before))
    } else {
        format!("{} → {}", versions(before), versions(after))
    };

    let mut line = Remark { text: format!("{}: {change}", code(name)), needs_attention: false };
    for remark in after.iter().flat_map(|new| remarks(before.last(), new)) {
        line.text += &format!("; {}", remark.text);
        line.needs_attention |= remark.needs_attention;
    }
    line
}

fn remarks(before: Option<&VersionFacts>, after: &VersionFacts) -> Vec<Remark> {
    let alert = |text: String| Remark { text, needs_attention: true };
    let mut remarks = Vec::new();
    match (before.and_then(|before| before.license.as_ref()), &after.license) {
        (Some(old), Some(new)) if old != new => {
            remarks.push(alert(format!("**Licence** {} → {}", code(old), code(new))))
        }
        (Some(old), None) => remarks.push(alert(format!("**Licence** {} → not stated", code(old)))),
        (None, Some(new)) => remarks.push(Remark { text: format!("licence {}", code(new)), needs_attention: false }),
        _ => {}
    }
    if after.install_script && before.is_none_or(|before| !before.install_script) {
        remarks.push(alert("**A new install script**, which hatpin does not run".to_owned()));
    }
    if let Some(reason) = &after.deprecated {
        remarks.push(alert(format!("**Deprecated** {}", code(reason))));
    }
    remarks
}

fn size_and_change(before: Option<u64>, after: u64) -> String {
    let size = ByteSize(after).display().si();
    match before {
        Some(before) if before > 0 => format!("{size} ({:+.0}%)", (after as f64 / before as f64 - 1.0) * 100.0),
        _ => size.to_string(),
    }
}

/// A code span. The text is put on one line, and loses any backtick that would end the span.
fn code(text: &str) -> String {
    let text = shortened(text);
    let words: Vec<_> = text.split_whitespace().collect();
    if words.is_empty() {
        return String::new();
    }
    format!("`{}`", printable(&words.join(" ")).replace('`', "'"))
}
