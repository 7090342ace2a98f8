//! The tables of a tool that is not in the manifest yet.

use std::{collections::BTreeMap, fmt};

use toml_edit::{Array, InlineTable, Value};

use super::signers::signer_keys;
use crate::{
    model::{CommandName, Digest, Signers, Source, Target, ToolName, TreeDigest, Version},
    probe::Probe,
};

pub struct NewTool {
    pub name: ToolName,
    pub version: Version,
    /// Further keys of the tool's table, in order.
    pub keys: Vec<(&'static str, Value)>,
    pub signers: Signers,
    /// `None` leaves the default.
    pub probes: Option<Vec<Probe>>,
    pub artifacts: Vec<NewArtifact>,
}

pub struct NewArtifact {
    pub target: Target,
    pub address: Address,
    pub sha256: Digest,
    pub size: u64,
    pub tree: TreeDigest,
    /// `None` where the tool's will do.
    pub acp: Option<Vec<String>>,
    /// `None` where the default finds the command.
    pub bin: Option<BTreeMap<CommandName, String>>,
}

/// A source with the text that the manifest has for it, which holds `{version}`.
#[derive(Clone)]
pub struct Address {
    pub source: Source,
    pub template: String,
}

impl fmt::Display for NewTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "[tools.{}]\nversion = \"{}\"", self.name, self.version)?;
        signer_keys(&self.signers).try_for_each(|(key, value)| writeln!(f, "{key} = {value}"))?;
        self.keys.iter().try_for_each(|(key, value)| writeln!(f, "{key} = {value}"))?;
        let first_bin = self.artifacts.first().and_then(|artifact| artifact.bin.as_ref());
        let shared_bin = first_bin.filter(|_| self.artifacts.iter().all(|artifact| artifact.bin.as_ref() == first_bin));
        shared_bin.map_or(Ok(()), |bin| write_bin(f, bin))?;
        match self.probes.as_deref() {
            None => {}
            Some([]) => writeln!(f, "probes = []")?,
            Some(probes) => {
                writeln!(f, "probes = [")?;
                probes.iter().try_for_each(|probe| writeln!(f, "  {},", probe_table(probe)))?;
                writeln!(f, "]")?;
            }
        }
        for NewArtifact { target, address, sha256, size, tree, acp, bin } in &self.artifacts {
            writeln!(f, "\n[[tools.{}.artifacts]]\ntarget = \"{target}\"", self.name)?;
            writeln!(f, "{} = {}", address.source.kind(), Value::from(&address.template))?;
            bin.as_ref().filter(|_| shared_bin.is_none()).map_or(Ok(()), |bin| write_bin(f, bin))?;
            acp.iter().try_for_each(|args| writeln!(f, "acp = {}", Array::from_iter(args)))?;
            writeln!(f, "sha256 = \"{sha256}\"\nsize = {size}\ntree = \"{tree}\"")?;
        }
        Ok(())
    }
}

fn write_bin(f: &mut fmt::Formatter<'_>, bin: &BTreeMap<CommandName, String>) -> fmt::Result {
    writeln!(f, "bin = {}", bin.iter().map(|(command, path)| (command.as_str(), path)).collect::<InlineTable>())
}

fn probe_table(probe: &Probe) -> InlineTable {
    let args = ("args", Value::from(Array::from_iter(&probe.args)));
    let expect = probe.expect.as_ref().map(|expect| ("expect", Value::from(expect.as_str())));
    let bin = probe.bin.as_ref().map(|bin| ("bin", Value::from(bin.as_str())));
    bin.into_iter().chain([args]).chain(expect).collect()
}
