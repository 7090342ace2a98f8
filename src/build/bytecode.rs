//! Compiles the Python files of a tree. The bytecode joins the tree's other files, and so is verified like them.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::{
    BuiltTree, RUNTIME, build,
    launch::pinned_python,
    runtime::{self, RuntimeLocation},
    wheels::{PYTHON, bare_python},
};
use crate::{
    acquire::Acquirer,
    archive,
    model::{Code, Env, InnerPath, PythonSeries, Reporter, Result, Runtime, Tree, TreeEntry},
    plan::{BytecodeRequest, PackageSet, Plan},
    sys::{self, files, os, program},
};

const CACHE_DIR: &str = "__pycache__";

/// What Python compiled earlier in the same process can affect the bytes that it writes. So the files are split into
/// batches of a fixed size, and not by the number of cores.
const FILES_PER_BATCH: usize = 500;

/// A Python of the series that the tree is for.
struct Compiler<'a> {
    python: PathBuf,
    series: PythonSeries,
    scratch: &'a Path,
    env: &'a Env,
}

/// A source file, and where Python looks for its bytecode.
struct PythonSource {
    source: InnerPath,
    bytecode: InnerPath,
}

/// Whether `path` is a `__pycache__` directory, or lies directly in one.
pub fn is_bytecode(path: &Path) -> bool {
    path.ancestors().take(2).any(|path| path.ends_with(CACHE_DIR))
}

/// Removes the bytecode that came in Python's own archive. It was compiled from files with other times, so Python
/// would overwrite it.
pub(super) fn remove_shipped(tree: &Path, files: &mut Tree) -> io::Result<()> {
    let is_in_cache_dir = |path: &InnerPath| path.as_str().split('/').any(|name| name == CACHE_DIR);
    for (path, _) in files.extract_if(.., |path, _| is_in_cache_dir(path)) {
        files::remove(&tree.join(path))?;
    }
    Ok(())
}

/// Whether `plan` is for a Python tool, or for Python itself.
pub fn applies_to(plan: &Plan) -> bool {
    match plan.locked() {
        Some(packages) => matches!(packages.set, PackageSet::Wheels(_)),
        None => plan.tool.as_str() == PYTHON,
    }
}

/// Compiles the tree and its pinned runtime.
pub fn add(
    plan: &Plan,
    request: &BytecodeRequest,
    built: &mut BuiltTree,
    acquirer: &Acquirer,
    reporter: Reporter,
) -> Result<()> {
    let series = match &built.runtime {
        Some(Runtime::Python { series, .. }) => Some(*series),
        _ => series_of(plan.version.as_str()),
    };
    let scratch = built.dir.with_extension("bytecode");
    files::create_dir(&scratch)?;

    let python = match series {
        Some(_) if runtime::is_for_host(plan)? => own_python(plan, built, acquirer.http.env)?,
        Some(series) => other_python(request, series, &scratch, acquirer, reporter)?,
        None => None,
    };
    if let (Some(python), Some(series)) = (python, series) {
        reporter.step("compiling bytecode");
        let compiler = Compiler { python, series, scratch: &scratch, env: acquirer.http.env };
        if let Some(runtime_files) = &mut built.runtime_files {
            compiler.compile_tree(&built.dir.join(RUNTIME), runtime_files)?;
        }
        compiler.compile_tree(&built.tree(), &mut built.files)?;
        built.has_bytecode = true;
    } else {
        let wanted = series.map_or_else(|| plan.version.to_string(), |series| series.to_string());
        let cause = format!("compiling bytecode needs a Python {wanted} that runs on this machine");
        if request.is_required {
            return Err(Code::NoRuntime.because(cause).hint("put one on PATH, or pin `python` for this machine too"));
        }
        reporter.warn(format!("{cause}, so the tool will start more slowly"));
    }
    Ok(files::remove(&scratch)?)
}

/// Reads `3.12` from `3.12.14`.
fn series_of(version: &str) -> Option<PythonSeries> {
    let minor = version.strip_prefix("3.")?.split(|c: char| !c.is_ascii_digit()).next()?;
    minor.parse().ok().map(PythonSeries)
}

