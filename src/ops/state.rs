//! How what is installed compares with a plan.

use super::{Status, ToolReport};
use crate::{
    bindir::{BinDir, Depth, Drift, Generation, Receipt, Slot},
    manifest::Plan,
    model::{Env, Result},
};

pub struct State {
    pub current: Option<Generation>,
    /// Whether `current` was made from what the plan asks for.
    pub as_planned: bool,
    pub file_drift: Vec<Drift>,
    pub command_drift: Vec<Drift>,
}

impl State {
    pub fn of(slot: &Slot, plan: &Plan, depth: Depth) -> Result<Self> {
        let Some(current) = slot.current()? else {
            let file_drift = slot.damage().into_iter().collect();
            return Ok(Self { current: None, as_planned: false, file_drift, command_drift: Vec::new() });
        };
        let as_planned = fulfils(&current.receipt, plan);
        // Files that are about to be replaced are not worth a look.
        let file_drift = if as_planned || depth == Depth::Hash { current.drift(depth)? } else { Vec::new() };
        Ok(Self { command_drift: slot.command_drift(&current), current: Some(current), as_planned, file_drift })
    }

    pub fn status(&self) -> Status {
        match &self.current {
            Some(_) if !self.as_planned => Status::Outdated,
            _ if !self.file_drift.is_empty() || !self.command_drift.is_empty() => Status::Drifted,
            Some(_) => Status::Current,
            None => Status::Missing,
        }
    }

    pub fn report(&self, plan: &Plan, bin: &BinDir, env: &Env) -> ToolReport {
        let mut report = ToolReport::of_plan(plan, self.status());
        report.drift = [&self.command_drift[..], &self.file_drift].concat();
        let Some(Generation { receipt, .. }) = &self.current else {
            return report;
        };
        report.overridden |= receipt.overridden;
        if self.as_planned {
            report.sha256 = Some(receipt.sha256);
        } else {
            report.installed_version = Some(receipt.version.clone());
        }
        report.with_commands(receipt, bin, env)
    }
}

/// Any of the alternatives will do, since they hold the same program.
pub fn fulfils(receipt: &Receipt, plan: &Plan) -> bool {
    (&receipt.version, receipt.overridden, receipt.target) == (&plan.version, plan.overridden, plan.target)
        && plan.choices.iter().any(|choice| {
            choice.layout == receipt.layout && choice.download.expected.digests().contains(&receipt.sha256)
        })
}
