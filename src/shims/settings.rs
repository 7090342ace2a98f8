//! What a directory of shims stands for. Shims that an older hatpin made must be able to read this, so fields are only
//! ever added.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
};

use serde::{Deserialize, Serialize};

use crate::model::ToolName;

/// Paths are kept as `OsString`, which JSON can hold even if they are not Unicode.
#[derive(Serialize, Deserialize, PartialEq)]
pub struct ShimSettings {
    /// The hatpin that made the shims. They renew themselves when it changes.
    pub hatpin: OsString,
    pub scope: Scope,
    /// The optional tools that have shims here, because they were named.
    pub named_tools: BTreeSet<ToolName>,
}

#[derive(Serialize, Deserialize, PartialEq, Clone)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// The shims obey the pins of the working directory, if the user trusts them.
    User,
    Project(ProjectScope),
}

/// All that a shim needs in order to choose the same tool as the `run` or `env` that put it on PATH.
#[derive(Serialize, Deserialize, PartialEq, Clone)]
pub struct ProjectScope {
    /// The project's manifest, or `None` outside a project.
    pub manifest: Option<OsString>,
    /// The path of the user's global manifest. It is recorded because an agent may give its children another HOME.
    pub global_manifest: Option<OsString>,
    /// hatpin's own options, such as `--offline`.
    pub options: Vec<OsString>,
    /// The override variables that were set.
    pub overrides: BTreeMap<String, String>,
    /// Whether every tool that is not optional has shims, or only the named ones do.
    pub has_default_tools: bool,
}
