//! One file a command: its arguments, its help, and its result as text.

mod cache;
mod commas;
mod completions;
pub mod env;
mod fetch;
mod image;
mod install;
mod list;
mod maintain;
mod rollback;
mod run;
mod sbom;
mod shims;
mod trust;
mod uninstall;
mod verify;
mod which;

use std::path::Path;

use clap::{Args, Subcommand};

use self::commas::{Commas, pinned_tools};
use super::{new_manifest::AbsentManifest, options::CommonOptions, output::Output};
use crate::{
    bindir::{self, BinDir},
    maintain::MaintainContext,
    manifest::{Manifest, Origin, PinSet, Selection},
    model::{Code, Env, Result, ToolName},
    ops::{self, Context},
    plan::PlannedTool,
};

#[derive(Subcommand)]
pub enum Command {
    Install(install::InstallArgs),
    Run(run::RunArgs),
    Env(env::EnvArgs),
    Shims(shims::ShimsArgs),
    Trust(trust::TrustArgs),
    Which(which::WhichArgs),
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
    /// Whether the command is about the PATH that `run` gives, which has no other project's commands on it.
    pub fn uses_project_path(&self) -> bool {
        matches!(self, Self::Run(_) | Self::Env(_) | Self::Which(_))
    }

    pub fn prints_json(&self, options: &CommonOptions) -> bool {
        match self {
            // Standard output belongs to the program.
            Self::Run(_) => false,
            // A shell evaluates what these print, so an exported HATPIN_JSON must not change it.
            Self::Env(_) | Self::Shims(_) => options.is_json_flag,
            _ => options.json,
        }
    }

    /// Sets what is printed even if the command fails before it starts.
    pub fn prepare_for_failure(&self, env: &Env, output: &mut Output) {
        if let Self::Env(command) = self {
            command.prepare_for_failure(env, output);
        }
    }

    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let absent_manifest = match self {
            Self::Init(_) | Self::Add(_) => AbsentManifest::before_command(context),
            _ => None,
        };
        let outcome = self.dispatch(context, output);
        if let Some(manifest) = absent_manifest {
            manifest.after_command(context);
        }
        // Any command is a chance to notice a command that someone has added. That is never worth a failure.
        if !matches!(self, Self::Shims(_) | Self::Completions(_) | Self::Schema(_)) {
            let _ = ops::shims::add_shims_for_new_commands(context);
        }
        outcome
    }

    fn dispatch(&self, context: &Context, output: &mut Output) -> Result<()> {
        match self {
            Self::Init(_) | Self::Add(_) | Self::Import(_) | Self::Remove(_) | Self::Update(_)
                if context.use_catalog =>
            {
                Err(Code::Usage.because("the built-in catalog cannot be edited").hint("leave --catalog out"))
            }
            Self::Install(command) => command.run(context, output),
            Self::Run(command) => command.run(context, output),
            Self::Env(command) => command.run(context, output),
            Self::Shims(command) => command.run(context, output),
            Self::Trust(command) => command.run(context, output),
            Self::Which(command) => command.run(context, output),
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

    fn plan<'m>(&self, context: &Context, pins: &'m PinSet) -> Result<Vec<PlannedTool<'m>>> {
        context.plan(pins, &pins.select(&self.selection())?)
    }
}

/// Reads one manifest, for the commands that check it.
fn read_manifest(context: &Context, output: &mut Output) -> Result<Manifest> {
    let manifest = context.read_manifest()?;
    announce_manifest(context, &manifest.origin);
    output.report.manifest = Some(manifest.origin.to_string());
    Ok(manifest)
}

/// Names the manifest, unless it is the one in the working directory or the user has just named it.
fn announce_manifest(context: &Context, origin: &Origin) {
    let is_obvious = context.has_explicit_manifest() || origin.path().and_then(Path::parent) == Some(&context.env.cwd);
    let message = format!("using {origin}");
    if is_obvious { context.reporter.step(message) } else { context.reporter.note(message) }
}

/// Reads the pins that a build uses.
fn read_pins(context: &Context, output: &mut Output) -> Result<PinSet> {
    Ok(PinSet::of(read_manifest(context, output)?))
}

/// Reads the pins that `run` uses, which include the user's personal ones.
fn read_personal_pins(context: &Context, output: &mut Output) -> Result<PinSet> {
    let pins = context.read_personal_pins()?;
    context.reporter.detail(format!("using {}", pins.origin()));
    output.report.manifest = Some(pins.origin().to_string());
    Ok(pins)
}

/// The bin directory that holds what is installed.
fn find_bin_dir(context: &Context, output: &mut Output) -> Result<BinDir> {
    let bin = bindir::for_reading(context.bin_dir.as_deref(), context.env)?;
    output.report.bin_dir = Some(bin.path().display().to_string());
    Ok(bin)
}
