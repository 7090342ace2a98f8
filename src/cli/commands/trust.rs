use crate::{
    cli::output::Output,
    model::Result,
    ops::{self, Context},
};

/// Allow shims to run what this project pins
///
/// That covers its pins.local.toml, the files that it includes, and later changes to any of them.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin trust
  hatpin trust --revoke")]
pub struct TrustArgs {
    /// Stop allowing it
    #[arg(long)]
    revoke: bool,
}

impl TrustArgs {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let manifests = ops::shims::set_trust(context, !self.revoke)?;
        output.report.manifest = manifests.first().map(|path| path.display().to_string());
        output.fields(&serde_json::json!({ "trusted": !self.revoke }));
        for manifest in manifests {
            output.done(if self.revoke { "no longer trusted" } else { "trusted" }, &manifest.display().to_string());
        }
        Ok(())
    }
}
