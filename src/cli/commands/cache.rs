use bytesize::ByteSize;
use clap::{ArgGroup, Args, Subcommand};

use super::{ToolArgs, fetch::named_with_target, read_pins};
use crate::{
    cli::output::Output,
    manifest::Age,
    model::Result,
    ops::{
        self, Context, Status,
        prune::{PruneRules, Removed},
    },
};

/// Find, prune or share the cache
#[derive(Subcommand)]
#[command(after_help = "Example:
  hatpin cache prune --older-than 30d")]
pub enum CacheCommand {
    /// Print the cache's directory
    #[command(after_help = "Example:\n  du -sh \"$(hatpin cache dir)\"")]
    Dir,
    /// Print a short key that depends only on the digests chosen
    #[command(after_help = "Example:\n  hatpin cache key goose codex --target linux/arm64")]
    Key(ToolArgs),
    Prune(PruneArgs),
    /// Upload the pinned files to an OCI registry, fetching what the cache lacks
    #[command(
        after_help = "Example:\n  hatpin cache push --target all --shared-cache oci://registry.example/team/hatpin"
    )]
    Push(ToolArgs),
}

/// Remove downloads and unpacked tools from the cache, except those in use
#[derive(Args)]
#[command(group = ArgGroup::new("rule").required(true).multiple(true), after_help = "Examples:
  hatpin cache prune --unused
  hatpin cache prune --older-than 30d --max-size 2GB
  hatpin cache prune --unpinned --dry-run")]
pub struct PruneArgs {
    /// Remove what has not been used for this long, such as 30d
    #[arg(long, group = "rule", value_name = "AGE")]
    older_than: Option<Age>,
    /// Remove the longest unused until the rest fits, such as 2GB
    #[arg(long, group = "rule", value_name = "SIZE")]
    max_size: Option<ByteSize>,
    /// Remove what this manifest does not pin for any target
    #[arg(long, group = "rule")]
    unpinned: bool,
    /// Remove what no known project pins. A project is known once it has used this cache
    #[arg(long, group = "rule")]
    unused: bool,
    /// Say what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

impl CacheCommand {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        match self {
            Self::Dir => {
                let dir = context.acquirer.cache_mode.require()?.dir().display().to_string();
                output.line(&dir);
                output.fields(&serde_json::json!({ "cache_dir": dir }));
            }
            Self::Key(tools) => {
                let key = ops::cache::key(tools.plan(context, &read_pins(context, output)?)?)?;
                output.line(&key.key);
                output.fields(&key);
            }
            Self::Push(tools) => {
                let reports = ops::cache::push(context, &read_pins(context, output)?.select(&tools.selection())?)?;
                output.each_done(&reports, |tool| {
                    (if tool.status == Status::Fetched { "pushed" } else { "present" }, named_with_target(tool))
                });
            }
            Self::Prune(prune) => prune.run(context, output)?,
        }
        Ok(())
    }
}

impl PruneArgs {
    fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let rules = PruneRules {
            older_than: self.older_than.map(|age| age.0),
            max_size: self.max_size.map(|size| size.0),
            unpinned_by: if self.unpinned { Some(read_pins(context, output)?) } else { None },
            unused: self.unused,
            dry_run: self.dry_run,
        };
        let pruned = ops::prune::prune(context, &rules)?;
        output.report.dry_run = self.dry_run;
        output.fields(&pruned);
        let size = |bytes| ByteSize(bytes).display().si();
        let (remove, keep) = if self.dry_run { ("would remove", "would keep") } else { ("removed", "kept") };
        for Removed { entry, bytes } in &pruned.removed {
            output.done(remove, &format!("{entry} ({})", size(*bytes)));
        }
        output.done(keep, &size(pruned.kept_bytes).to_string());
        Ok(())
    }
}
