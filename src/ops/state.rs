//! Compares one tool's slot in the bin directory with a plan.

use super::{Status, ToolReport};
use crate::{
    bindir::{BinDir, Slot},
    build::runtime::{self, RuntimeLocation},
    model::{Env, Result},
    plan::Plan,
    store::{CheckDepth, Drift, DriftKind, Generation, RECEIPT},
};

pub struct InstallState {
    pub current: Option<Generation>,
    /// Whether `current` was made from what the plan asks for.
    pub as_planned: bool,
    pub file_drift: Vec<Drift>,
    pub command_drift: Vec<Drift>,
}

impl InstallState {
    /// Needs no lock. If another run switches versions meanwhile, the comparison starts again.
    pub fn of(slot: &Slot, plan: &Plan, depth: CheckDepth, env: &Env) -> Result<Self> {
        loop {
            let name_before = slot.current_name()?;
            let state = Self::compare(slot, plan, depth, env);
            let is_current = state.as_ref().is_ok_and(|state| state.status() == Status::Current);
            if is_current || slot.current_name()? == name_before {
                return state;
            }
        }
    }

    fn compare(slot: &Slot, plan: &Plan, depth: CheckDepth, env: &Env) -> Result<Self> {
        let Some(current) = slot.current()? else {
            let file_drift = slot.damage()?.into_iter().collect();
            return Ok(Self { current: None, as_planned: false, file_drift, command_drift: Vec::new() });
        };
        // A receipt that names the plan's download but contradicts its `tree` is a damaged install, not another version.
        let has_false_receipt = current.receipt.contradicts(plan);
        let as_planned = current.receipt.matches_plan(plan) || has_false_receipt;

        let mut file_drift = Vec::new();
        // Files that are about to be replaced are not worth checking, except for `verify`.
        if as_planned || depth == CheckDepth::Hash {
            file_drift = current.drift(depth)?;
        }
        if has_false_receipt {
            file_drift.push(Drift::at(current.dir.join(RECEIPT))?);
        }
        // A tree is built for one runtime. If that is gone, the repair is to build the tree for another.
        if as_planned && let RuntimeLocation::Lost(name) = runtime::locate(plan, current.receipt.runtime.as_ref(), env)?
        {
            file_drift.push(Drift { path: name.into(), change: DriftKind::Missing });
        }
        Ok(Self { command_drift: slot.command_drift(&current)?, current: Some(current), as_planned, file_drift })
    }

    pub fn drift(&self) -> Vec<Drift> {
        self.command_drift.iter().chain(&self.file_drift).cloned().collect()
    }

    pub fn status(&self) -> Status {
        match &self.current {
            Some(_) if !self.as_planned => Status::Outdated,
            _ if !self.file_drift.is_empty() || !self.command_drift.is_empty() => Status::Drifted,
            Some(_) => Status::Current,
            None => Status::Missing,
        }
    }

    pub fn report<Detail>(&self, plan: &Plan, bin: &BinDir, env: &Env) -> ToolReport<Detail> {
        let mut report = ToolReport::of_plan(plan, self.status());
        report.drift = self.drift();
        let Some(Generation { receipt, .. }) = &self.current else {
            return report;
        };
        report.overridden |= receipt.overridden;
        if self.as_planned {
            report.sha256 = Some(receipt.sha256);
        } else {
            report.installed_version = Some(receipt.version.clone());
        }
        report.installed_in(bin, receipt, env)
    }
}
