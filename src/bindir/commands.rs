//! The commands in the bin directory, and other people's files of the same names.

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
};

use fs_err as fs;

use super::{STORE, Slot, slot::DISPLACED};
use crate::{
    model::{Code, CommandName, Reporter, Result, ToolName},
    store::Generation,
    sys::{FileLock, files, os},
};

/// Which existing files a tool's commands may replace.
#[derive(Default)]
pub struct OverwritePolicy {
    /// Any file may be replaced. It is kept, and `uninstall` puts it back.
    pub force: bool,
    /// The commands of these tools may be replaced. They are in the same manifest, which gives each command to one tool.
    pub siblings: BTreeSet<ToolName>,
}

/// The commands whose names are taken by someone else's file. Without `--force`, the first of them is an error.
pub fn commands_to_displace<'c>(
    slot: &Slot,
    commands: &'c [CommandName],
    overwrite: &OverwritePolicy,
) -> Result<Vec<&'c CommandName>> {
    // A plain file under one of these names is ours too. A self-updater may have replaced the link, or a copy followed it.
    let installed_commands = match slot.current()? {
        Some(current) => current.receipt.commands.into_keys().collect(),
        None if slot.is_installed()? => slot.known_commands()?,
        None => Vec::new(),
    };

    let mut foreign = Vec::new();
    for command in commands {
        let path = slot.bin.command(command);
        let Some(metadata) = files::find(&path)? else {
            continue;
        };
        let owner = tool_behind_link(&path)?;
        let may_replace = match &owner {
            Some(tool) => tool == slot.tool || overwrite.siblings.contains(tool),
            None => !metadata.is_dir() && installed_commands.contains(command),
        };
        if may_replace {
            continue;
        }
        if !overwrite.force {
            let whose = owner.map_or("hatpin did not put it there".to_owned(), |tool| format!("it is {tool}'s"));
            return Err(Code::InTheWay
                .because(format!("{} exists, and {whose}", path.display()))
                .hint("pass --force to replace it; it is kept, and `hatpin uninstall` puts it back"));
        }
        foreign.push(command);
    }
    Ok(foreign)
}

/// The tool whose slot a command's link leads into, if `path` is such a link.
pub fn tool_behind_link(path: &Path) -> io::Result<Option<ToolName>> {
    let Some(target) = os::read_link(path)? else {
        return Ok(None);
    };
    let slot_name = target.strip_prefix(STORE).ok().and_then(|inside| inside.iter().next());
    Ok(slot_name.and_then(|name| name.to_str()?.parse().ok()))
}

/// The step before the switch. It links the commands whose names are free, and saves a copy of each foreign file that is
/// in the way. Returns the commands whose names are still occupied, so that the old files work until the switch.
pub(super) fn link_free_names(
    slot: &Slot,
    next: &Generation,
    overwrite: &OverwritePolicy,
    reporter: Reporter,
) -> Result<Vec<CommandName>> {
    let mut occupied = Vec::new();
    for command in next.receipt.commands.keys() {
        // If two tools want one name at the same moment, only one of them can create the link.
        match os::link_command(&slot.link_target(command), &slot.bin.command(command)) {
            Ok(()) => {}
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
            Err(_) if slot.is_linked(command)? => {}
            Err(_) => occupied.push(command.clone()),
        }
    }

    for command in commands_to_displace(slot, &occupied, overwrite)? {
        let (path, saved) = (slot.bin.command(command), displaced_path(slot, command));
        // A file that was displaced earlier must not be overwritten.
        put_back(slot, command, reporter)?;
        files::create_dirs(&slot.dir.join(DISPLACED))?;
        // A hard link leaves the old command working until ours replaces it.
        fs::hard_link(&path, &saved).or_else(|_| os::rename(&path, &saved))?;
        os::sync(&slot.dir.join(DISPLACED))?;
        reporter.note(format!("keeping {} as {}", path.display(), saved.display()));
    }
    Ok(occupied)
}

