//! Which machines and which kind of source a command is about.

use std::{collections::BTreeSet, str::FromStr};

use super::{Plan, override_for};
use crate::{
    manifest::Pin,
    model::{Code, Env, Platform, Result, SourceKind, Target},
    sys,
};

#[derive(Clone)]
pub struct TargetFilter {
    /// With none, this machine.
    pub targets: Vec<TargetChoice>,
    pub source: Option<SourceKind>,
}

#[derive(Debug, Clone, Copy)]
pub enum TargetChoice {
    All,
    One(Platform),
}

/// A tool with its plan for one target, or the reason why it has none.
pub struct PlannedTool<'m> {
    pub pin: Pin<'m>,
    pub plan: Result<Plan>,
}

impl TargetFilter {
    /// The one machine that a command is about: `--target`, or else this one.
    pub fn machine(&self) -> Result<Platform> {
        match self.targets[..] {
            [] => sys::host(),
            [TargetChoice::One(platform)] => Ok(platform),
            _ => Err(Code::Usage.because("this command takes one --target").hint("run it once for each target")),
        }
    }

    /// The pinned targets that `--target` chooses for a tool, each once.
    pub fn targets_of(&self, pin: Pin) -> Vec<Result<Target>> {
        let kind = self.source;
        let for_host = || vec![sys::host().and_then(|host| pin.target_for(host, kind))];
        let chosen = self.targets.iter().flat_map(|choice| match choice {
            TargetChoice::All => pin.targets(kind).into_iter().map(Ok).collect(),
            TargetChoice::One(platform) => vec![pin.target_for(*platform, kind)],
        });
        let mut seen = BTreeSet::new();
        let distinct: Vec<_> =
            chosen.filter(|target| target.as_ref().map_or(true, |target| seen.insert(*target))).collect();
        if distinct.is_empty() { for_host() } else { distinct }
    }

    /// The machines that are named one by one. `None` if `all` is among them.
    pub fn named(&self) -> Option<Vec<Platform>> {
        let named = |choice: &TargetChoice| match *choice {
            TargetChoice::All => None,
            TargetChoice::One(platform) => Some(platform),
        };
        self.targets.iter().map(named).collect()
    }

    /// Plans each tool for each chosen target. One refused override refuses the whole run.
    pub fn plan<'m>(&self, pins: &[Pin<'m>], env: &Env) -> Result<Vec<PlannedTool<'m>>> {
        let mut planned = Vec::new();
        for &pin in pins {
            let over = override_for(pin, env)?;
            for target in self.targets_of(pin) {
                match target.and_then(|target| Plan::new(pin, target, self.source, over.as_ref())) {
                    Err(error) if error.code == Code::OverrideRefused => return Err(error),
                    plan => planned.push(PlannedTool { pin, plan }),
                }
            }
        }
        Ok(planned)
    }
}

impl PlannedTool<'_> {
    pub fn name(&self) -> String {
        self.pin.name.to_string()
    }

    pub fn name_and_target(&self) -> String {
        self.plan.as_ref().map_or_else(|_| self.name(), |plan| format!("{} {}", self.pin.name, plan.target))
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
