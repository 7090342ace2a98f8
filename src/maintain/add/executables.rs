//! Finds a new tool's commands in its unpacked build.

use std::str::FromStr;

use crate::{
    build::BuiltTree,
    maintain::upstream::assets,
    model::{Code, CommandName, Commands, InnerPath, Result, ToolName, TreeEntry, comma_list},
    sys::Header,
};

/// `[COMMAND=]FILE`, where the file is a name or the end of a path.
#[derive(Clone)]
pub struct WantedCommand {
    pub(super) command: CommandName,
    pub(super) file: InnerPath,
}

pub fn find(built: &BuiltTree, tool: &ToolName, wanted: &[WantedCommand]) -> Result<Commands> {
    let files = || regular_files(built);
    let lone = || files().next().filter(|_| files().count() == 1);
    let programs = files().map(|path| Ok(is_program(built, path)?.then_some(path)));
    let programs: Vec<_> = programs.filter_map(Result::transpose).collect::<Result<_>>()?;
    let one_of = |found: Vec<&InnerPath>, what: &str| match found[..] {
        [path] => Ok(path.clone()),
        _ => {
            let candidates = [found, programs.clone(), files().collect()].into_iter().find(|paths| !paths.is_empty());
            Err(Code::Ambiguous
                .because(format!(
                    "cannot tell which file is `{what}`; candidates: {}",
                    comma_list(candidates.unwrap_or_default())
                ))
                .hint("name it with --bin FILE, or --bin COMMAND=FILE"))
        }
    };
    let named = |file: &str| {
        let mut found: Vec<_> = files().filter(|path| ends_with(path, file)).collect();
        // A completion script often has its command's name.
        if found.len() > 1 && found.iter().any(|path| programs.contains(path)) {
            found.retain(|path| programs.contains(path));
        }
        if found.is_empty() { lone().into_iter().collect() } else { found }
    };

    if !wanted.is_empty() {
        let locate = |WantedCommand { command, file }: &WantedCommand| match built.files.get(file) {
            // A whole path needs no search, and may be a link.
            Some(TreeEntry::Link(_) | TreeEntry::File { executable: true, .. }) => Ok((command.clone(), file.clone())),
            _ => Ok((command.clone(), one_of(named(file.as_str()), file.as_str())?)),
        };
        return wanted.iter().map(locate).collect();
    }
    let namesakes = named(tool.as_str());
    if namesakes.is_empty() && programs.is_empty() {
        return Err(Code::NotInArchive
            .because(format!("the build holds no program; its files: {}", comma_list(files())))
            .hint("name it with --bin FILE, or --bin COMMAND=FILE"));
    }
    let path = one_of(if namesakes.is_empty() { programs.clone() } else { namesakes }, tool.as_str())?;
    // ripgrep's command is `rg`, but `codex-x86_64-apple-darwin` is nobody's.
    let own_name = path.file_name().trim_end_matches(".exe");
    let is_decorated = assets::names_a_system(own_name) || assets::names_a_cpu(own_name) || own_name.contains('.');
    let command = own_name.parse().ok().filter(|_| !is_decorated).unwrap_or_else(|| tool.into());
    Ok(Commands::from([(command, path)]))
}

/// Whether a manifest without `bin` leads to the same commands.
pub fn is_default(built: &BuiltTree, tool: &ToolName) -> bool {
    let namesakes: Vec<_> = regular_files(built).filter(|path| ends_with(path, tool.as_str())).collect();
    matches!(namesakes[..], [path] if built.commands == Commands::from([(tool.into(), path.clone())]))
}

fn regular_files(built: &BuiltTree) -> impl Iterator<Item = &InnerPath> {
    built.files.iter().filter(|(_, entry)| matches!(entry, TreeEntry::File { .. })).map(|(path, _)| path)
}

fn ends_with(path: &InnerPath, file: &str) -> bool {
    [file.to_owned(), format!("{file}.exe")].iter().any(|end| std::path::Path::new(path.as_str()).ends_with(end))
}

fn is_program(built: &BuiltTree, path: &InnerPath) -> Result<bool> {
    let is_library = path.file_name().split('.').skip(1).any(|part| matches!(part, "so" | "dylib" | "dll" | "node"));
    Ok(match Header::read(&built.file(path))? {
        Header::Native { .. } => !is_library,
        Header::Script { .. } => matches!(built.files[path], TreeEntry::File { executable: true, .. }),
        Header::Other => false,
    })
}

impl FromStr for WantedCommand {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (command, file) = text.split_once('=').map_or((None, text), |(command, file)| (Some(command), file));
        let file: InnerPath = file.parse()?;
        Ok(Self { command: command.unwrap_or(file.file_name()).parse()?, file })
    }
}
