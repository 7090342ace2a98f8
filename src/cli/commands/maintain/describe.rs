//! Puts what was found out about a pin into words, for the terminal and for the summary of an update.

use crate::{
    cli::output::named,
    maintain::report::{ArtifactReport, PinDetails, SignerReport, SignerStatus},
    model::{Signer, Source, comma_list},
    ops::ToolReport,
    sys::confine::Confinement,
};

/// The tool's name and version, followed by an indented line for each detail.
pub fn edited_tool(tool: &ToolReport<PinDetails>) -> String {
    let mut text = named(tool);
    let Some(details) = &tool.detail else {
        return text;
    };
    if let Some(previous) = &details.previous_version
        && tool.version.as_ref() != Some(previous)
    {
        text += &format!(" (was {previous})");
    }
    if !tool.probed {
        text += " (not probed)";
    }

    let mut lines = Vec::new();
    if let Some(lock) = &details.lock {
        let packages = if lock.packages == 1 { "1 package".to_owned() } else { format!("{} packages", lock.packages) };
        lines.push(format!("locks/{}.toml: {packages} for {}", tool.name, comma_list(&lock.targets)));
    }
    lines.extend(artifact_lines(details));
    lines.extend(details.signers.iter().map(|report| signer(report, str::to_owned)));
    lines.extend(details.confined.map(|confinement| probes(confinement).to_owned()));
    with_indented(text, &lines)
}

pub fn with_indented(mut text: String, lines: &[String]) -> String {
    for line in lines {
        text += &format!("\n  {line}");
    }
    text
}

/// A line for each artifact that was checked or dropped, with the targets in a column.
fn artifact_lines(details: &PinDetails) -> Vec<String> {
    let mut rows = Vec::new();
    for artifact in details.artifacts.iter().flatten() {
        let (sha256, file) = (artifact.sha256.to_string(), short_name(&artifact.source));
        rows.push((artifact.target.to_string(), format!("{sha256:.12}  {file}: {}", comparison(artifact))));
    }
    for dropped in details.dropped.iter().flatten() {
        rows.push((dropped.target.to_string(), format!("{:12}  {}", "dropped", dropped.source)));
    }
    let width = rows.iter().map(|(target, _)| target.len()).max().unwrap_or(0);
    rows.iter().map(|(target, text)| format!("{target:width$}  {text}")).collect()
}

fn short_name(source: &Source) -> String {
    let text = source.to_string();
    match (source, text.rsplit_once('/')) {
        (Source::Url(_), Some((_, file))) => file.to_owned(),
        _ => text,
    }
}

/// Which published digests a download was compared with.
pub fn comparison(artifact: &ArtifactReport) -> String {
    if artifact.checked_against.is_empty() {
        return "no published digest to compare with".to_owned();
    }
    format!("matches {}", comma_list(&artifact.checked_against))
}

/// A signer chooses its own names, so they go through `quote`.
pub fn signer(report: &SignerReport, quote: fn(&str) -> String) -> String {
    let name =
        |signer: &Option<Signer>| signer.as_ref().map_or("nobody".to_owned(), |signer| quote(&signer.to_string()));
    let (signer, previous) = (name(&report.signer), name(&report.previous));
    let outcome = match (report.status, &report.reason) {
        (SignerStatus::Same, _) if signer == previous => format!("signed by {signer}, as before"),
        (SignerStatus::Same, _) => format!("signed by {signer}, which was {previous}"),
        (SignerStatus::New, _) => format!("signed by {signer}, for the first time"),
        (SignerStatus::Accepted, _) => format!("ACCEPTED as signed by {signer}, in place of {previous}"),
        (SignerStatus::Unsigned, Some(reason)) => format!("no signer, because {}", quote(reason)),
        (SignerStatus::Unsigned, None) => {
            "no signer; it has no attestation that counts, or a mirror stripped it".to_owned()
        }
        (SignerStatus::Unknown, _) => "could not ask for a signer".to_owned(),
    };
    format!("{}: {outcome}", report.publisher)
}

pub fn probes(confinement: Confinement) -> &'static str {
    match confinement {
        Confinement::Full => "the probes ran confined",
        Confinement::Files => "the probes ran confined to their files, but this kernel cannot close the network",
        Confinement::None => "the probes ran unconfined",
    }
}
