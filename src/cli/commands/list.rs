use crate::{
    cli::output::Output,
    model::{Result, listed},
    ops::{self, Context, Status, ToolReport},
};

/// Show each pin beside what is installed
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin list
  hatpin list --json")]
pub struct List;

impl List {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        ops::list::list(context, &mut output.report)?;
        let report = &output.report;
        let mut rows =
            vec![["TOOL", "PINNED", "INSTALLED", "STATUS", "LICENSE", "DESCRIPTION"].map(str::to_owned).to_vec()];
        rows.extend(report.tools.iter().map(row));
        if let Some(bin_dir) = &report.bin_dir {
            context.reporter.step(format!("looking in {bin_dir}"));
        }
        let unpinned =
            report.extra.get("unpinned").and_then(|names| names.as_array()).filter(|names| !names.is_empty());
        let unpinned = unpinned.map(|names| listed(names.iter().filter_map(|name| name.as_str())));
        output.table(&rows);
        if let Some(names) = unpinned {
            output.line(&format!("\nInstalled, but not in this manifest: {names}"));
        }
        Ok(())
    }
}

fn row(tool: &ToolReport) -> Vec<String> {
    let text = |key: &str| tool.extra.get(key).and_then(|value| value.as_str()).unwrap_or_default().to_owned();
    let is_there = matches!(tool.status, Status::Current | Status::Drifted);
    let installed = tool.installed_version.as_ref().or(tool.version.as_ref().filter(|_| is_there));
    let mut status = match tool.status {
        Status::Current => "current",
        Status::Drifted => "drifted",
        Status::Outdated if tool.installed_version == tool.version => "other digest",
        Status::Outdated => "other version",
        Status::Missing if tool.target.is_none() => "no build for this machine",
        Status::Missing if tool.extra["optional"] == true => "missing (optional)",
        Status::Missing => "missing",
        _ => "failed",
    }
    .to_owned();
    if tool.overridden {
        status += ", override";
        if let Some(wanted) =
            tool.version.as_ref().filter(|wanted| !is_there && wanted.as_str() != text("pinned_version"))
        {
            status += &format!(" to {wanted}");
        }
    }
    if tool.shadowed {
        status += ", shadowed";
    }
    let installed = installed.map_or("-".to_owned(), ToString::to_string);
    vec![tool.name.to_string(), text("pinned_version"), installed, status, text("license"), text("description")]
}
