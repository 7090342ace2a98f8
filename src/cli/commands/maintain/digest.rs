use crate::{
    cli::{commands::read_manifest, output::Output},
    maintain::{MaintainContext, digest::digest},
    model::{Result, ToolName, Version},
};

/// Print the variables that override a pin with another version
///
/// It downloads that version to learn its digests.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  env $(hatpin digest goose@1.52.0) hatpin install goose
  hatpin digest goose@1.52.0 --target linux/amd64 --target linux/arm64")]
pub struct DigestArgs {
    /// The tool and the version
    #[arg(value_name = "TOOL@VERSION", value_parser = tool_at_version)]
    wanted: ToolAtVersion,
}

#[derive(Clone)]
struct ToolAtVersion {
    tool: ToolName,
    version: Version,
}

impl DigestArgs {
    pub fn run(&self, context: &MaintainContext, output: &mut Output) -> Result<()> {
        let ToolAtVersion { tool, version } = &self.wanted;
        let manifest = read_manifest(context, output)?;
        let pin = match manifest.find_with_included(tool) {
            Some(pin) => pin,
            None => manifest.pin(tool)?,
        };
        let report = digest(context, pin, version)?;
        for (variable, value) in report.detail.iter().flat_map(|found| &found.variables) {
            output.line(&format!("{variable}={value}"));
        }
        output.tools(&[report]);
        Ok(())
    }
}

fn tool_at_version(text: &str) -> Result<ToolAtVersion, String> {
    let (tool, version) = text.split_once('@').ok_or("name the version too, as in goose@1.52.0")?;
    Ok(ToolAtVersion { tool: tool.parse()?, version: version.parse()? })
}
