//! The commands in the bin directory, and other people's files of the same names.

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
};

use fs_err as fs;

use super::{STORE, Slot, slot::DISPLACED, switch::replace};
use crate::{
    model::{Code, CommandName, Reporter, Result, ToolName},
    store::Generation,
    sys::{FileLock, files, os},
};

/// Whose commands a tool may take.
#[derive(Default)]
pub struct OverwritePolicy {
    /// Anyone's. They are kept, and put back.
    pub force: bool,
    /// Those of the other tools in its manifest, which gives each command to one tool.
    pub siblings: BTreeSet<ToolName>,
}

/// The commands whose place is taken by a file that is not the tool's to replace. An error unless forced.
pub fn in_the_way<'c>(
    slot: &Slot,
    commands: &'c [CommandName],
    overwrite: &OverwritePolicy,
) -> Result<Vec<&'c CommandName>> {
    // A self-updater may have replaced our link with a file, and a copy may have turned every link into one.
    let own = match slot.current()? {
        Some(current) => current.receipt.commands.into_keys().collect(),
        None if slot.is_installed()? => slot.known_commands()?,
        None => Vec::new(),
    };
    let mut foreign = Vec::new();
    for command in commands {
        let path = slot.bin.command(command);
        let Some(found) = files::find(&path)? else {
            continue;
        };
        let target = os::read_link(&path)?;
        let linked_for = target.and_then(|to| to.strip_prefix(STORE).ok()?.iter().next()?.to_str()?.parse().ok());
        let may_replace = match &linked_for {
            Some(tool) => tool == slot.tool || overwrite.siblings.contains(tool),
            None => !found.is_dir() && own.contains(command),
        };
        if !may_replace && !overwrite.force {
            let whose = linked_for.map_or("hatpin did not put it there".to_owned(), |tool| format!("it is {tool}'s"));
            return Err(Code::InTheWay
                .because(format!("{} exists, and {whose}", path.display()))
                .hint("pass --force to replace it; it is kept, and `hatpin uninstall` puts it back"));
        }
        foreign.extend((!may_replace).then_some(command));
    }
    Ok(foreign)
}

/// Before the switch: takes the names that are free, and saves the files that are in the way.
/// Returns the commands that something else still holds.
pub(super) fn claim(
    slot: &Slot,
    next: &Generation,
    overwrite: &OverwritePolicy,
    reporter: Reporter,
) -> Result<Vec<CommandName>> {
    let mut commands = Vec::new();
    for command in next.receipt.commands.keys() {
        // Of two tools that want one name at once, only one can make the link.
        match os::link_command(&slot.link_target(command), &slot.bin.command(command)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                commands.extend((!slot.is_linked(command)?).then(|| command.clone()));
            }
            linked => linked?,
        }
    }
    for command in in_the_way(slot, &commands, overwrite)? {
        let (path, saved) = (slot.bin.command(command), displaced(slot, command));
        put_back(slot, command, reporter)?;
        files::create_dirs(&slot.dir.join(DISPLACED))?;
        // A hard link leaves the old command working until ours replaces it.
        fs::hard_link(&path, &saved).or_else(|_| fs::rename(&path, &saved))?;
        os::sync(&slot.dir.join(DISPLACED))?;
        reporter.note(format!("keeping {} as {}", path.display(), saved.display()));
    }
    Ok(commands)
}

/// After the switch: replaces what `claim` had to leave working.
pub(super) fn take_over(slot: &Slot, commands: &[CommandName]) -> Result<()> {
    let take = |command| {
        let path = slot.bin.command(command);
        let link =
            files::create_unique(slot.dir.join(".link"), |link| os::link_command(&slot.link_target(command), link))?;
        replace(&link, &path).or_else(|_| move_aside(slot, &path).and_then(|()| os::rename(&link, &path)))
    };
    commands.iter().try_for_each(|command| one_at_a_time(slot, || take(command)))
}

/// Gives up each of these names, and any displaced file's, unless the current version has it.
pub(super) fn release(slot: &Slot, mut names: Vec<CommandName>, reporter: Reporter) -> Result<()> {
    let kept = slot.current_name()?.map(|name| Slot::commands_in(&slot.dir.join(name))).transpose()?;
    names.extend(files::names_in(&slot.dir.join(DISPLACED))?.iter().filter_map(|name| name.parse().ok()));
    // A damaged install keeps its names until it is repaired.
    if kept.as_ref().is_none_or(Vec::is_empty) && slot.is_installed()? {
        return Ok(());
    }
    for command in &BTreeSet::from_iter(names) - &BTreeSet::from_iter(kept.unwrap_or_default()) {
        let path = slot.bin.command(&command);
        if slot.is_linked(&command)? {
            one_at_a_time(slot, || {
                if slot.is_linked(&command)? {
                    files::remove(&path).or_else(|_| move_aside(slot, &path))
                } else {
                    Ok(())
                }
            })?;
        }
        put_back(slot, &command, reporter)?;
    }
    Ok(())
}

/// Windows lets a running program be renamed, but neither replaced nor removed.
fn move_aside(slot: &Slot, command: &Path) -> io::Result<()> {
    let aside = files::create_unique(slot.dir.join("running"), |dir| fs::create_dir(dir))?;
    fs::rename(command, aside.join("command"))
}

/// One tool may be giving up a name while another takes it over.
fn one_at_a_time(slot: &Slot, change: impl FnOnce() -> io::Result<()>) -> Result<()> {
    let path = slot.bin.store().join(".commands.lock");
    let _turn = FileLock::acquire(&path, || {})?;
    let changed = change();
    let _ = files::remove(&path);
    Ok(changed?)
}

fn displaced(slot: &Slot, command: &CommandName) -> PathBuf {
    slot.dir.join(DISPLACED).join(command.as_str())
}

/// Returns a displaced file to its place, or beside it if another file has taken that.
fn put_back(slot: &Slot, command: &CommandName, reporter: Reporter) -> Result<()> {
    let (saved, mut place) = (displaced(slot, command), slot.bin.command(command));
    if !files::is_present(&saved)? {
        return Ok(());
    }
    if os::is_same_entry(&place, &saved)? {
        // A run was cut short before its switch, so the file never left.
        return Ok(fs::remove_file(saved)?);
    }
    while files::is_present(&place)? {
        place.as_mut_os_string().push(".before-hatpin");
    }
    os::rename(&saved, &place)?;
    reporter.note(format!("put back {}", place.display()));
    Ok(())
}
