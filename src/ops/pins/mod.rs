//! The commands that keep the manifest.

pub mod add;
pub mod check;
mod download;
mod newest;
pub mod outdated;
mod published;
mod relock;
mod remote;
mod repin;
pub mod update;

pub use newest::PolicyFlags;
pub use repin::Leave;

use super::{Context, Report, Status, ToolReport};
use crate::{
    manifest::{FILE_NAME, Manifest, Origin, Pin, Selection, edit::Editor},
    model::{Code, Result, ToolName},
    registry::Registries,
    sys::files,
};

pub fn init(context: &Context, report: &mut Report) -> Result<()> {
    let path = context.settings.manifest.clone().unwrap_or_else(|| context.env.cwd.join(FILE_NAME));
    if files::is_present(&path) {
        return Err(Code::Usage
            .because(format!("{} is already there", path.display()))
            .hint("`hatpin add` puts tools in it"));
    }
    report.manifest = Some(path.display().to_string());
    Editor::open(&path, false)?.change(context.reporter, |manifest| Ok(manifest.text.clone()))
}

pub fn remove(context: &Context, names: &[ToolName], dry_run: bool, report: &mut Report) -> Result<()> {
    editing(context, Absent::Refuse, dry_run, report, |editor, report| {
        let pins = named_or_all(&editor.manifest, names)?;
        let rows: Vec<_> =
            pins.into_iter().map(|pin| (ToolReport::of_pin(pin, Status::Removed), pin.tool.recipe())).collect();
        for (row, recipe) in rows {
            editor.change_with_lock(context.reporter, recipe.map(|_| (&row.name, "")), |manifest| {
                manifest.without_tool(&row.name)
            })?;
            report.tools.push(row);
        }
        Ok(())
    })
}

/// What to do when there is no manifest.
#[derive(Clone, Copy, PartialEq)]
enum Absent {
    Create,
    Refuse,
}

/// Runs `work` on the manifest, and reports the difference that it made.
fn editing(
    context: &Context,
    absent: Absent,
    dry_run: bool,
    report: &mut Report,
    work: impl FnOnce(&mut Editor, &mut Report) -> Result<()>,
) -> Result<()> {
    let path = match &context.settings.manifest {
        Some(named) if absent == Absent::Create => named.clone(),
        named => match Manifest::locate(named.as_deref(), &context.env.cwd)?.origin {
            Origin::File(path) => path,
            Origin::Catalog if absent == Absent::Create => context.env.cwd.join(FILE_NAME),
            Origin::Catalog => {
                return Err(Code::Usage
                    .because(format!("no {FILE_NAME} in this directory or above it"))
                    .hint("start one with `hatpin add TOOL`, or pass --manifest FILE"));
            }
        },
    };
    context.reporter.step(format!("using {}", path.display()));
    (report.manifest, report.dry_run) = (Some(path.display().to_string()), dry_run);
    let mut editor = Editor::open(&path, dry_run)?;
    let outcome = work(&mut editor, report);
    report.extra.insert("diff".to_owned(), editor.diff().into());
    outcome
}

/// An optional tool's pin needs as much care as any other.
fn named_or_all<'m>(manifest: &'m Manifest, names: &[ToolName]) -> Result<Vec<Pin<'m>>> {
    manifest.select(&Selection { names: names.to_vec(), all: names.is_empty() && manifest.origin != Origin::Catalog })
}

fn upstreams<'a>(context: &Context<'a>) -> Registries<'a> {
    Registries::new(context.acquirer.http, context.acquirer.npm, context.acquirer.index)
}
