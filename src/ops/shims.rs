//! `shims` and `trust`, and what a shim does when it starts.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    path::{Path, PathBuf},
};

use super::{
    Context,
    project_path::ShimmedTools,
    run::{PinnedCommand, PreparedCommand},
    start::{Start, find_unpinned, refuse_denied_install},
};
use crate::{
    manifest::{FILE_NAME, PinSet, ProjectFiles},
    model::{Code, CommandName, Env, Result, ToolName},
    shims::{Scope, Shim, ShimDir, ShimHome, ShimSettings},
    sys::{files, os},
};

/// Gets the command of a shim ready. `name` is the name that the shim was called by.
pub fn prepare_command(
    context: &Context,
    shim: &Shim,
    settings: &ShimSettings,
    name: &OsStr,
) -> Result<PreparedCommand> {
    let home = ShimHome::of(&shim.dir, &settings.scope);
    let (pins, tools) = match &settings.scope {
        Scope::User => {
            let pins = pins_for_user_shim(context, &home, &shim.command, &settings.named_tools)?;
            (pins, ShimmedTools { has_defaults: true, named: settings.named_tools.clone() })
        }
        Scope::Project(scope) => {
            let tools = ShimmedTools { has_defaults: scope.has_default_tools, named: settings.named_tools.clone() };
            (context.read_personal_pins()?, tools)
        }
    };
    // A teammate may have added a command. If its shim cannot be made, this one still has to start.
    let _ = add_missing_shims(&shim.dir, &tools.commands(&pins), &shim.path());

    let is_project_shim = settings.scope != Scope::User;
    match pins.provider_of(&shim.command) {
        Some((pin, command)) if is_project_shim || !pin.tool.optional || tools.named.contains(pin.name) => {
            PinnedCommand { pin, command, env: context.env.clone() }.prepare(context, &pins, Some(name))
        }
        _ => Ok(PreparedCommand { reports: Vec::new(), start: Some(start_next_on_path(context, &pins, shim, name)?) }),
    }
}

/// The pins that one of the user's shims obeys in the working directory.
pub(super) fn pins_for_user_shim(
    context: &Context,
    home: &ShimHome,
    command: &CommandName,
    named_tools: &BTreeSet<ToolName>,
) -> Result<PinSet> {
    let project = ProjectFiles::find(&context.env.cwd)?;
    if context.has_explicit_manifest() || is_trusted(home, &project)? {
        return context.read_personal_pins();
    }

    // Reading a manifest runs nothing. Where the project does not pin this command, it has no say in what starts.
    let is_pinned = match PinSet::with_personal_files(&project, None, &context.env.cwd) {
        Ok(pins) => {
            pins.provider_of(command).is_some_and(|(pin, _)| !pin.tool.optional || named_tools.contains(pin.name))
        }
        Err(_) => true,
    };
    if is_pinned {
        let manifest = project.nearest().unwrap_or(Path::new(FILE_NAME));
        return Err(Code::Untrusted
            .because(format!("`{command}` was not started, because {} is not trusted", manifest.display()))
            .hint("a manifest chooses what runs: read it, and if you trust it, run `hatpin trust` in this directory"));
    }
    PinSet::with_personal_files(&ProjectFiles::default(), context.global_manifest.as_deref(), &context.env.cwd)
}

