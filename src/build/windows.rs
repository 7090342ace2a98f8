//! Launchers for Windows, which has no shell that passes arguments on exactly.
//!
//! An installed command is a copy of hatpin with a link appended to it. When it starts, it follows that link to a
//! program or to a launcher. A launcher is a file whose first line says in JSON what to start. Python reads that line
//! as a comment, so a Python script can be its own launcher.

use std::{
    io::{self, BufRead, BufReader, Read},
    path::{Component, Path, PathBuf},
    process::Command,
};

use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::runtime;
use crate::{
    model::{Code, Env, Result, Runtime, TreeEntry, Variables},
    sys::{files, os},
};

const MARK: &str = "#!hatpin ";

/// An installed command may be a copy of an older hatpin, which must be able to read this. So fields are only added.
#[derive(Serialize, Deserialize)]
pub struct Launcher {
    /// The variables to set, unless the caller has set them.
    pub env: Variables,
    pub program: Program,
    /// These come before the caller's arguments.
    pub arguments: Vec<Argument>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Program {
    /// A path that is relative to the launcher's directory.
    Beside(String),
    /// The first Python or Node on PATH that fits.
    Runtime(Runtime),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Argument {
    Text(String),
    /// A path that is relative to the launcher's directory.
    Beside(String),
}

impl Launcher {
    pub fn new(program: Program, arguments: impl IntoIterator<Item = Argument>) -> Self {
        Self { env: Variables::new(), program, arguments: arguments.into_iter().collect() }
    }

    /// The launcher's first line, without the line ending.
    pub fn line(&self) -> String {
        format!("{MARK}{}", serde_json::json!(self))
    }

    /// Writes a file that holds nothing but the launcher.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        files::write(path, self.line(), TreeEntry::mode(true))
    }

    /// Returns `None` if the file is not a launcher.
    fn read(path: &Path) -> io::Result<Option<Self>> {
        let mut file = BufReader::new(fs::File::open(path)?);
        let mut line = Vec::new();
        (&mut file).take(MARK.len() as u64).read_to_end(&mut line)?;
        if line != MARK.as_bytes() {
            return Ok(None);
        }
        file.read_until(b'\n', &mut line)?;
        // A comment of the script's own may follow the JSON, so the line is not read to its end.
        Ok(Some(Self::deserialize(&mut serde_json::Deserializer::from_slice(&line[MARK.len()..]))?))
    }
}

/// Follows the links and launchers from `path` to a program. Each link is read once, so an upgrade meanwhile cannot mix
/// the files of two versions.
pub fn command(path: &Path, env: &Env) -> Result<Command> {
    let dir = path.parent().unwrap_or(path);
    let mut path = follow(dir, path.strip_prefix(dir).unwrap_or(path))?;
    let mut arguments = Vec::new();
    let mut variables = Variables::new();

    while let Some(launcher) = Launcher::read(&path)? {
        let dir = path.parent().unwrap_or(&path).to_owned();
        let mut leading_arguments = Vec::new();
        for argument in launcher.arguments {
            leading_arguments.push(match argument {
                Argument::Text(text) => text.into(),
                Argument::Beside(path) => follow(&dir, Path::new(&path))?,
            });
        }
        arguments.splice(..0, leading_arguments);
        variables.extend(launcher.env);

        path = match launcher.program {
            Program::Beside(program) => follow(&dir, Path::new(&program))?,
            Program::Runtime(wanted) => runtime::on_path(&wanted, None, env)?.map_err(|name| {
                Code::NoCommand
                    .because(format!("this tool needs {name}, which is not on PATH"))
                    .hint("put it there, or run `hatpin install`")
            })?,
        };
    }

    variables.retain(|name, _| !env.names().any(|callers| callers.eq_ignore_ascii_case(name)));
    let mut command = Command::new(path);
    command.args(arguments).envs(variables);
    Ok(command)
}

/// Joins `relative` to `dir`, and follows the links on the way. They are plain files, which Windows would not follow.
fn follow(dir: &Path, relative: &Path) -> io::Result<PathBuf> {
    let mut path = dir.to_owned();
    for component in relative.components() {
        match component {
            Component::ParentDir => {
                path.pop();
            }
            Component::Normal(name) if let Some(target) = os::read_link(&path.join(name))? => {
                path = follow(&path, &target)?;
            }
            _ => path.push(component),
        }
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_and_launchers_lead_to_one_command() {
        let dir = tempfile::tempdir().unwrap();
        let at = |path: &str| dir.path().join(path);
        let beside = |path: &str| Program::Beside(path.to_owned());
        let env = [("NEW", "1"), ("Set", "2")].map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        fs::create_dir_all(at("v1/bin")).unwrap();
        for (path, text) in [
            ("v1/bin/demo", Launcher { env, ..Launcher::new(beside("../script"), []) }.line()),
            (
                "v1/script",
                Launcher::new(beside("python"), [Argument::Beside("script".into())]).line() + " # coding: latin-1\n",
            ),
            ("v1/python", Launcher::new(beside("real.exe"), [Argument::Text("-S".into())]).line()),
            ("v1/real.exe", "MZ".to_owned()),
        ] {
            fs::write(at(path), text).unwrap();
        }
        os::link(Path::new("v1"), &at("current")).unwrap();
        os::link(Path::new("current/bin/demo"), &at("demo.exe")).unwrap();

        let found =
            command(&at("demo.exe"), &Env { vars: [("SET".into(), "".into())].into(), ..Env::default() }).unwrap();
        assert_eq!(Path::new(found.get_program()), at("v1/real.exe"));
        assert_eq!(found.get_args().map(Path::new).collect::<Vec<_>>(), [Path::new("-S"), &at("v1/script")]);
        assert_eq!(found.get_envs().collect::<Vec<_>>(), [("NEW".as_ref(), Some("1".as_ref()))]);
    }
}
