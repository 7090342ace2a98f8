//! Windows's rules for file names and quoting. The functions are pure, so that they are tested on every system.

use std::path::Path;

/// The reason why Windows cannot use `name` as a file name, or `None` if it can.
fn file_name_problem(name: &str) -> Option<&'static str> {
    if name.contains(|c: char| c < ' ' || r#"<>:"\|?*"#.contains(c)) {
        Some("it holds a character that Windows reserves")
    } else if name.ends_with(['.', ' ']) {
        Some("Windows would drop its last dot or space")
    } else if is_device_name(name) {
        Some("it is the name of a device on Windows")
    } else {
        None
    }
}

/// Windows reserves the names of devices in any case, and with any extension.
fn is_device_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_uppercase();
    if let Some(port) = stem.strip_prefix("COM").or_else(|| stem.strip_prefix("LPT")) {
        return port.chars().count() == 1 && "0123456789¹²³".contains(port);
    }
    ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem.as_str())
}

/// On Windows, refuses a path with a component that cannot be a file name there. Elsewhere, accepts every path.
pub(super) fn check_path(path: &str) -> Result<(), String> {
    if cfg!(windows)
        && let Some(problem) = path.split('/').find_map(file_name_problem)
    {
        return Err(format!("{path:?} cannot be used here: {problem}"));
    }
    Ok(())
}

/// The file names that a shell looks for when it is given the command `name`, in order.
pub fn spellings(name: &str, pathext: Option<&str>) -> Vec<String> {
    let pathext = pathext.unwrap_or(".COM;.EXE;.BAT;.CMD").to_lowercase();
    let extensions: Vec<_> = pathext.split(';').map(str::trim).filter(|entry| entry.starts_with('.')).collect();

    let mut file_names = Vec::new();
    if extensions.iter().any(|extension| name.to_lowercase().ends_with(extension)) {
        file_names.push(name.to_owned());
    }
    for extension in extensions {
        file_names.push(format!("{name}{extension}"));
    }
    file_names
}

/// A command's name without any `.exe`.
pub fn without_exe(name: &str) -> &str {
    match name.split_at_checked(name.len().saturating_sub(".exe".len())) {
        Some((stem, extension)) if extension.eq_ignore_ascii_case(".exe") => stem,
        _ => name,
    }
}

/// Quotes `text` as one word of PowerShell, which treats typographic quotes as quotes too.
pub fn powershell_quoted(text: &str) -> String {
    let mut quoted = String::from("'");
    for character in text.chars() {
        if "'‘’‚‛".contains(character) {
            quoted.push(character);
        }
        quoted.push(character);
    }
    quoted.push('\'');
    quoted
}

/// The PowerShell command that puts `dir` first on the user's PATH permanently.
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
            assert!(file_name_problem(name).is_some(), "{name}");
        }
        for name in ["console", "com10", "COM", ".con", "goose.exe", "a b", "é"] {
            assert_eq!(file_name_problem(name), None, "{name}");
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
