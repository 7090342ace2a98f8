//! Takes tools out of the manifest.

use super::{edit::Editor, report::EditOutcome};
use crate::{
    model::{Result, ToolName},
    ops::{Status, ToolReport},
};

/// Removes all the named tools, or none of them.
pub fn remove(mut editor: Editor, names: &[ToolName]) -> Result<EditOutcome> {
    let manifest = editor.manifest();
    let pins = manifest.select_own(names)?;
    editor.remove(&pins)?;

    let reports = pins.iter().map(|pin| ToolReport::of_pin(*pin, Status::Removed)).collect();
    Ok(editor.finish(reports))
}
