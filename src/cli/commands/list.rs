use super::{find_bin_dir, read_manifest};
use crate::{
    cli::{commands::commas::Commas, output::Output},
    manifest::Selection,
    model::{Result, ToolName, comma_list},
    ops::{self, Context, Status, ToolReport, list::About},
};

/// Show each pin beside what is installed
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin list
  hatpin list goose
  hatpin list --json")]
pub struct ListArgs {
    /// The tools to show in full, separated by spaces or commas
    #[arg(value_name = "TOOL")]
    names: Vec<Commas<ToolName>>,
}

impl ListArgs {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let manifest = read_manifest(context, output)?;
        // Without a bin directory nothing is installed, which is an answer and no error.
        let bin = find_bin_dir(context, output).ok();
        let pins = manifest.select(&Selection { names: self.names.concat(), all: self.names.is_empty() })?;
        let reports = ops::list::list(context, &manifest, &pins, bin.as_ref())?;
        output.tools(&reports);
        let head = ["TOOL", "PINNED", "INSTALLED", "STATUS", "LICENSE", "DESCRIPTION"].map(str::to_owned).to_vec();
        let described = reports.iter().filter_map(|report| Some((report, report.detail.as_ref()?)));
        output.fitted_table(
            &Vec::from_iter([head].into_iter().chain(described.clone().map(|(report, about)| cells(report, about)))),
            4,
        );
        for (report, about) in described.filter(|_| !self.names.is_empty()) {
            output.line(&format!("\n{}: {}", report.name, about.description.as_deref().unwrap_or("no description")));
            let facts = [
                ("license", about.license.clone()),
                ("homepage", about.homepage.clone()),
                ("target", report.target.map(|it| it.to_string())),
            ];
            let facts = facts.into_iter().filter_map(|(name, text)| Some((name, text?)));
            let paths = report.commands.iter().map(|path| ("command", path.clone()));
            let drift = report.drift.iter().map(|drift| ("drift", drift.to_string()));
            facts.chain(paths).chain(drift).for_each(|(name, text)| output.line(&format!("  {name:8}  {text}")));
        }
        if let Some(bin) = &bin {
            context.reporter.step(format!("looking in {}", bin.path().display()));
            let others = ops::list::unpinned(&manifest, bin)?;
            output.fields(&others);
            if self.names.is_empty() && !others.unpinned.is_empty() {
                output.line(&format!("\nInstalled, but not in this manifest: {}", comma_list(&others.unpinned)));
            }
        }
        Ok(())
    }
}

fn cells(tool: &ToolReport<About>, about: &About) -> Vec<String> {
    let is_there = matches!(tool.status, Status::Current | Status::Drifted);
    let installed = tool.installed_version.as_ref().or(tool.version.as_ref().filter(|_| is_there));
    let mut status = match tool.status {
        Status::Current => "current",
        Status::Drifted => "drifted",
        Status::Outdated if tool.installed_version == tool.version => "other digest",
        Status::Outdated => "other version",
        Status::Missing if tool.target.is_none() => "no build for this machine",
        Status::Missing if about.optional => "missing (optional)",
        Status::Missing => "missing",
        _ => "failed",
    }
    .to_owned();
    if tool.overridden {
        status += ", override";
        if let Some(wanted) = tool.version.as_ref().filter(|wanted| !is_there && **wanted != about.pinned_version) {
            status += &format!(" to {wanted}");
        }
    }
    if tool.shadowed {
        status += ", shadowed";
    }
    let installed = installed.map_or("-".to_owned(), ToString::to_string);
    let [license, description] = [&about.license, &about.description].map(|text| text.clone().unwrap_or_default());
    vec![tool.name.to_string(), about.pinned_version.to_string(), installed, status, license, description]
}
