//! What Windows makes of names. These are pure, so that they are tested on every system.

use std::path::Path;

/// Why Windows would take this name of a file for something else, if it would.
pub fn objection(name: &str) -> Option<&'static str> {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_uppercase();
    let is_port =
        |kind| stem.strip_prefix(kind).is_some_and(|it| it.chars().count() == 1 && "0123456789¹²³".contains(it));
    if name.contains(|c: char| c < ' ' || r#"<>:"\|?*"#.contains(c)) {
        Some("it holds a character that Windows reserves")
    } else if name.ends_with(['.', ' ']) {
        Some("Windows would drop its last dot or space")
    } else if ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&&*stem) || is_port("COM") || is_port("LPT") {
        Some("it is the name of a device on Windows")
    } else {
        None
    }
}

/// On Windows, refuses a path that has such a name in it.
pub(super) fn require_plain(path: &str) -> Result<(), String> {
    let objection = path.split('/').filter(|_| cfg!(windows)).find_map(objection);
    objection.map_or(Ok(()), |why| Err(format!("{path:?} cannot be used here: {why}")))
}

/// The files that a shell looks for when it is given `name`.
pub fn spellings(name: &str, pathext: Option<&str>) -> Vec<String> {
    let pathext = pathext.unwrap_or(".COM;.EXE;.BAT;.CMD").to_lowercase();
    let endings = pathext.split(';').map(str::trim).filter(|ending| ending.starts_with('.'));
    let as_typed = endings.clone().any(|ending| name.to_lowercase().ends_with(ending)).then(|| name.to_owned());
    as_typed.into_iter().chain(endings.map(|ending| format!("{name}{ending}"))).collect()
}

/// A command's name without any `.exe`.
pub fn without_exe(name: &str) -> &str {
    let split = name.split_at_checked(name.len().saturating_sub(".exe".len()));
    split.filter(|(_, ending)| ending.eq_ignore_ascii_case(".exe")).map_or(name, |(stem, _)| stem)
}

/// `text` as one word of PowerShell, which takes typographic quotes for quotes too.
pub fn powershell_quoted(text: &str) -> String {
    let doubled = text.chars().flat_map(|c| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 }));
    format!("'{}'", String::from_iter(doubled))
}

/// The PowerShell command that puts `dir` first on the user's PATH for good.
pub fn path_command(dir: &Path) -> String {
    let dir = powershell_quoted(&format!("{};", dir.display()));
    format!(
        "[Environment]::SetEnvironmentVariable('Path', {dir} + [Environment]::GetEnvironmentVariable('Path', 'User'), 'User')"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_windows_would_reinterpret_are_known() {
        for name in ["CON", "nul.txt", "aux .tar.gz", "com1", "LPT²", "a:b", "x.", "x ", r"..\up", "a*", "a\tb"] {
            assert!(objection(name).is_some(), "{name}");
        }
        for name in ["console", "com10", "COM", ".con", "goose.exe", "a b", "é"] {
            assert_eq!(objection(name), None, "{name}");
        }
    }

    #[test]
    fn commands_are_spelled_by_pathext_in_any_case() {
        assert_eq!(spellings("npm", Some(".EXE; .Cmd;;")), ["npm.exe", "npm.cmd"]);
        assert_eq!(spellings("python3.12", Some(".EXE")), ["python3.12.exe"]);
        assert_eq!(spellings("Node.EXE", None)[0], "Node.EXE");
        assert_eq!(["a.EXE", "a.exe.b", "é", "exe"].map(without_exe), ["a", "a.exe.b", "é", "exe"]);
    }

    #[test]
    fn a_directory_stays_text_in_the_command_that_adds_it() {
        assert!(path_command(Path::new(r"C:\it's’ $x")).contains(r"'C:\it''s’’ $x;' +"));
    }
}
