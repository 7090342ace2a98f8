//! One file a command: its arguments, its help, and its result as text.

mod cache;
mod commas;
mod completions;
mod env;
mod fetch;
mod image;
mod install;
mod list;
mod maintain;
mod rollback;
mod run;
mod sbom;
mod uninstall;
mod verify;

use clap::{Args, Subcommand};

use self::commas::{Commas, pinned_tools};
use super::output::Output;
use crate::{
    bindir::{self, BinDir},
    maintain::MaintainContext,
    manifest::{Manifest, Selection},
    model::{Code, Result, ToolName},
    ops::Context,
    plan::PlannedTool,
};

#[derive(Subcommand)]
pub enum Command {
    Install(install::InstallArgs),
    Run(run::RunArgs),
    Env(env::EnvArgs),
    List(list::ListArgs),
    Verify(verify::VerifyArgs),
    Rollback(rollback::RollbackArgs),
    Uninstall(uninstall::UninstallArgs),
    Digest(maintain::digest::DigestArgs),
    Fetch(fetch::FetchArgs),
    #[command(subcommand)]
    Cache(cache::CacheCommand),
    Image(image::ImageArgs),
    Sbom(sbom::SbomArgs),
    Init(maintain::init::InitArgs),
    Add(maintain::add::AddArgs),
    Import(maintain::import::ImportArgs),
    Remove(maintain::remove::RemoveArgs),
    Update(maintain::update::UpdateArgs),
    Outdated(maintain::outdated::OutdatedArgs),
    Check(maintain::check::CheckArgs),
    Completions(completions::CompletionsArgs),
    Schema(maintain::schema::SchemaArgs),
}

impl Command {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        match self {
            Self::Init(_) | Self::Add(_) | Self::Import(_) | Self::Remove(_) | Self::Update(_)
                if context.use_catalog =>
            {
                Err(Code::Usage.because("the built-in catalog cannot be edited").hint("leave --catalog out"))
            }
            Self::Install(command) => command.run(context, output),
            Self::Run(command) => command.run(context, output),
            Self::Env(command) => command.run(context, output),
            Self::List(command) => command.run(context, output),
            Self::Verify(command) => command.run(context, output),
            Self::Rollback(command) => command.run(context, output),
            Self::Uninstall(command) => command.run(context, output),
            Self::Digest(command) => command.run(&MaintainContext::new(context), output),
            Self::Fetch(command) => command.run(context, output),
            Self::Cache(command) => command.run(context, output),
            Self::Image(command) => command.run(context, output),
            Self::Sbom(command) => command.run(context, output),
            Self::Init(command) => command.run(&MaintainContext::new(context), output),
            Self::Add(command) => command.run(&MaintainContext::new(context), output),
            Self::Import(command) => command.run(&MaintainContext::new(context), output),
            Self::Remove(command) => command.run(&MaintainContext::new(context), output),
            Self::Update(command) => command.run(&MaintainContext::new(context), output),
            Self::Outdated(command) => command.run(&MaintainContext::new(context), output),
            Self::Check(command) => command.run(&MaintainContext::new(context), output),
            Self::Completions(command) => command.run(output),
            Self::Schema(command) => command.run(output),
        }
    }
}

#[derive(Args)]
pub struct ToolArgs {
    /// The tools, separated by spaces or commas. By default all that are not optional
    #[arg(value_name = "TOOL", value_parser = pinned_tools)]
    names: Vec<Commas<ToolName>>,
    /// Take the optional tools too
    #[arg(long)]
    all: bool,
}

impl ToolArgs {
    fn selection(&self) -> Selection {
        Selection { names: self.names.concat(), all: self.all }
    }

    fn plan<'m>(&self, context: &Context, manifest: &'m Manifest) -> Result<Vec<PlannedTool<'m>>> {
        context.plan(manifest, &manifest.select(&self.selection())?)
    }
}

/// Reads the manifest, and says which it is.
fn read_manifest(context: &Context, output: &mut Output) -> Result<Manifest> {
    let manifest = context.read_manifest()?;
    context.reporter.step(format!("using {}", manifest.origin));
    output.report.manifest = Some(manifest.origin.to_string());
    Ok(manifest)
}

/// The bin directory that holds what is installed.
fn find_bin_dir(context: &Context, output: &mut Output) -> Result<BinDir> {
    let bin = bindir::for_reading(context.bin_dir.as_deref(), context.env)?;
    output.report.bin_dir = Some(bin.path().display().to_string());
    Ok(bin)
}
