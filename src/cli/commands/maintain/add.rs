use super::editing;
use crate::{
    cli::{commands::commas::Commas, output::Output},
    lock::{PythonRange, SourceBuild},
    maintain::{
        MaintainContext, PolicyFlags, WantedCommand,
        add::add,
        discover::{AddOptions, Spec, UrlChoice},
        upstream::Upstream,
    },
    model::{Digest, Result, ToolName},
};

/// Pin a new tool
///
/// It downloads the build for each target, and tries this machine's in a sandbox.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin add goose
  hatpin add github:BurntSushi/ripgrep
  hatpin add npm:@openai/codex@0.154.0 --target linux/amd64,linux/arm64
  hatpin add pypi:aider-chat
  hatpin add acp:mistral-vibe
  hatpin add npm:prettier --with prettier-plugin-toml
  hatpin add demo@1.2.0 --url 'https://example.com/{version}/demo-{os}-{arch}.tar.gz'")]
pub struct AddArgs {
    /// A name from the catalog, github:OWNER/REPO, npm:PACKAGE, pypi:NAME, acp:ID, or a new name with --url
    #[arg(value_name = "TOOL[@VERSION]", required = true)]
    specs: Vec<Commas<Spec>>,
    /// The tool's name in the manifest
    #[arg(long)]
    name: Option<ToolName>,
    /// Where a build is, or a package's own wheel or tarball. May hold {version}, {os} and {arch}. Repeats
    #[arg(long, value_name = "[TARGET=]TEMPLATE")]
    url: Vec<UrlChoice>,
    /// The digest that the one file of --url must have
    #[arg(long, value_name = "DIGEST")]
    sha256: Option<Digest>,
    /// Where versions are listed: github:OWNER/REPO, npm:PACKAGE, pypi:NAME or a URL that returns one
    #[arg(long, value_parser = upstream)]
    upstream: Option<String>,
    /// Consider only the release's assets with this in their names
    #[arg(long, value_name = "TEXT")]
    asset: Option<String>,
    /// An executable in the archive, by its name or the end of its path; or a package's command. Repeats
    #[arg(long, value_name = "[COMMAND=]FILE")]
    bin: Vec<WantedCommand>,
    /// Another requirement for a Python tool, such as 'mcp>=1.9,<2', or package for a Node tool. Repeats
    #[arg(long, value_name = "REQUIREMENT")]
    with: Vec<String>,
    /// A Python dependency that has no wheel, and may be built from source. Repeats
    #[arg(long, value_name = "NAME==VERSION")]
    build: Vec<SourceBuild>,
    /// The Pythons that a Python tool is to be locked for, such as '>=3.12'. By default all that it runs on
    #[arg(long, value_name = "RANGE")]
    python: Option<PythonRange>,
    /// Run nothing, and write `probes = []`
    #[arg(long)]
    no_probe: bool,
    #[command(flatten)]
    policy: PolicyFlags,
    /// Show the diff, and leave the manifest as it is
    #[arg(long)]
    dry_run: bool,
}

impl AddArgs {
    pub fn run(&self, context: &MaintainContext, output: &mut Output) -> Result<()> {
        let options = AddOptions {
            name: self.name.clone(),
            urls: self.url.clone(),
            upstream: self.upstream.clone(),
            asset: self.asset.clone(),
            commands: self.bin.clone(),
            with: self.with.clone(),
            build: self.build.clone(),
            sha256: self.sha256,
            python: self.python.clone(),
            no_probe: self.no_probe,
            policy: self.policy.clone(),
        };
        let path = editing::existing_or_new_manifest(context)?;
        editing::edit(context, output, path, self.dry_run, |editor| {
            add(context, editor, &self.specs.concat(), &options)
        })
    }
}

fn upstream(text: &str) -> Result<String, String> {
    text.parse::<Upstream>()?;
    Ok(text.to_owned())
}
