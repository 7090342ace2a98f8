//! Chooses the Python or Node that a tool is installed for, and finds it again later.

use std::path::PathBuf;

use super::{Context, ToolReport};
use crate::{
    bindir::{Receipt, Runtime},
    manifest::{Environment, Plan},
    model::{Code, Result, listed},
    node::{self, Node},
    probe,
    python::{self, Interpreter},
};

pub enum Chosen<'p> {
    Python(&'p python::Environment, Interpreter),
    /// `None` for another machine, whose PATH cannot be seen from here.
    NodeOnPath(&'p node::Environment, Option<Node>),
    PinnedNode(&'p node::Environment, &'p Plan<'p>),
}

/// `None` for a tool that needs no runtime.
pub fn choose<'p>(context: &Context, plan: &'p Plan) -> Result<Option<Chosen<'p>>> {
    let Some(environment) = &plan.environment else {
        return Ok(None);
    };
    let is_here = is_for_host(plan)?;
    Ok(Some(match environment {
        Environment::Python(wheels) if is_here => Chosen::Python(wheels, Interpreter::find(wheels, context.env)?),
        Environment::Python(_) => {
            return Err(Code::NoRuntime
                .because(format!("a Python tool is installed for one Python, and that of {} is not here", plan.target))
                .hint("run `hatpin fetch` for that target here, and `hatpin install --offline` there"));
        }
        Environment::Node(tarballs, pinned) => {
            match (is_here.then(|| Node::find(&tarballs.range, context.env)), pinned) {
                (Some(Ok(found)), _) => Chosen::NodeOnPath(tarballs, Some(found)),
                (_, Some(pinned)) => Chosen::PinnedNode(tarballs, pinned),
                (None, None) => Chosen::NodeOnPath(tarballs, None),
                (Some(Err(others)), None) => {
                    let range = &tarballs.range;
                    return Err(Code::NoRuntime
                        .because(format!(
                            "it needs Node {range}, and the manifest pins none that fits on {}; the Nodes on PATH: {}",
                            plan.target,
                            listed(others)
                        ))
                        .hint("put one on PATH, or pin one for hatpin to install privately: `hatpin add node`"));
                }
            }
        }
    }))
}

pub fn is_for_host(plan: &Plan) -> Result<bool> {
    Ok(plan.target.rank(probe::host()?).is_some())
}

/// Where the runtime that a receipt names is.
pub enum Whereabouts {
    /// It needs none, holds its own, or is for another machine.
    Irrelevant,
    At(PathBuf),
    /// The name of the program that is missing from PATH.
    Lost(String),
}

pub fn whereabouts(context: &Context, plan: &Plan, receipt: &Receipt) -> Result<Whereabouts> {
    let (name, found) = match &receipt.runtime {
        Some(Runtime::Python { series }) if is_for_host(plan)? => {
            (format!("python{series}"), Interpreter::of_series(*series, context.env).map(|found| found.path))
        }
        Some(Runtime::Node { range, pinned: None }) if is_for_host(plan)? => {
            (format!("node {range}"), Node::find(range, context.env).ok().map(|found| found.path))
        }
        _ => return Ok(Whereabouts::Irrelevant),
    };
    Ok(found.map_or(Whereabouts::Lost(name), Whereabouts::At))
}

impl Chosen<'_> {
    pub fn describe(&self) -> String {
        match self {
            Self::Python(_, python) => format!("Python {} at {}", python.version, python.path.display()),
            Self::NodeOnPath(_, Some(node)) => format!("Node {} at {}", node.version, node.path.display()),
            Self::NodeOnPath(wanted, None) => format!("the Node {} that the other machine must have", wanted.range),
            Self::PinnedNode(_, node) => format!("a private copy of the pinned Node {}", node.version),
        }
    }
}

impl ToolReport {
    pub(super) fn with_runtime(self, receipt: &Receipt) -> Self {
        receipt.runtime.iter().fold(self, |report, runtime| report.with("runtime", runtime))
    }
}
