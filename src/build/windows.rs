//! Launchers for Windows, which has no shell that passes arguments on exactly. A command there is a copy of hatpin
//! that ends as a link. It follows that to a program, or to a launcher: a file whose first line is a comment
//! in Python, and says in JSON what to start.

use std::{
    io::{self, BufRead, BufReader, Read},
    path::{Component, Path, PathBuf},
    process::Command,
};

use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::runtime;
use crate::{
    model::{Code, Env, Result, Runtime, Variables},
    sys::os,
};

const MARK: &str = "#!hatpin ";

/// Commands that older releases copied must be able to read it, so fields are only ever added.
#[derive(Serialize, Deserialize)]
pub struct Launcher {
    /// Set unless the caller has set them.
    pub env: Variables,
    pub program: Program,
    /// Before the caller's.
    pub arguments: Vec<Argument>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Program {
    /// A path from the launcher's directory.
    Beside(String),
    /// The first on PATH that fits.
    Runtime(Runtime),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Argument {
    Text(String),
    Beside(String),
}

impl Launcher {
    pub fn new(program: Program, arguments: impl IntoIterator<Item = Argument>) -> Self {
        Self { env: Variables::new(), program, arguments: arguments.into_iter().collect() }
    }

    /// Without its line end.
    pub fn line(&self) -> String {
        format!("{MARK}{}", serde_json::json!(self))
    }

    fn read(path: &Path) -> io::Result<Option<Self>> {
        let (mut file, mut line) = (BufReader::new(fs::File::open(path)?), Vec::new());
        (&mut file).take(MARK.len() as u64).read_to_end(&mut line)?;
        if line != MARK.as_bytes() {
            return Ok(None);
        }
        file.read_until(b'\n', &mut line)?;
        // What follows the JSON is the script's own comment.
        Ok(Some(Self::deserialize(&mut serde_json::Deserializer::from_slice(&line[MARK.len()..]))?))
    }
}

/// What the link or launcher at `path` starts. Each link is read once, so all of it is of one version.
pub fn command(path: &Path, env: &Env) -> Result<Command> {
    let dir = path.parent().unwrap_or(path);
    let mut path = follow(dir, path.strip_prefix(dir).unwrap_or(path))?;
    let (mut arguments, mut variables) = (Vec::new(), Variables::new());
    while let Some(launcher) = Launcher::read(&path)? {
        let dir = path.parent().unwrap_or(&path).to_owned();
        let argument = |argument| match argument {
            Argument::Text(text) => Ok(text.into()),
            Argument::Beside(path) => follow(&dir, Path::new(&path)),
        };
        arguments.splice(..0, launcher.arguments.into_iter().map(argument).collect::<io::Result<Vec<_>>>()?);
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
    variables.retain(|name, _| !env.names().any(|set| set.eq_ignore_ascii_case(name)));
    let mut command = Command::new(path);
    command.args(arguments).envs(variables);
    Ok(command)
}

fn follow(dir: &Path, relative: &Path) -> io::Result<PathBuf> {
    relative.components().try_fold(dir.to_owned(), |mut path, part| {
        match part {
            Component::ParentDir => drop(path.pop()),
            Component::Normal(name) if let Some(target) = os::read_link(&path.join(name))? => {
                return follow(&path, &target);
            }
            _ => path.push(part),
        }
        Ok(path)
    })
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
        assert_eq!(Vec::from_iter(found.get_args().map(Path::new)), [Path::new("-S"), &at("v1/script")]);
        assert_eq!(Vec::from_iter(found.get_envs()), [("NEW".as_ref(), Some("1".as_ref()))]);
    }
}
