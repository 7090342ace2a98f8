use std::{ffi::OsStr, path::Path};

use clap::ValueEnum;

use super::{ToolArgs, read_personal_pins};
use crate::{
    cli::output::Output,
    model::{Code, Env, Result, windows::powershell_quoted},
    ops::{self, Context},
};

/// Print a script that puts this project's tools first on PATH
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eval \"$(hatpin env)\"
  hatpin env --shell fish | source
  hatpin env --shell powershell | Out-String | Invoke-Expression")]
pub struct EnvArgs {
    #[command(flatten)]
    tools: ToolArgs,
    /// The shell that will read it. By default sh, or on Windows outside Git Bash, PowerShell
    #[arg(long)]
    shell: Option<Shell>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Shell {
    #[value(aliases = ["bash", "zsh"])]
    Sh,
    Fish,
    #[value(alias = "pwsh")]
    Powershell,
}

impl EnvArgs {
    /// `eval` ignores the exit status of the command that printed its text, so after a failure the text must fail by
    /// itself. It also takes the previous project off PATH.
    pub fn prepare_for_failure(&self, env: &Env, output: &mut Output) {
        let shell = self.shell(env);
        output.script(shell.assignment(env.var_os("PATH").unwrap_or_default()));
        output.script_on_failure(shell.failure());
    }

    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let pins = read_personal_pins(context, output)?;
        let prepared = ops::run::prepare_path(context, &pins, &self.tools.selection())?;
        let shell = self.shell(context.env);
        let needs_text = output.is_json() || matches!(shell, Shell::Powershell) || cfg!(windows);
        if needs_text && prepared.path.to_str().is_none() {
            return Err(Code::Usage
                .because("a directory on PATH has a name that is not Unicode, which this output cannot hold")
                .hint("take it off PATH, or use `hatpin run`"));
        }
        output.tools(&prepared.reports);
        if prepared.reports.iter().all(|report| report.error.is_none()) {
            output.fields(&serde_json::json!({ "env": { "PATH": prepared.path.to_string_lossy() } }));
        }
        output.script(shell.assignment(&prepared.path));
        Ok(())
    }

    fn shell(&self, env: &Env) -> Shell {
        self.shell.unwrap_or_else(|| Shell::named_or_default(None, env))
    }
}

impl Shell {
    pub fn named_or_default(name: Option<&str>, env: &Env) -> Self {
        match name.and_then(|name| Self::from_str(name, false).ok()) {
            Some(shell) => shell,
            None if cfg!(windows) && !is_git_bash(env) => Self::Powershell,
            None => Self::Sh,
        }
    }

    /// A statement that fails.
    pub fn failure(self) -> &'static str {
        match self {
            Self::Sh | Self::Fish => "false\n",
            Self::Powershell => "throw 'hatpin env failed'\n",
        }
    }

    /// The statement that sets PATH. It is in bytes, since PATH need not be text.
    fn assignment(self, path: &OsStr) -> Vec<u8> {
        let (start, escapes): (_, &[_]) = match self {
            Self::Sh => ("export PATH='", &[("'", r"'\''")]),
            // fish splits it at the colons by itself.
            Self::Fish => ("set -gx PATH '", &[("\\", r"\\"), ("'", r"\'")]),
            Self::Powershell => return format!("$env:PATH = {}\n", powershell_quoted(&path.to_string_lossy())).into(),
        };
        let mut bytes = path.as_encoded_bytes().to_vec();
        if cfg!(windows) {
            let dirs: Vec<_> = std::env::split_paths(path).map(|dir| git_bash_path(&dir)).collect();
            bytes = dirs.join(":").into_bytes();
        }

        let mut line = Vec::from(start);
        for chunk in bytes.utf8_chunks() {
            let mut text = chunk.valid().to_owned();
            for (from, to) in escapes {
                text = text.replace(from, to);
            }
            line.extend(text.bytes());
            line.extend(chunk.invalid());
        }
        line.extend(b"'\n");
        line
    }
}

/// Whether a Windows program was started from Git Bash or another MSYS2 shell.
pub(super) fn is_git_bash(env: &Env) -> bool {
    cfg!(windows) && env.var("MSYSTEM").is_some()
}

/// Spells `C:\tools` as `/c/tools`. Git Bash would split PATH at the drive's colon.
pub(super) fn git_bash_path(dir: &Path) -> String {
    let text = dir.to_string_lossy().trim_start_matches(r"\\?\").replace('\\', "/");
    match text.split_once(':') {
        Some((drive, rest)) if drive.len() == 1 => format!("/{}{rest}", drive.to_lowercase()),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_directories_are_spelled_without_a_colon_for_git_bash() {
        for (windows, git_bash) in [
            (r"C:\Users\me\AppData", "/c/Users/me/AppData"),
            (r"\\?\D:\Program Files", "/d/Program Files"),
            (r"\\server\share\bin", "//server/share/bin"),
        ] {
            assert_eq!(git_bash_path(Path::new(windows)), git_bash);
        }
    }
}
