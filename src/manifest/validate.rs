//! The rules that span several keys.

use std::collections::{BTreeMap, BTreeSet};

use toml::Spanned;

use super::{Artifact, Manifest, Tool};
use crate::model::{CommandName, Result, ToolName, listed};

impl Manifest {
    pub(super) fn validate(&self) -> Result<()> {
        if let Some(prefix) = &self.document.env_prefix {
            let text = prefix.get_ref();
            let is_name = text.starts_with(|c: char| !c.is_ascii_digit())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_name {
                return Err(self
                    .fault(prefix.span(), "`env_prefix` must be the start of a variable's name")
                    .hint("use letters, digits and `_`, as in \"HR_\""));
            }
        }
        let mut owners = BTreeMap::new();
        for (name, tool) in &self.document.tools {
            for command in self.validate_tool(name, tool)? {
                if let Some(other) = owners.insert(command.clone(), name) {
                    return Err(self
                        .fault(tool.span(), format!("`{other}` and `{name}` both have the command `{command}`"))
                        .hint("give one of them another name in `bin`"));
                }
            }
        }
        Ok(())
    }

    /// Returns every command that the tool has on any target.
    fn validate_tool(&self, name: &ToolName, spanned: &Spanned<Tool>) -> Result<BTreeSet<CommandName>> {
        let tool = spanned.get_ref();
        if tool.artifacts.is_empty() {
            return Err(self
                .fault(spanned.span(), format!("`{name}` has no artifacts"))
                .hint(format!("add a [[tools.{name}.artifacts]] table with target, url and sha256")));
        }
        let mut commands = BTreeSet::new();
        for artifact in &tool.artifacts {
            self.validate_artifact(tool, artifact)?;
            match artifact.get_ref().bin.as_ref().or(tool.bin.as_ref()) {
                Some(bin) => commands.extend(bin.keys().cloned()),
                None => commands.extend([name.into()]),
            }
        }
        for probe in &tool.probes {
            if let Some(bin) = probe.get_ref().bin.as_ref().filter(|bin| !commands.contains(bin)) {
                return Err(self
                    .fault(probe.span(), format!("this probe runs `{bin}`, which is not a command of `{name}`"))
                    .hint(format!("its commands are: {}", listed(&commands))));
            }
        }
        Ok(commands)
    }

    fn validate_artifact(&self, tool: &Tool, spanned: &Spanned<Artifact>) -> Result<()> {
        let artifact = spanned.get_ref();
        let fault = |message: &str| self.fault(spanned.span(), message);
        if artifact.url.is_some() == artifact.npm.is_some() {
            return Err(fault("an artifact has either `url` or `npm`")
                .hint("for alternatives, write one artifact for each, with the same target"));
        }
        if artifact.bin.as_ref().or(tool.bin.as_ref()).is_some_and(BTreeMap::is_empty) {
            return Err(fault("`bin` names no command").hint("name one, or leave `bin` out"));
        }
        Ok(())
    }
}