/// Outside a project there is nothing to trust, so the answer is yes.
fn is_trusted(home: &ShimHome, project: &ProjectFiles) -> Result<bool> {
    // A manifest that is a dangling link has no real path.
    let Some(keys) = files::if_present(project.trust_keys())? else {
        return Ok(false);
    };
    for key in keys {
        if !home.trusted_manifests().contains(&key)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn start_next_on_path(context: &Context, pins: &PinSet, shim: &Shim, name: &OsStr) -> Result<Start> {
    let dirs = context.env.path_dirs();
    // A wrapper that comes earlier on PATH may be what started this shim.
    let first = dirs.iter().position(|dir| *dir == shim.dir.path()).unwrap_or(0);
    let command = &shim.command;
    let Some(program) = find_unpinned(command.as_str(), &dirs[first..], context.env) else {
        return Err(Code::NoCommand
            .because(format!("`{command}` is not pinned here, and there is no other `{command}` on PATH"))
            .hint("pin it with `hatpin add`, or for every directory with `hatpin add --global`"));
    };
    refuse_denied_install(&program, pins)?;

    // A program that is given the shim's path as its own would look for its other files there.
    let has_usual_name = Path::new(name).file_name() == program.file_name();
    let is_path = Path::new(name).components().count() > 1;
    let start = Start::unpinned(&program, if has_usual_name && is_path { program.as_os_str() } else { name });

    // Another version manager's shim may search PATH in turn, and find this one.
    if program.parent().and_then(ShimDir::at).is_some() { start.refuse_loop(context.env) } else { Ok(start) }
}

/// `executable` is an existing shim of the same directory.
fn add_missing_shims(shims: &ShimDir, commands: &BTreeSet<CommandName>, executable: &Path) -> Result<()> {
    for command in commands.difference(&shims.commands()?) {
        if may_have_user_shim(command) {
            shims.link(command, executable)?;
        }
    }
    Ok(())
}

/// With a shim of its own name, a project could replace the `hatpin` that decides what to trust.
fn may_have_user_shim(command: &CommandName) -> bool {
    !command.file_name().eq_ignore_ascii_case(&format!("hatpin{}", std::env::consts::EXE_SUFFIX))
}

/// Creates or refreshes the user's shims, and returns their directory. `named` are optional tools that are to get shims.
pub fn refresh_user_shims(context: &Context, named: &[ToolName]) -> Result<PathBuf> {
    let home = user_home(context)?;
    let shims = home.user_shims();
    if os::is_mounted_noexec(home.dir()) {
        return Err(Code::NoBinDir
            .because(format!("{} is on a filesystem that is mounted noexec", home.dir().display()))
            .hint(format!("set {} to a directory where programs may run", Env::DATA_DIR_VARIABLE)));
    }

    let mut tools = ShimmedTools {
        has_defaults: true,
        named: shims.settings().map(|settings| settings.named_tools).unwrap_or_default(),
    };
    // Shims are never dropped. One that is left over costs little, and one that is missing lets an unpinned copy run.
    let mut commands = shims.commands()?;
    if !named.is_empty() {
        let pins = context.read_personal_pins()?;
        for name in named {
            commands.extend(pins.pin(name)?.commands());
            tools.named.insert(name.clone());
        }
    }

    let mut projects = vec![ProjectFiles::default()];
    for manifest in home.trusted_manifests().paths()? {
        projects.push(ProjectFiles::find(manifest.parent().unwrap_or(&manifest))?);
    }
    for project in projects {
        // A project that is gone or broken must not stop a shell from starting. Its own shims report the problem.
        if let Ok(project_commands) = commands_of_trusted(context, &home, &project, &tools) {
            commands.extend(project_commands);
        }
    }
    commands.retain(may_have_user_shim);

    let settings =
        ShimSettings { hatpin: std::env::current_exe()?.into(), scope: Scope::User, named_tools: tools.named };
    home.fill(&shims, &settings, &commands)?;
    Ok(shims.path())
}

fn commands_of_trusted(
    context: &Context,
    home: &ShimHome,
    project: &ProjectFiles,
    tools: &ShimmedTools,
) -> Result<BTreeSet<CommandName>> {
    if !is_trusted(home, project)? {
        return Ok(BTreeSet::new());
    }
    let dir = project.nearest().and_then(Path::parent).unwrap_or(&context.env.cwd);
    Ok(tools.commands(&PinSet::with_personal_files(project, context.global_manifest.as_deref(), dir)?))
}

/// If the user has shims, gives one to each new command of the working directory's project and of the global manifest.
pub fn add_shims_for_new_commands(context: &Context) -> Result<()> {
    let home = user_home(context)?;
    let shims = home.user_shims();
    // Root may be running with a user's HOME.
    if files::find(&shims.path())?.is_none_or(|metadata| os::owner(&metadata) != os::user()) {
        return Ok(());
    }
    let tools = ShimmedTools { has_defaults: true, named: shims.settings()?.named_tools };
    let mut commands = commands_of_trusted(context, &home, &ProjectFiles::default(), &tools)?;
    commands.extend(commands_of_trusted(context, &home, &ProjectFiles::find(&context.env.cwd)?, &tools)?);
    commands.retain(may_have_user_shim);
    if !commands.is_subset(&shims.commands()?) {
        refresh_user_shims(context, &[])?;
    }
    Ok(())
}

/// Replaces the shims in `dir` with copies of this hatpin. A shim asks for this when it finds that hatpin was upgraded.
pub fn renew(dir: &Path) -> Result<()> {
    let Some(shims) = ShimDir::at(dir) else {
        return Err(Code::Usage.because(format!("{} is not a directory of shims", dir.display())));
    };
    let settings = ShimSettings { hatpin: std::env::current_exe()?.into(), ..shims.settings()? };
    Ok(ShimHome::of(&shims, &settings.scope).fill(&shims, &settings, &shims.commands()?)?)
}

/// Allows the user's shims to obey the project, or stops allowing it. Returns the manifests that it applies to.
pub fn set_trust(context: &Context, is_trusted: bool) -> Result<Vec<PathBuf>> {
    let project = match &context.manifest {
        _ if context.use_catalog => ProjectFiles::default(),
        Some(named) => ProjectFiles { shared: Some(context.env.cwd.join(named)), local: None },
        None => ProjectFiles::find(&context.env.cwd)?,
    };
    if project.nearest().is_none() {
        return Err(Code::Usage
            .because(format!("no {FILE_NAME} in this directory or above it"))
            .hint("run this inside the project, or pass --manifest FILE"));
    }

    let trusted = user_home(context)?.trusted_manifests();
    if is_trusted {
        // A manifest that cannot be read, or that another user has planted, is refused here.
        context.read_personal_pins()?;
    }
    let keys = project.trust_keys()?;
    for key in &keys {
        if is_trusted {
            trusted.insert(key)?;
        } else {
            trusted.remove(key)?;
        }
    }
    Ok(keys)
}

/// Trusts a manifest that the user has just created.
pub fn trust_new_manifest(context: &Context, manifest: &Path) -> Result<()> {
    Ok(user_home(context)?.trusted_manifests().insert(&files::real_path(manifest)?)?)
}

fn user_home(context: &Context) -> Result<ShimHome> {
    match &context.data_dir {
        Some(dir) => Ok(ShimHome::at(dir.clone())),
        None => Err(Code::NoBinDir
            .because("shims are kept in the home directory, and there is none")
            .hint(format!("set {} to a directory that can hold them", Env::DATA_DIR_VARIABLE))),
    }
}

/// Where the user's shims are or would be. Without a home directory, it is a path that cannot hold any command.
pub fn user_shims_path(context: &Context) -> PathBuf {
    user_home(context).map_or_else(|_| "/dev/null".into(), |home| home.user_shims().path())
}