/// The interpreter that the tree's commands start on this machine.
fn own_python(plan: &Plan, built: &BuiltTree, env: &Env) -> Result<Option<PathBuf>> {
    if built.runtime.is_none() {
        return Ok(runtime::command_of(built, PYTHON).ok().map(|command| built.file(command)));
    }
    match runtime::locate(plan, built.runtime.as_ref(), env)? {
        RuntimeLocation::At(python) => Ok(Some(python)),
        RuntimeLocation::Lost(_) => Ok(None),
        RuntimeLocation::Irrelevant => pinned_python(&built.dir, env).map(Some),
    }
}

/// Finds a Python to compile another machine's tree with. Bytecode is the same for every CPU, so the pinned Python's
/// build for this machine gives the bytes that the other machine would have written.
fn other_python(
    request: &BytecodeRequest,
    series: PythonSeries,
    scratch: &Path,
    acquirer: &Acquirer,
    reporter: Reporter,
) -> Result<Option<PathBuf>> {
    if let Some(pinned) = &request.python_for_host
        && series_of(pinned.version.as_str()) == Some(series)
    {
        let (python, _) = build(pinned, acquirer, &scratch.join(PYTHON), reporter)?;
        return Ok(Some(python.file(runtime::command_of(&python, PYTHON)?)));
    }
    Ok(runtime::on_path(&Runtime::Python { series, pinned: None }, None, acquirer.http.env)?.ok())
}

impl Compiler<'_> {
    /// Compiles each source among `files`, which lie in `root`, and adds the bytecode to `files`.
    fn compile_tree(&self, root: &Path, files: &mut Tree) -> Result<()> {
        let modules: Vec<_> = files.keys().filter_map(|path| self.module_at(path, files)).collect();
        let batches: Vec<_> = modules.chunks(FILES_PER_BATCH).enumerate().collect();
        for compiled in sys::map_on_cores(&batches, |(number, batch)| self.compile_batch(root, *number, batch)) {
            for (path, entry) in compiled? {
                if files.insert(path.parent(), TreeEntry::Dir).is_none() {
                    os::set_mode(&root.join(path.parent()), 0o755)?;
                }
                files.insert(path, entry);
            }
        }
        Ok(())
    }

    /// Returns `None` if `path` is not a Python source, or if something else has the place of its bytecode.
    fn module_at(&self, path: &InnerPath, files: &Tree) -> Option<PythonSource> {
        let stem = path.file_name().strip_suffix(".py")?;
        let name = format!("{CACHE_DIR}/{stem}.cpython-3{}.pyc", self.series.0);
        let bytecode = path.parent().join(&name.parse().ok()?);

        let is_file = matches!(files.get(&archive::resolve(files, path)?), Some(TreeEntry::File { .. }));
        let has_room = matches!(files.get(&bytecode.parent()), None | Some(TreeEntry::Dir))
            && matches!(files.get(&bytecode), None | Some(TreeEntry::File { .. }));
        if is_file && has_room { Some(PythonSource { source: path.clone(), bytecode }) } else { None }
    }

    /// Returns the files that were written. A source with a syntax error gives none.
    fn compile_batch(&self, root: &Path, number: usize, modules: &[PythonSource]) -> Result<Tree> {
        let listing = self.scratch.join(format!("batch-{number}"));
        let paths: String = modules.iter().map(|module| format!("{}\0{}\0", module.source, module.bytecode)).collect();
        files::write(&listing, paths, TreeEntry::mode(false))?;

        // Run as a file, the script does not get the working directory on its import path.
        let script = listing.with_extension("py");
        files::write(&script, include_str!("compile.py"), TreeEntry::mode(false))?;

        let mut command = bare_python(&self.python, self.env);
        command.args(["-S", "-s", "-B", "-X", "utf8", "-W", "ignore"]).args([&script, &listing]);
        command.current_dir(root).env("PYTHONHASHSEED", "0");
        // Other batches are writing this Python's own bytecode. Whether it finds that must not affect the result.
        command.env("PYTHONPYCACHEPREFIX", self.scratch.join("empty"));
        {
            let _core = sys::Core::wait();
            program::run("compiling bytecode", &mut command, "check that this Python works, and the free space")?;
        }

        let mut written = Tree::new();
        for PythonSource { bytecode, .. } in modules {
            let path = root.join(bytecode);
            if let Some(metadata) = files::find(&path)? {
                os::set_mode(&path, TreeEntry::mode(false))?;
                let entry = TreeEntry::File { size: metadata.len(), executable: false, blake3: sys::hash_file(&path)? };
                written.insert(bytecode.clone(), entry);
            }
        }
        Ok(written)
    }
}
