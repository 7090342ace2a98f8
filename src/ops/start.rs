//! Builds the command that hatpin becomes, under `run` or as a shim.

use std::{
    ffi::OsStr,
    io::ErrorKind,
    path::{Path, PathBuf},
    process::Command,
};

use super::lookup::FoundTool;
use crate::{
    bindir::{BinDir, tool_behind_link},
    build::launch::Launch,
    manifest::PinSet,
    model::{Code, CommandName, Digest, Env, Error, Result, Variables},
    shims,
    sys::{Lease, files, interrupt, os, program},
};

/// Holds the variables that hatpin has set from a pin's `env`, as JSON. A tool of another project, started from within
/// this one, can then tell them from the caller's own.
const PIN_VARIABLES: &str = "HATPIN_PIN_ENV";
/// Counts how often in a row hatpin has started the same program that it does not manage.
const HANDOFF: &str = "HATPIN_HANDOFF";
const MAX_HANDOFFS: u32 = 20;

/// A program that is ready to replace this process.
pub struct Start {
    pub command: Command,
    /// Keeps the files of the tools from being removed while the program runs.
    pub(super) lease: Option<Lease>,
}

impl Start {
    /// One command of a pinned tool. `name` is the name that it was called by.
    pub(super) fn pinned(tool: FoundTool, command: &CommandName, name: Option<&OsStr>, env: &Env) -> Result<Self> {
        let FoundTool { generation, runtime, lease, .. } = tool;
        let receipt = &generation.receipt;
        let Some(path) = receipt.commands.get(command) else {
            return Err(Code::NoCommand
                .because(format!(
                    "{} {} has no command `{command}` on {}",
                    receipt.tool, receipt.version, receipt.target
                ))
                .hint("add it to `bin` for this target, or run another command"));
        };
        let launch = Launch {
            dir: &generation.dir,
            command,
            path,
            has_variables: !receipt.env.is_empty(),
            has_runtime: receipt.runtime.is_some(),
            runtime: runtime.as_deref(),
        };
        let mut process = launch.command(env)?;

        // Under its usual name a program gets its own path, by which some find their other files. An interpreter keeps
        // its name in any case.
        if let Some(name) = name
            && Path::new(name).file_name() != Some(command.as_str().as_ref())
            && process.get_args().len() == 0
        {
            os::set_program_name(&mut process, name);
        }
        set_pin_variables(&mut process, &receipt.env, env);
        Ok(Self { command: process, lease: Some(lease) })
    }

    /// A program that no pin provides.
    pub(super) fn unpinned(program: &Path, name: &OsStr) -> Self {
        let mut command = Command::new(program);
        os::set_program_name(&mut command, name);
        Self { command, lease: None }
    }

    /// Guards against a program that only calls hatpin again, which would then start the same program again.
    pub(super) fn refuse_loop(mut self, env: &Env) -> Result<Self> {
        let program = self.command.get_program().to_owned();
        let key = Digest::of(program.as_encoded_bytes()).short();
        let earlier = env.var(HANDOFF).and_then(|value| value.strip_prefix(&key)?.strip_prefix(':')?.parse().ok());
        let count: u32 = earlier.unwrap_or(0);
        if count >= MAX_HANDOFFS {
            return Err(Code::CannotRun
                .because(format!(
                    "{} and hatpin keep starting each other, because no pin has this command",
                    program.display()
                ))
                .hint("pin the command in this project with `hatpin add`, or take that wrapper off PATH"));
        }
        self.command.env(HANDOFF, format!("{key}:{}", count + 1));
        Ok(self)
    }

    /// Replaces this process with the program. Returns only if that fails.
    pub fn exec(mut self) -> Result<()> {
        let _lease = match self.lease {
            Some(lease) => Some(lease.keep_across_exec()?),
            None => None,
        };
        interrupt::check()?;
        let error = os::become_command(&mut self.command);
        Err(explain_failure(Path::new(self.command.get_program()), &error))
    }
}

fn explain_failure(program: &Path, error: &std::io::Error) -> Error {
    let message = format!("cannot run `{}`: {error}", program.display());
    if error.kind() == ErrorKind::NotFound {
        let exists = files::is_file(program).unwrap_or(false);
        let hint = if exists { "its interpreter or loader is missing: install that" } else { "check the path" };
        Code::NoCommand.because(message).hint(hint)
    } else if os::is_mounted_noexec(program) {
        Code::CannotRun.because(message).hint("its filesystem is mounted noexec: keep it somewhere else")
    } else {
        Code::CannotRun.because(message).hint("check that it is a program for this machine, and that it is executable")
    }
}

/// Sets each of the pin's variables, unless the caller has set it. A value that hatpin set for another pin does not count.
fn set_pin_variables(command: &mut Command, variables: &Variables, env: &Env) {
    let inherited: Variables =
        env.var(PIN_VARIABLES).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let mut set_by_hatpin = inherited.clone();
    for (name, value) in variables {
        let is_same_name =
            |other: &OsStr| other == name.as_str() || (cfg!(windows) && other.eq_ignore_ascii_case(name));
        let is_callers = match env.vars.iter().find(|(other, _)| is_same_name(other)) {
            Some((_, current)) => inherited.get(name).is_none_or(|inherited| current != inherited.as_str()),
            None => false,
        };
        if !is_callers {
            command.env(name, value);
            set_by_hatpin.insert(name.clone(), value.clone());
        }
    }
    if set_by_hatpin != inherited {
        command.env(PIN_VARIABLES, serde_json::json!(set_by_hatpin).to_string());
    }
}

/// Searches `dirs` as a shell would, but passes over hatpin's own shims.
pub(super) fn find_unpinned(name: &str, dirs: &[PathBuf], env: &Env) -> Option<PathBuf> {
    let mut dirs = dirs.iter().filter(|dir| !shims::is_shim_dir(dir));
    // An empty entry of PATH stands for the working directory.
    dirs.find_map(|dir| program::in_dir(&Path::new(".").join(dir), name, env).into_iter().next())
}

/// A command that no pin provides may still be one that hatpin has installed, at a version that is denied.
pub(super) fn refuse_denied_install(program: &Path, pins: &PinSet) -> Result<()> {
    let (Some(tool), Some(dir)) = (tool_behind_link(program)?, program.parent()) else {
        return Ok(());
    };
    let bin = BinDir::at(dir.to_owned());
    let Some(version) = bin.slot(&tool).current_version()? else {
        return Ok(());
    };
    match pins.denial(&tool, &version) {
        Some(denial) => {
            Err(denial.hint(format!("it is installed in {}; `hatpin uninstall {tool}` removes it", dir.display())))
        }
        None => Ok(()),
    }
}
