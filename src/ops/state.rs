//! How what is installed compares with a plan.

use super::{
    Context, Status, ToolReport,
    runtime::{self, Whereabouts},
};
use crate::{
    bindir::{BinDir, Change, Depth, Drift, Generation, Receipt, Runtime, Slot},
    manifest::{Environment, Plan},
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
    pub fn of(context: &Context, slot: &Slot, plan: &Plan, depth: Depth) -> Result<Self> {
        let Some(current) = slot.current()? else {
            let file_drift = slot.damage().into_iter().collect();
            return Ok(Self { current: None, as_planned: false, file_drift, command_drift: Vec::new() });
        };
        let as_planned = fulfils(&current.receipt, plan);
        // Files that are about to be replaced are not worth a look.
        let mut file_drift = if as_planned || depth == Depth::Hash { current.drift(depth)? } else { Vec::new() };
        // A tree is built for its runtime, so the repair is to build it for another.
        if as_planned && let Whereabouts::Lost(name) = runtime::whereabouts(context, plan, &current.receipt)? {
            file_drift.push(Drift { path: name.into(), change: Change::Missing });
        }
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
        report.with_commands(receipt, bin, env).with_runtime(receipt)
    }
}

/// Any of the alternatives will do, since they hold the same program.
pub fn fulfils(receipt: &Receipt, plan: &Plan) -> bool {
    let has_right_node = match &receipt.runtime {
        Some(Runtime::Node { pinned: Some(private), .. }) => {
            let node = plan.environment.as_ref().and_then(Environment::pinned_node);
            node.is_some_and(|node| {
                node.choices.iter().any(|choice| choice.download.expected.digests().contains(&private.sha256))
            })
        }
        _ => true,
    };
    (&receipt.version, receipt.overridden, receipt.target) == (&plan.version, plan.overridden, plan.target)
        && receipt.dependencies == plan.environment.as_ref().map(Environment::digest)
        && has_right_node
        && plan.choices.iter().any(|choice| {
            choice.layout == receipt.layout && choice.download.expected.digests().contains(&receipt.sha256)
        })
}