/// The step after the switch. It puts links in place of the files that `link_free_names` left.
pub(super) fn take_over(slot: &Slot, occupied: &[CommandName]) -> Result<()> {
    for command in occupied {
        with_commands_locked(slot, || replace_with_link(slot, command))?;
    }
    Ok(())
}

fn replace_with_link(slot: &Slot, command: &CommandName) -> io::Result<()> {
    let (path, target) = (slot.bin.command(command), slot.link_target(command));
    let new_link = files::create_unique(slot.dir.join(".link"), |link| os::link_command(&target, link))?;
    if files::rename_over(&new_link, &path).is_err() {
        move_aside(slot, &path)?;
        os::rename(&new_link, &path)?;
    }
    Ok(())
}

/// Removes the links of those `names` that the current generation does not have, and puts back the files they displaced.
pub(super) fn release(slot: &Slot, names: Vec<CommandName>, reporter: Reporter) -> Result<()> {
    let current_commands = match slot.current_name()? {
        Some(name) => Slot::commands_in(&slot.dir.join(name))?,
        None => Vec::new(),
    };
    // A damaged install keeps its names until it is repaired.
    if current_commands.is_empty() && slot.is_installed()? {
        return Ok(());
    }

    let mut released = BTreeSet::from_iter(names);
    released.extend(files::names_in(&slot.dir.join(DISPLACED))?.iter().filter_map(|name| name.parse().ok()));
    released.retain(|command| !current_commands.contains(command));
    for command in &released {
        if slot.is_linked(command)? {
            with_commands_locked(slot, || remove_link(slot, command))?;
        }
        put_back(slot, command, reporter)?;
    }
    Ok(())
}

fn remove_link(slot: &Slot, command: &CommandName) -> io::Result<()> {
    // Another tool may have taken the name while this run waited for the lock.
    if !slot.is_linked(command)? {
        return Ok(());
    }
    let path = slot.bin.command(command);
    files::remove(&path).or_else(|_| move_aside(slot, &path))
}

/// Windows lets a running program be renamed, but neither replaced nor removed.
fn move_aside(slot: &Slot, command: &Path) -> io::Result<()> {
    let aside = files::create_unique(slot.dir.join("running"), |dir| fs::create_dir(dir))?;
    os::rename(command, &aside.join("command"))
}

/// One tool may be giving up a name while another takes it over.
fn with_commands_locked(slot: &Slot, change: impl FnOnce() -> io::Result<()>) -> Result<()> {
    let path = slot.bin.store().join(".commands.lock");
    let _lock = FileLock::acquire(&path, || {})?;
    let changed = change();
    let _ = files::remove(&path);
    Ok(changed?)
}

fn displaced_path(slot: &Slot, command: &CommandName) -> PathBuf {
    slot.dir.join(DISPLACED).join(command.as_str())
}

/// Returns a displaced file to its place, or beside it if another file has taken that.
fn put_back(slot: &Slot, command: &CommandName, reporter: Reporter) -> Result<()> {
    let (saved, mut place) = (displaced_path(slot, command), slot.bin.command(command));
    if !files::is_present(&saved)? {
        return Ok(());
    }
    if os::is_same_entry(&place, &saved)? {
        // A run was cut short before its switch, so the file never left.
        return Ok(fs::remove_file(saved)?);
    }
    if let Some(tool) = tool_behind_link(&saved)?
        && !slot.bin.slot(&tool).known_commands()?.contains(command)
    {
        // It is the link of a tool that has lost this command meanwhile, so it would lead nowhere.
        return Ok(fs::remove_file(saved)?);
    }
    while files::is_present(&place)? {
        place.as_mut_os_string().push(".before-hatpin");
    }
    os::rename(&saved, &place)?;
    reporter.note(format!("put back {}", place.display()));
    Ok(())
}
