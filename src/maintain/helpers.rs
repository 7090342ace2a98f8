//! Finds the programs that make locks: uv, npm and Python. Each comes from PATH, or else from the manifest's pin.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use super::{
    context::ToolContext,
    scratch::{Machine, ScratchBuild},
};
use crate::{
    build::runtime,
    lock::PythonRange,
    manifest::Pin,
    model::{Code, PythonSeries, Result, SourceKind, ToolName},
    plan::Plan,
    sys::{self, program},
};

/// Where npm is within Node's own archives, on Unix and on Windows.
const BUNDLED_NPM: [&str; 2] = ["lib/node_modules/npm/bin/npm-cli.js", "node_modules/npm/bin/npm-cli.js"];

/// Whether pinning another tool may need this one, as a runtime or to make a lock. Such tools are pinned first.
pub fn is_helper(tool: &ToolName) -> bool {
    ["node", "python", "npm", "uv"].contains(&tool.as_str())
}

pub struct Helper {
    program: PathBuf,
    /// The script that `program` interprets, if it is not the helper itself.
    script: Option<PathBuf>,
    /// A pinned helper's files, which last as long as this value.
    build: Option<ScratchBuild>,
}

impl Helper {
    pub fn uv(context: &ToolContext) -> Result<Self> {
        Self::find(context, "uv")?.ok_or_else(|| {
            Code::NoRuntime
                .because("locking a Python tool needs uv, which is neither on PATH nor pinned")
                .hint("pin it with `hatpin add github:astral-sh/uv`, or install it, as with `pip install uv`")
        })
    }

    pub fn npm(context: &ToolContext) -> Result<Self> {
        if let Some(npm) = Self::find(context, "npm")? {
            return Ok(npm);
        }
        if let Some(mut node) = Self::pinned(context, "node")? {
            node.script = node.find_file(&BUNDLED_NPM);
            if node.script.is_some() {
                return Ok(node);
            }
        }
        Err(Code::NoRuntime
            .because("locking a Node tool needs npm, which is neither on PATH nor part of a pinned Node")
            .hint("install Node with npm, or pin it with `hatpin add node --source url`"))
    }

    /// A Python within `range`, with its series.
    pub fn python_in(context: &ToolContext, range: &PythonRange) -> Result<(Self, PythonSeries)> {
        let error = match runtime::python_in(range, context.run.env) {
            Ok((program, series)) => return Ok((Self::at(program), series)),
            Err(error) => error,
        };
        if let Some(pin) = pin_named(context, "python")
            && let Some(series) = range.series().find(|series| is_of_series(pin, *series))
            && let Some(python) = Self::pinned(context, "python")?
        {
            return Ok((python, series));
        }
        Err(error)
    }

    /// The pinned Python, if PATH has none at all. uv needs one to start, whichever versions it resolves for.
    pub fn python_unless_on_path(context: &ToolContext) -> Result<Option<Self>> {
        if is_on_path(context, "python3") || is_on_path(context, "python") {
            return Ok(None);
        }
        Self::pinned(context, "python")
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.script);
        command
    }

    fn at(program: PathBuf) -> Self {
        Self { program, script: None, build: None }
    }

    fn find(context: &ToolContext, name: &str) -> Result<Option<Self>> {
        match program::on_path(name, context.run.env).next() {
            Some(program) => Ok(Some(Self::at(program))),
            None => Self::pinned(context, name),
        }
    }

    /// Builds the tool of this name from its pin, so the download is verified as for `install`.
    fn pinned(context: &ToolContext, name: &str) -> Result<Option<Self>> {
        let Some(pin) = pin_named(context, name) else {
            return Ok(None);
        };
        let Ok(target) = pin.target_for(sys::host()?, None) else {
            return Ok(None);
        };
        context.reporter.step(format!("using the pinned {name} {}", pin.tool.version));
        let build = ScratchBuild::build(context, Plan::new(pin, target, None, None)?, Machine::This, context.reporter)?;

        // The command of a `python` pin is usually `python3`.
        let mut commands = build.built.commands.iter();
        let Some((_, path)) = commands.find(|(command, _)| command.as_str().trim_end_matches('3') == name) else {
            return Ok(None);
        };
        Ok(Some(Self { program: build.built.file(path), script: None, build: Some(build) }))
    }

    fn find_file(&self, paths: &[&str]) -> Option<PathBuf> {
        let built = &self.build.as_ref()?.built;
        let found = built.files.keys().find(|path| paths.contains(&path.as_str()))?;
        Some(built.file(found))
    }
}

/// Without any settings, hatpin asks uv or pip for the default Python index. This lets a pinned uv answer.
pub fn find_python_index(context: &ToolContext) -> Result<()> {
    let index = &context.upstreams.index;
    // A uv that is pinned as a wheel cannot tell where to download itself from.
    let is_downloadable = |pin: Pin| pin.lock().is_none() && pin.artifacts(Some(SourceKind::Pypi)).next().is_none();
    if index.may_need_uv()
        && !is_on_path(context, "uv")
        && pin_named(context, "uv").is_some_and(is_downloadable)
        && let Some(uv) = Helper::pinned(context, "uv")?
    {
        index.load_settings_with(uv.program())?;
    }
    Ok(())
}

fn is_on_path(context: &ToolContext, name: &str) -> bool {
    program::on_path(name, context.run.env).next().is_some()
}

fn pin_named<'a>(context: &ToolContext<'a>, name: &str) -> Option<Pin<'a>> {
    context.manifest.find(&name.parse().ok()?)
}

fn is_of_series(python: Pin, series: PythonSeries) -> bool {
    python.tool.version.as_str().starts_with(&format!("{series}."))
}
