//! The `include` key: reads the manifests that a manifest includes, and decides which of them supplies each tool.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use indexmap::IndexMap;
use toml::Spanned;

use super::{Manifest, Origin, parse::read_one_file};
use crate::{
    model::{Result, ToolName, comma_list, limits},
    sys::{files, os},
};

/// The limit on the files that one manifest includes, directly or not.
const MAX_FILES: usize = 100;

/// Everything that a manifest includes, directly or not.
#[derive(Default)]
pub struct Includes {
    pub files: Vec<Manifest>,
    /// Each tool that the including manifest does not define itself, with the index of the file that supplies it.
    pub tools: IndexMap<ToolName, usize>,
}

/// Reads the includes of `manifest` into it.
pub(super) fn resolve(manifest: &mut Manifest) -> Result<()> {
    let Origin::File(path) = &manifest.origin else {
        return Ok(());
    };
    if manifest.included_paths().is_empty() {
        return Ok(());
    }
    let real_path = files::if_present(files::real_path(path))?.unwrap_or_else(|| path.clone());
    let mut reader = IncludeReader::default();
    let tools = reader.inherited_tools(manifest, real_path)?;
    manifest.includes = Includes { files: reader.files, tools };
    refuse_shared_commands(manifest)
}

#[derive(Default)]
struct IncludeReader {
    files: Vec<Manifest>,
    /// For each file that has been read, all the tools that it offers, its own and those that it includes.
    offered: BTreeMap<PathBuf, IndexMap<ToolName, usize>>,
    /// The files whose includes are being read, from the outermost in.
    chain: Vec<PathBuf>,
}

impl IncludeReader {
    /// The tools that `manifest` gets from its includes, each with the index of its file.
    fn inherited_tools(&mut self, manifest: &Manifest, real_path: PathBuf) -> Result<IndexMap<ToolName, usize>> {
        self.chain.push(real_path.clone());
        let mut tools = IndexMap::new();
        for entry in manifest.included_paths() {
            let path = self.locate(manifest, &real_path, entry)?;
            for (name, file) in self.offered_by(path)? {
                if manifest.find(&name).is_some() {
                    continue;
                }
                let first_file = *tools.entry(name.clone()).or_insert(file);
                let (first, second) = (&self.files[first_file], &self.files[file]);
                if first_file != file && definition(first, &name) != definition(second, &name) {
                    let message = format!("{} and {} pin `{name}` differently", first.origin, second.origin);
                    return Err(manifest
                        .fault(entry.span(), message)
                        .hint(format!("make them agree, or define `{name}` in this file, which then decides")));
                }
            }
        }
        self.chain.pop();
        Ok(tools)
    }

    /// Checks one entry of `include`, and returns the real path of its file.
    fn locate(&self, manifest: &Manifest, real_path: &Path, entry: &Spanned<PathBuf>) -> Result<PathBuf> {
        let fault = |message: String| manifest.fault(entry.span(), message);
        let written = real_path.with_file_name(entry.get_ref());
        if entry.get_ref().as_os_str().len() > limits::PATH_BYTES {
            return Err(fault(format!("this path is longer than the limit of {} bytes", limits::PATH_BYTES)));
        }
        if !files::is_file(&written)? {
            return Err(fault(format!("the included file {} does not exist", written.display()))
                .hint("write the path of a manifest, relative to the file that includes it"));
        }

        let path = files::real_path(&written)?;
        if let Some(start) = self.chain.iter().position(|outer| *outer == path) {
            let cycle = comma_list(self.chain[start..].iter().map(|path| path.display()));
            return Err(fault(format!("these manifests include each other in a cycle: {cycle}"))
                .hint("remove one of the includes"));
        }
        if self.files.len() + self.chain.len() > MAX_FILES {
            return Err(fault(format!("more than {MAX_FILES} manifests are included")).hint("merge some of them"));
        }

        // Whoever owns the including file could have written the same pins into it.
        let including_owner = files::find(real_path)?.map(|metadata| os::owner(&metadata));
        if let Some(owner) = files::foreign_owner(&written)?
            && Some(owner) != including_owner
        {
            return Err(fault(format!("the included file {} belongs to another user (uid {owner})", path.display()))
                .hint("include a copy that belongs to you or to root"));
        }
        Ok(path)
    }

    fn offered_by(&mut self, path: PathBuf) -> Result<IndexMap<ToolName, usize>> {
        if let Some(tools) = self.offered.get(&path) {
            return Ok(tools.clone());
        }
        let manifest = read_one_file(&path)?;
        let inherited = self.inherited_tools(&manifest, path.clone())?;

        let mut tools: IndexMap<_, _> = manifest.pins().map(|pin| (pin.name.clone(), self.files.len())).collect();
        tools.extend(inherited);
        self.files.push(manifest);
        self.offered.insert(path, tools.clone());
        Ok(tools)
    }
}

/// A tool's table without its layout and comments, so that two definitions can be compared.
fn definition(manifest: &Manifest, name: &ToolName) -> Option<toml::Value> {
    let document: toml::Table = toml::from_str(&manifest.text).ok()?;
    document.get("tools")?.get(name.as_str()).cloned()
}

/// All these tools go into one bin directory, so each command must belong to one of them.
fn refuse_shared_commands(manifest: &Manifest) -> Result<()> {
    let mut owners = BTreeMap::new();
    for pin in manifest.pins_with_included() {
        for command in pin.commands() {
            if let Some(other) = owners.insert(command.clone(), pin) {
                let message = format!(
                    "`{}` in {} and `{}` in {} both have the command `{command}`",
                    other.name, other.manifest.origin, pin.name, pin.manifest.origin
                );
                return Err(manifest.fault(manifest.included_paths()[0].span(), message).hint(
                    "give the tools the same name, so that one replaces the other, or rename a command in `bin`",
                ));
            }
        }
    }
    Ok(())
}
