//! What the command line can change about a Python or Node tool's plan: its runtime, and its bytecode.

use super::{
    PackageSet, Plan, PlanContent, PlannedTool,
    packages::{main_builds, no_pinned_runtime, plan_runtime},
};
use crate::{manifest::RuntimeChoice, model::SourceKind, sys};

/// Asks for a tool's Python files to be compiled.
#[derive(Default)]
pub struct BytecodeRequest {
    /// If this is false, the tool goes without bytecode where no suitable Python can be run.
    pub is_required: bool,
    /// The pinned Python's build for this machine, which compiles the files that are meant for another.
    pub python_for_host: Option<Box<Plan>>,
}

impl PlannedTool<'_> {
    /// Applies `--runtime`, which outranks the manifest's key.
    pub fn choose_runtime(&mut self, choice: RuntimeChoice) {
        let Ok(Plan { content: PlanContent::Packages(packages), target, .. }) = &mut self.plan else {
            return;
        };
        packages.needs_pinned_runtime = choice == RuntimeChoice::Pinned;
        if !packages.needs_pinned_runtime {
            // Any Python in the range may be chosen now, each with its own wheel.
            match main_builds(self.pin, packages) {
                Ok(builds) => packages.main_builds = builds,
                Err(error) => self.plan = Err(error),
            }
        } else if packages.runtime.is_none() {
            self.plan = Err(no_pinned_runtime(&packages.set, *target));
        }
    }

    /// In an image, a tool runs on the manifest's runtime pin if one fits, and on the base's runtime otherwise.
    pub fn choose_runtime_for_image(&mut self, choice: Option<RuntimeChoice>) {
        if let Ok(Plan { content: PlanContent::Packages(packages), .. }) = &mut self.plan {
            if choice == Some(RuntimeChoice::Path) {
                packages.runtime = None;
            }
            packages.needs_pinned_runtime = packages.runtime.is_some();
            packages.base_supplies_runtime = packages.runtime.is_none();
        }
    }

    /// Asks for bytecode, if this is a Python tool or the `python` pin itself.
    pub fn request_bytecode(&mut self, is_required: bool, source_kind: Option<SourceKind>) {
        let (pin, Ok(plan), Ok(host)) = (self.pin, &mut self.plan, sys::host()) else {
            return;
        };
        let python_for_host = match plan.locked() {
            Some(packages) if matches!(packages.set, PackageSet::Wheels(_)) => {
                plan_runtime(pin, &packages.set, host, source_kind)
            }
            None if plan.tool.as_str() == "python" => {
                pin.target_for(host, source_kind).and_then(|target| Plan::new(pin, target, source_kind, None)).ok()
            }
            _ => return,
        };
        plan.bytecode = Some(BytecodeRequest { is_required, python_for_host: python_for_host.map(Box::new) });
    }
}
