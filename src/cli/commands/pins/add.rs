use crate::{
    cli::{commands::commas::Commas, output::Output},
    lock::{PythonRange, Requirement},
    model::{Result, ToolName},
    ops::{
        Context,
        pins::{
            PolicyFlags,
            add::{Options, Spec, UrlChoice, WantedCommand, add},
            manifest_to_edit, new_manifest,
        },
    },
    registry::Upstream,
};

/// Pin a new tool for all its targets, or those of --target. Runs this machine's build to find its probes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin add goose
  hatpin add github:BurntSushi/ripgrep
  hatpin add npm:@openai/codex@0.154.0 --target linux/amd64,linux/arm64
  hatpin add pypi:aider-chat
  hatpin add demo@1.2.0 --url 'https://example.com/{version}/demo-{os}-{arch}.tar.gz'")]
pub struct Add {
    /// A name from the catalog, github:OWNER/REPO, npm:PACKAGE, pypi:NAME, or a new name with --url
    #[arg(value_name = "TOOL[@VERSION]", required = true)]
    specs: Vec<Commas<Spec>>,
    /// The tool's name in the manifest
    #[arg(long)]
    name: Option<ToolName>,
    /// Where a build is. May hold {version}, {os} and {arch}. Repeats
    #[arg(long, value_name = "[TARGET=]TEMPLATE")]
    url: Vec<UrlChoice>,
    /// Where versions are listed: github:OWNER/REPO, npm:PACKAGE, pypi:NAME or a URL that returns one
    #[arg(long, value_parser = upstream)]
    upstream: Option<String>,
    /// Consider only the release's assets with this in their names
    #[arg(long, value_name = "TEXT")]
    asset: Option<String>,
    /// An executable in the archive, by its name or the end of its path; or a package's command. Repeats
    #[arg(long, value_name = "[COMMAND=]FILE")]
    bin: Vec<WantedCommand>,
    /// Another requirement for a Python tool, such as 'mcp>=1.9,<2'. Repeats
    #[arg(long, value_name = "REQUIREMENT")]
    with: Vec<Requirement>,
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

impl Add {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let options = Options {
            name: self.name.clone(),
            urls: self.url.clone(),
            upstream: self.upstream.clone(),
            asset: self.asset.clone(),
            commands: self.bin.clone(),
            with: self.with.clone(),
            python: self.python.clone(),
            no_probe: self.no_probe,
            policy: self.policy.clone(),
        };
        let found = if context.manifest.is_some() { None } else { manifest_to_edit(context)? };
        let path = found.unwrap_or_else(|| new_manifest(context));
        super::edit(context, output, path, self.dry_run, |editor| add(context, editor, &self.specs.concat(), &options))
    }
}

fn upstream(text: &str) -> Result<String, String> {
    text.parse::<Upstream>().map(|_| text.to_owned())
}
