//! Asks a Python or a Node for its version. That takes tens of milliseconds, so the answers are remembered.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, OnceLock, PoisonError},
};

use fs_err as fs;

use crate::{
    model::{Arch, Digest, Result},
    sys::{files, os, program},
};

/// Set while a Python is being asked.
pub(super) const FINDING_PYTHON: &str = "HATPIN_FINDING_PYTHON";

/// Both queries print `VERSION/CPU PATH`. Only the usual build of CPython can load the wheels that a lock holds.
const PYTHON_QUERY: &str = "import os, sys, sysconfig
assert sys.implementation.name == 'cpython' and 't' not in getattr(sys, 'abiflags', '')
cpu = os.uname().machine if hasattr(os, 'uname') else sysconfig.get_platform()
print('%d.%d.%d/' % sys.version_info[:3] + cpu, sys.executable)";
const NODE_QUERY: &str = "process.version + '/' + process.arch + ' ' + process.execPath";

static ANSWERS_DIR: OnceLock<PathBuf> = OnceLock::new();

#[derive(Clone)]
pub struct FoundRuntime {
    /// The program itself, not a version manager's shim.
    pub path: PathBuf,
    pub version: String,
    /// Under emulation, this is not the machine's CPU.
    pub(super) cpu: Option<Arch>,
}

/// Keeps the answers in this cache directory, for later starts.
pub fn remember_answers_in(cache_dir: &Path) {
    let _ = ANSWERS_DIR.set(cache_dir.join("runtimes"));
}

/// Returns `None` if the program is not a usable runtime. Each program is asked at most once in a run, so one that hangs
/// is waited for only once.
pub(super) fn query(program: &Path, is_node: bool) -> Result<Option<FoundRuntime>> {
    static ANSWERS: Mutex<BTreeMap<PathBuf, Option<FoundRuntime>>> = Mutex::new(BTreeMap::new());

    let mut answers = ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = answers.get(program) {
        return Ok(known.clone());
    }
    let answer_file = answer_file(program);
    let found = match answer_file.as_ref().and_then(|file| recall(file, program)) {
        Some(found) => Some(found),
        None => ask(program, is_node, answer_file.as_deref())?,
    };
    answers.insert(program.to_owned(), found.clone());
    Ok(found)
}

fn ask(program: &Path, is_node: bool, answer_file: Option<&Path>) -> Result<Option<FoundRuntime>> {
    let mut command = Command::new(program);
    if is_node {
        command.args(["-p", NODE_QUERY]).env_remove("NODE_OPTIONS");
    } else {
        command.args(["-I", "-S", "-c", PYTHON_QUERY]).env(FINDING_PYTHON, "1");
    }
    let answer = program::ask(&mut command)?.unwrap_or_default();
    let Some((build, path)) = answer.trim_end_matches(['\r', '\n']).split_once(' ') else {
        return Ok(None);
    };

    // A version manager's shim reports another program, and may choose a different one next time.
    if let Some(file) = answer_file
        && fs::canonicalize(path).is_ok_and(|path| fs::canonicalize(program).is_ok_and(|program| path == program))
    {
        // Only the last directory is created, so that a command that needs no cache does not start one.
        if let Some(dir) = file.parent()
            && files::create_dir(dir).is_ok()
        {
            files::give_to_directory_owner(dir);
        }
        let _ = files::create_atomically(file, build.as_bytes(), 0o644);
    }
    Ok(Some(parse_build(build, path.into())))
}

fn recall(answer_file: &Path, program: &Path) -> Option<FoundRuntime> {
    if files::foreign_owner(answer_file).ok()?.is_some() {
        return None;
    }
    let build = fs::read_to_string(answer_file).ok()?;
    // A power cut may have left the file empty.
    if build.contains('/') { Some(parse_build(&build, program.to_owned())) } else { None }
}

/// Its name changes whenever the program is replaced or edited.
fn answer_file(program: &Path) -> Option<PathBuf> {
    let metadata = fs::metadata(program).ok()?;
    let identity = (program, metadata.len(), metadata.modified().ok()?, os::touched(&metadata), os::user());
    Some(ANSWERS_DIR.get()?.join(Digest::of(format!("{identity:?}")).short()))
}

/// Parses `VERSION/CPU`.
fn parse_build(build: &str, path: PathBuf) -> FoundRuntime {
    let (version, cpu) = build.split_once('/').unwrap_or((build, ""));
    let cpu = match cpu.rsplit('-').next() {
        Some("x64" | "x86_64" | "amd64") => Some(Arch::X86_64),
        Some("arm64" | "aarch64") => Some(Arch::Aarch64),
        _ => None,
    };
    FoundRuntime { path, version: version.trim_start_matches('v').to_owned(), cpu }
}
