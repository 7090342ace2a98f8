//! How what is installed compares with a plan.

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
    pub fn of(slot: &Slot, plan: &Plan, depth: CheckDepth, env: &Env) -> Result<Self> {
        loop {
            let name = slot.current_name()?;
            let state = Self::once(slot, plan, depth, env);
            // Another run may have switched, and swept away what was being looked at.
            if state.as_ref().is_ok_and(|state| state.status() == Status::Current) || slot.current_name()? == name {
                return state;
            }
        }
    }

    fn once(slot: &Slot, plan: &Plan, depth: CheckDepth, env: &Env) -> Result<Self> {
        let Some(current) = slot.current()? else {
            let file_drift = slot.damage()?.into_iter().collect();
            return Ok(Self { current: None, as_planned: false, file_drift, command_drift: Vec::new() });
        };
        let false_receipt =
            current.receipt.contradicts(plan).then(|| Drift::at(current.dir.join(RECEIPT))).transpose()?;
        let as_planned = current.receipt.fulfils(plan) || false_receipt.is_some();
        // Files that are about to be replaced are not worth a look.
        let mut file_drift = if as_planned || depth == CheckDepth::Hash { current.drift(depth)? } else { Vec::new() };
        file_drift.extend(false_receipt);
        // A tree is built for its runtime, so the repair is to build it for another.
        if as_planned && let RuntimeLocation::Lost(name) = runtime::locate(plan, current.receipt.runtime.as_ref(), env)?
        {
            file_drift.push(Drift { path: name.into(), change: DriftKind::Missing });
        }
        Ok(Self { command_drift: slot.command_drift(&current)?, current: Some(current), as_planned, file_drift })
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
        report.installed_in(bin, receipt, env)
    }
}
