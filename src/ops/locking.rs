//! Makes the lock of a Python or Node tool.

use std::io::BufRead;

use super::{Context, batch::quietly};
use crate::{
    http::Patience,
    lock::{Ecosystem, Lock, Recipe},
    model::{Code, Reporter, Result, Source},
    node, python,
};

pub fn resolve(context: &Context, recipe: &Recipe, reporter: Reporter) -> Result<Lock> {
    let acquirer = &context.acquirer;
    if acquirer.http.offline {
        return Err(Code::NotCached
            .because("making a lock needs the registry, but --offline is set")
            .hint("run it again without --offline"));
    }
    let listener = quietly(reporter);
    let measure = |source: &Source, check: &dyn Fn(&mut dyn BufRead) -> Result<()>| {
        let consume = &mut |_, mut bytes| check(&mut bytes);
        Ok(acquirer.measure(source, Patience::Full, Reporter::new(&listener), consume)?.sha256)
    };
    match &recipe.ecosystem {
        Ecosystem::Python { python, requirements } => python::resolve(
            recipe,
            (python, requirements),
            acquirer.index,
            |wheel| measure(wheel, &|_| Ok(())),
            reporter,
        ),
        Ecosystem::Node { package, .. } => {
            node::resolve(recipe, package, acquirer.npm, (&measure, context.settings.jobs), reporter)
        }
    }
}
