//! Hashes what is installed again, and compares it with the pins.

use super::{Context, Row, Status, install::fitness, state::State};
use crate::{
    bindir::{BinDir, HeldSlot},
    manifest::{Manifest, Selection},
    model::{Code, Reporter, Result},
    plan::{Plan, Planned},
    store::{Depth, Generation},
    sys::files::Private,
};

pub fn verify(
    context: &Context,
    manifest: &Manifest,
    selection: &Selection,
    bin: &BinDir,
    probe: bool,
) -> Result<Vec<Row>> {
    let mut pins = manifest.select(selection)?;
    if selection.names.is_empty() && !selection.all {
        // An optional tool need not be there, but if it is, it must be right.
        pins.clear();
        for pin in manifest.pins() {
            pins.extend((!pin.tool.optional || bin.slot(pin.name).is_installed()?).then_some(pin));
        }
    }
    Ok(context.each(&context.plan(manifest, &pins)?, Planned::name, |planned, rower| {
        Row::attempt(planned, |plan| verify_tool(context, bin, plan, probe, rower))
    }))
}

fn verify_tool(context: &Context, bin: &BinDir, plan: &Plan, probe: bool, rower: Reporter) -> Result<Row> {
    let (name, env) = (&plan.tool, context.env);
    let slot = bin.slot(name);
    // A probe may write beside the tool, so where it could, it gets a copy, on the same filesystem.
    let held = (probe && slot.is_writable()).then(|| HeldSlot::take(bin.slot(name), rower)).transpose()?;
    let state = State::of(&slot, plan, Depth::Hash, env)?;
    let row = state.row(plan, bin, env);

    let problem = match (&state.current, row.status) {
        (Some(current), Status::Current) => {
            return Ok(Row { probed: probe && run_probes(context, plan, current, held.as_ref(), rower)?, ..row });
        }
        (Some(current), Status::Outdated) if current.receipt.has_tree_for(plan) => {
            "it was installed with another `env`".to_owned()
        }
        (Some(current), Status::Outdated) if current.receipt.version == plan.version => {
            let receipt = &current.receipt;
            let kind = if receipt.overridden { "an override" } else { "a pin" };
            format!(
                "it was installed from {kind} that differs from this one: {}, SHA-256 {}",
                receipt.target, receipt.sha256
            )
        }
        (Some(current), Status::Outdated) => format!("{} is installed, not {}", current.receipt.version, plan.version),
        (Some(current), _) if current.receipt.contradicts(plan) => "the install is not the pinned `tree`".to_owned(),
        (_, Status::Missing) => format!("it is not installed in {}", bin.path().display()),
        _ => "the install differs from its receipt".to_owned(),
    };
    // An edit that kept size and time is invisible to a plain install.
    let is_hidden =
        row.status == Status::Drifted && State::of(&slot, plan, Depth::Quick, env)?.file_drift != state.file_drift;
    let force = if is_hidden { " --force" } else { "" };
    Ok(row.with_error(Code::Drift.because(problem).hint(format!("run `hatpin install{force} {name}`"))))
}

fn run_probes(
    context: &Context,
    plan: &Plan,
    current: &Generation,
    held: Option<&HeldSlot>,
    reporter: Reporter,
) -> Result<bool> {
    let scratch = held.map_or_else(|| Private::temporary(&context.env.temporary_dir()), HeldSlot::stage)?;
    let mut built = current.built();
    if held.is_some() && !plan.probes.is_empty() {
        let copy = built.copy(&scratch.path().join("generation"), &plan.env)?;
        built = copy.ok_or_else(|| Code::Drift.because("it changed while it was verified").hint("run this again"))?;
    }
    fitness(context, plan, true, scratch.path(), reporter)?.check(plan, &built, &plan.probes)
}
