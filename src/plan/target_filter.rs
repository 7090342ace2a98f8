//! `--target` and `--source`: which machines and which kind of source a command is about.

use std::{collections::BTreeSet, str::FromStr};

use super::{Plan, PlanContent, override_for, override_names};
use crate::{
    manifest::{Pin, RuntimeChoice},
    model::{Code, Env, Platform, Result, SourceKind, Target},
    sys,
};

/// The values of `--target`, `--source` and `--runtime`.
#[derive(Clone)]
pub struct TargetFilter {
    /// If this is empty, the command is about this machine.
    pub targets: Vec<TargetChoice>,
    /// If this is set, sources of any other kind are ignored.
    pub source: Option<SourceKind>,
    /// If this is set, it replaces the manifest's `runtime`.
    pub runtime: Option<RuntimeChoice>,
}

/// One value of `--target`.
#[derive(Debug, Clone, Copy)]
pub enum TargetChoice {
    /// Every target that a tool is pinned for.
    All,
    One(Platform),
}

/// A tool with its plan for one target, or with the reason why it has none.
pub struct PlannedTool<'m> {
    pub pin: Pin<'m>,
    pub plan: Result<Plan>,
}

impl TargetFilter {
    /// The machine for a command that works on only one: that of `--target`, or else this one.
    pub fn machine(&self) -> Result<Platform> {
        match self.targets[..] {
            [] => sys::host(),
            [TargetChoice::One(platform)] => Ok(platform),
            _ => Err(Code::Usage.because("this command takes one --target").hint("run it once for each target")),
        }
    }

    /// The targets of `pin` that `--target` chooses, each once. A machine that has no build gives an error.
    pub fn targets_of(&self, pin: Pin) -> Vec<Result<Target>> {
        let mut targets = Vec::new();
        for choice in &self.targets {
            match choice {
                TargetChoice::All => targets.extend(pin.targets(self.source).into_iter().map(Ok)),
                TargetChoice::One(platform) => targets.push(pin.target_for(*platform, self.source)),
            }
        }

        // Several machines may be served by one build.
        let mut seen = BTreeSet::new();
        targets.retain(|target| match target {
            Ok(target) => seen.insert(*target),
            Err(_) => true,
        });

        if targets.is_empty() {
            targets.push(sys::host().and_then(|host| pin.target_for(host, self.source)));
        }
        targets
    }

    /// The machines that `--target` names, or `None` if one of its values is `all`.
    pub fn named(&self) -> Option<Vec<Platform>> {
        let mut machines = Vec::new();
        for choice in &self.targets {
            match choice {
                TargetChoice::All => return None,
                TargetChoice::One(platform) => machines.push(*platform),
            }
        }
        Some(machines)
    }

    /// Plans each pin for each chosen target. A refused override fails the whole command, before anything is
    /// downloaded. Any other error fails only its own tool.
    pub fn plan<'m>(&self, pins: &[Pin<'m>], env: &Env) -> Result<Vec<PlannedTool<'m>>> {
        let mut planned = Vec::new();
        for &pin in pins {
            let version_override = override_for(pin, env)?;
            for target in self.targets_of(pin) {
                let plan = target.and_then(|target| Plan::new(pin, target, self.source, version_override.as_ref()));
                match plan {
                    Err(error) if error.code == Code::OverrideRefused => return Err(error),
                    plan => planned.push(PlannedTool { pin, plan }),
                }
            }
        }
        if let Some(choice) = self.runtime {
            for tool in &mut planned {
                tool.choose_runtime(choice);
            }
        }
        Ok(planned)
    }
}

impl PlannedTool<'_> {
    /// Replaces the plan with a refusal if a manifest denies its version, or that of the runtime that it must use.
    pub fn refuse_if_denied(&mut self) {
        let Ok(plan) = &mut self.plan else {
            return;
        };
        let mut denial = self.pin.denial(&plan.tool, &plan.version);
        if plan.overridden {
            let variable = override_names(self.pin).version;
            denial = denial.map(|error| error.hint(format!("unset {variable}, or override it with another version")));
        }

        if let PlanContent::Packages(packages) = &mut plan.content
            && let Some(runtime) = &packages.runtime
            && let Some(runtime_denial) = self.pin.denial(&runtime.tool, &runtime.version)
        {
            // The tool can still run on a runtime from PATH, unless it must use the pinned one.
            packages.runtime = None;
            if packages.needs_pinned_runtime {
                denial = denial.or(Some(runtime_denial));
            }
        }
        if let Some(error) = denial {
            self.plan = Err(error);
        }
    }

    pub fn name(&self) -> String {
        self.pin.name.to_string()
    }

    /// A label that tells the plans of one tool apart.
    pub fn name_and_target(&self) -> String {
        match &self.plan {
            Ok(plan) => format!("{} {}", self.pin.name, plan.target),
            Err(_) => self.name(),
        }
    }
}

impl FromStr for TargetChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "all" => Ok(Self::All),
            platform => platform.parse().map(Self::One),
        }
    }
}
