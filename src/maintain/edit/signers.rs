//! Writes a tool's `signer`.

use toml_edit::{InlineTable, Item, Value};

use super::{Splice, cuts, extents::extents, insertion};
use crate::model::{Signer, Signers};

/// The keys of a tool's table, one for each publisher.
pub fn signer_keys(signers: &Signers) -> impl Iterator<Item = (String, Value)> {
    signers.iter().map(|(publisher, signer)| (format!("signer.{publisher}"), table(signer)))
}

/// `None` where the old ones cannot be cut out of an inline table.
pub(super) fn replacing(text: &str, tool: &Item, signers: &Signers) -> Option<Vec<Splice>> {
    let old = tool.get("signer");
    if let Some(whole) = old.and_then(Item::as_inline_table).filter(|whole| !whole.is_dotted()) {
        return Some(vec![(whole.span()?, together(signers).to_string())]);
    }
    let keys = match (tool.is_inline_table(), old) {
        (true, Some(_)) => return None,
        (true, None) => vec![("signer".to_owned(), together(signers))],
        (false, _) => signer_keys(signers).collect(),
    };
    let new = keys
        .iter()
        .map(|(key, value)| insertion(text, tool.as_table_like()?, tool.is_inline_table(), "version", key, value));
    new.chain(cuts(old.map(|old| extents(text, old)).unwrap_or_default()).into_iter().map(Some)).collect()
}

fn together(signers: &Signers) -> Value {
    InlineTable::from_iter(signers.iter().map(|(publisher, signer)| (publisher.to_string(), table(signer)))).into()
}

fn table(Signer { repository, id, workflow }: &Signer) -> Value {
    let keys =
        [("repository", Value::from(repository)), ("id", id.cast_signed().into()), ("workflow", workflow.into())];
    InlineTable::from_iter(keys).into()
}
