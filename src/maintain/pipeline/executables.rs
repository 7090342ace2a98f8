//! Finds a new tool's commands in its unpacked build.

use std::{path::Path, str::FromStr};

use crate::{
    build::BuiltTree,
    maintain::upstream::assets,
    model::{Code, CommandName, Commands, InnerPath, Result, ToolName, TreeEntry, comma_list},
    sys::Header,
};

const NAME_IT: &str = "name it with --bin FILE, or --bin COMMAND=FILE";

/// `[COMMAND=]FILE`, where the file is a name or the end of a path.
#[derive(Clone)]
pub struct WantedCommand {
    pub command: CommandName,
    pub file: InnerPath,
}

/// The regular files of a build.
struct Files<'b> {
    all: Vec<&'b InnerPath>,
    programs: Vec<&'b InnerPath>,
}

/// Locates the `wanted` commands. If there are none, it looks for the tool's one command.
pub fn find(built: &BuiltTree, tool: &ToolName, wanted: &[WantedCommand]) -> Result<Commands> {
    let files = Files::of(built)?;
    if wanted.is_empty() {
        let path = files.main_program(tool)?;
        return Ok(Commands::from([(command_name(&path, tool), path)]));
    }

    let mut commands = Commands::new();
    for WantedCommand { command, file } in wanted {
        let path = match built.files.get(file) {
            // A whole path needs no search, and may be a link.
            Some(TreeEntry::Link(_) | TreeEntry::File { executable: true, .. }) => file.clone(),
            _ => files.only_one(&files.named(file.as_str()), file.as_str())?,
        };
        commands.insert(command.clone(), path);
    }
    Ok(commands)
}

/// Whether a manifest without `bin` leads to the commands that `built` has.
pub fn is_default(built: &BuiltTree, tool: &ToolName) -> bool {
    let namesakes: Vec<_> = regular_files(built).filter(|path| ends_with(path, tool.as_str())).collect();
    matches!(namesakes[..], [path] if built.commands == Commands::from([(tool.into(), path.clone())]))
}

impl<'b> Files<'b> {
    fn of(built: &'b BuiltTree) -> Result<Self> {
        let all: Vec<_> = regular_files(built).collect();
        let mut programs = Vec::new();
        for &path in &all {
            if is_program(built, path)? {
                programs.push(path);
            }
        }
        Ok(Self { all, programs })
    }

    /// The file that is named as the tool, or else the only program.
    fn main_program(&self, tool: &ToolName) -> Result<InnerPath> {
        let namesakes = self.named(tool.as_str());
        if !namesakes.is_empty() {
            return self.only_one(&namesakes, tool.as_str());
        }
        if self.programs.is_empty() {
            let message = format!("the build holds no program; its files: {}", comma_list(&self.all));
            return Err(Code::NotInArchive.because(message).hint(NAME_IT));
        }
        self.only_one(&self.programs, tool.as_str())
    }

    /// The files whose paths end with `name`. A build of only one file answers to any name.
    fn named(&self, name: &str) -> Vec<&'b InnerPath> {
        if self.all.len() == 1 {
            return self.all.clone();
        }
        let mut found: Vec<_> = self.all.iter().copied().filter(|path| ends_with(path, name)).collect();
        // A completion script often has the name of its command.
        if found.iter().any(|path| self.programs.contains(path)) {
            found.retain(|path| self.programs.contains(path));
        }
        found
    }

    fn only_one(&self, found: &[&InnerPath], name: &str) -> Result<InnerPath> {
        let candidates = match found {
            [path] => return Ok((*path).clone()),
            [] if self.programs.is_empty() => &self.all,
            [] => &self.programs,
            several => several,
        };
        let message = format!("cannot tell which file is `{name}`; candidates: {}", comma_list(candidates));
        Err(Code::Ambiguous.because(message).hint(NAME_IT))
    }
}

/// A command keeps the name of its file, as ripgrep's `rg` does, unless that is like `codex-x86_64-apple-darwin`.
fn command_name(path: &InnerPath, tool: &ToolName) -> CommandName {
    let name = path.file_name().trim_end_matches(".exe");
    if assets::names_a_system(name) || assets::names_a_cpu(name) || name.contains('.') {
        return tool.into();
    }
    name.parse().unwrap_or_else(|_| tool.into())
}

fn regular_files(built: &BuiltTree) -> impl Iterator<Item = &InnerPath> {
    built.files.iter().filter(|(_, entry)| matches!(entry, TreeEntry::File { .. })).map(|(path, _)| path)
}

fn ends_with(path: &InnerPath, name: &str) -> bool {
    let path = Path::new(path.as_str());
    path.ends_with(name) || path.ends_with(format!("{name}.exe"))
}

fn is_program(built: &BuiltTree, path: &InnerPath) -> Result<bool> {
    let mut extensions = path.file_name().split('.').skip(1);
    let is_library = extensions.any(|extension| matches!(extension, "so" | "dylib" | "dll" | "node"));
    Ok(match Header::read(&built.file(path))? {
        Header::Native { .. } => !is_library,
        Header::Script { .. } => matches!(built.files[path], TreeEntry::File { executable: true, .. }),
        Header::Other => false,
    })
}

impl FromStr for WantedCommand {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some((command, file)) = text.split_once('=') {
            return Ok(Self { file: file.parse()?, command: command.parse()? });
        }
        let file: InnerPath = text.parse()?;
        Ok(Self { command: file.file_name().parse()?, file })
    }
}
