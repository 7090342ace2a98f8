use std::path::Path;

use super::{announce_manifest, find_bin_dir, read_personal_pins};
use crate::{
    cli::{commands::commas::Commas, output::Output, terminal},
    manifest::Selection,
    model::{Result, ToolName, comma_list},
    ops::{self, Context, Status, ToolReport, list::PinSummary},
};

/// Show each pin, and whether it is installed or cached
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin list
  hatpin list goose
  hatpin list --installed --json")]
pub struct ListArgs {
    /// The tools to show in full, separated by spaces or commas
    #[arg(value_name = "TOOL")]
    names: Vec<Commas<ToolName>>,
    /// Show what the bin directory holds. This needs no manifest
    #[arg(long)]
    installed: bool,
}

impl ListArgs {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        if self.installed {
            return list_installed(context, &self.names.concat(), output);
        }
        let pins = read_personal_pins(context, output)?;
        announce_manifest(context, pins.origin());
        // Without a bin directory nothing is installed, which is an answer and not an error.
        let bin = find_bin_dir(context, output).ok();
        let selected = pins.select(&Selection { names: self.names.concat(), all: self.names.is_empty() })?;
        let reports = ops::list::list(context, &pins, &selected, bin.as_ref())?;
        output.tools(&reports);

        let rows: Vec<_> =
            reports.iter().filter_map(|report| Some(Row { report, pin: report.detail.as_ref()? })).collect();
        let has_other_manifests = selected.iter().any(|pin| pin.manifest.origin != *pins.origin());
        print_table(&rows, has_other_manifests, &context.env.cwd, output);
        if !self.names.is_empty() {
            for row in &rows {
                row.print_in_full(output);
            }
        }

        if let Some(bin) = &bin {
            context.reporter.step(format!("looking in {}", bin.path().display()));
            let others = ops::list::unpinned(&pins, bin)?;
            output.fields(&others);
            if self.names.is_empty() && !others.unpinned.is_empty() {
                output.line(&format!("\nInstalled, but not in this manifest: {}", comma_list(&others.unpinned)));
            }
        }
        Ok(())
    }
}

fn list_installed(context: &Context, names: &[ToolName], output: &mut Output) -> Result<()> {
    let bin = find_bin_dir(context, output)?;
    let reports = ops::installed::list(&bin, names, context.env)?;
    output.tools(&reports);
    if reports.is_empty() {
        context.reporter.note(format!("nothing is installed in {}", bin.path().display()));
        return Ok(());
    }

    let text_or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());
    let mut table = vec![["TOOL", "VERSION", "PREVIOUS", "RUNTIME", "SHA-256"].map(str::to_owned).to_vec()];
    for report in &reports {
        let previous = report.detail.as_ref().and_then(|details| details.previous_version.as_ref());
        let runtime = report.runtime.as_ref().map(|runtime| match runtime.pinned() {
            Some(pinned) => format!("{} {}", runtime.name(), pinned.version),
            None => format!("{} on PATH", runtime.name()),
        });
        table.push(vec![
            report.name.to_string(),
            text_or_dash(report.version.as_ref().map(ToString::to_string)),
            text_or_dash(previous.map(ToString::to_string)),
            text_or_dash(runtime),
            text_or_dash(report.sha256.map(|sha256| sha256.short())),
        ]);
    }
    output.table(&table);
    Ok(())
}

struct Row<'a> {
    report: &'a ToolReport<PinSummary>,
    pin: &'a PinSummary,
}

/// The manifests get a column only if they are not all the project's own.
fn print_table(rows: &[Row], shows_manifests: bool, cwd: &Path, output: &mut Output) {
    let mut head = vec!["TOOL", "PINNED", "INSTALLED", "STATUS"];
    if shows_manifests {
        head.push("FROM");
    }
    let uncut_columns = head.len();
    head.extend(["LICENSE", "DESCRIPTION"]);

    let mut table = vec![head.into_iter().map(str::to_owned).collect()];
    for row @ Row { report, pin } in rows {
        let mut cells = vec![report.name.to_string(), pin.pinned_version.to_string(), row.installed(), row.status()];
        if shows_manifests {
            let manifest = Path::new(&pin.manifest);
            cells.push(manifest.strip_prefix(cwd).unwrap_or(manifest).display().to_string());
        }
        cells.extend([pin.license.clone().unwrap_or_default(), pin.description.clone().unwrap_or_default()]);
        table.push(cells);
    }
    terminal::fit_to_screen(&mut table, uncut_columns);
    output.table(&table);
}

impl Row<'_> {
    fn is_installed_as_planned(&self) -> bool {
        matches!(self.report.status, Status::Current | Status::Drifted)
    }

    fn installed(&self) -> String {
        match (&self.report.installed_version, &self.report.version) {
            (Some(other), _) => other.to_string(),
            (None, Some(version)) if self.is_installed_as_planned() => version.to_string(),
            _ => "-".to_owned(),
        }
    }

    fn status(&self) -> String {
        let Self { report, pin } = self;
        let in_bin_dir = match report.status {
            Status::Current => "current",
            Status::Drifted => "drifted",
            Status::Outdated if report.installed_version == report.version => "other digest",
            Status::Outdated => "other version",
            Status::Missing if !pin.available => "no build for this machine",
            Status::Missing if pin.cached => "cached",
            Status::Missing if pin.optional => "missing (optional)",
            Status::Missing => "missing",
            _ => "failed",
        };
        let mut words = vec![in_bin_dir.to_owned()];
        if pin.cached && report.status != Status::Missing {
            words.push("cached".to_owned());
        }
        if report.overridden {
            words.push(match &report.version {
                Some(wanted) if !self.is_installed_as_planned() && *wanted != pin.pinned_version => {
                    format!("override to {wanted}")
                }
                _ => "override".to_owned(),
            });
        }
        if report.shadowed {
            words.push("shadowed".to_owned());
        }
        if pin.denied {
            words.push("denied".to_owned());
        }
        words.join(", ")
    }

    fn print_in_full(&self, output: &mut Output) {
        let Self { report, pin } = self;
        output.line(&format!("\n{}: {}", report.name, pin.description.as_deref().unwrap_or("no description")));
        let mut print = |label: &str, text: &str| output.line(&format!("  {label:8}  {text}"));
        print("manifest", &pin.manifest);
        if let Some(license) = &pin.license {
            print("license", license);
        }
        if let Some(homepage) = &pin.homepage {
            print("homepage", homepage);
        }
        if let Some(target) = report.target {
            print("target", &target.to_string());
        }
        for command in &report.commands {
            print("command", command);
        }
        for drift in &report.drift {
            print("drift", &drift.to_string());
        }
    }
}
