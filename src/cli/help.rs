//! The help. Every command accepts every common option, but its help shows only those that apply to it.

use std::ffi::OsString;

use anstyle::Style;
use clap::{Arg, Command, builder::StyledStr};

const HEADING: Style = Style::new().bold().underline();
const LITERAL: Style = Style::new().bold();

/// The commands as the top-level help lists them, the daily ones first.
const GROUPS: [(&str, &[&str]); 5] = [
    ("Use tools", &["install", "run", "shims", "trust", "env", "list", "which"]),
    ("Change pins", &["init", "add", "update", "outdated", "remove", "import", "check", "digest"]),
    ("Check and undo", &["verify", "rollback", "uninstall"]),
    ("Images and CI", &["image", "fetch", "cache", "sbom"]),
    ("Editors and shells", &["completions", "schema"]),
];

/// The common options that a command's help describes. It only names the others, which `hatpin --help` describes.
const DESCRIBED: [&str; 6] = ["manifest", "local", "global", "catalog", "bin_dir", "target"];

/// Whether a common option has any effect on a command. The commands of `cache` go by their own names.
fn applies(option: &str, command: &str) -> bool {
    let is_among = |commands: &[&str]| commands.contains(&command);
    let edits = is_among(&["init", "add", "import", "remove", "update"]);
    let gets_tools = is_among(&["install", "run", "env", "fetch", "image", "push"]);
    let downloads = gets_tools || is_among(&["digest", "add", "import", "update", "check"]);
    let reads_pins = gets_tools || is_among(&["digest", "check", "outdated", "list", "which", "verify", "sbom", "key"]);

    match option {
        _ if is_among(&["completions", "schema"]) => false,
        "manifest" => edits || reads_pins || is_among(&["prune", "trust"]),
        "local" | "global" => edits || is_among(&["outdated", "check"]),
        "catalog" => reads_pins,
        "bin_dir" => {
            is_among(&["install", "image", "list", "verify", "rollback", "uninstall", "run", "env", "which", "sbom"])
        }
        "target" => (reads_pins && !is_among(&["run", "env", "which", "outdated"])) || is_among(&["add", "import"]),
        "cache_dir" | "no_cache" => downloads || is_among(&["dir", "prune", "list", "which", "verify"]),
        "shared_cache" => gets_tools,
        "offline" | "mirror" | "stall_timeout" | "source" | "progress" | "jobs" => downloads || command == "outdated",
        "probe_timeout" => is_among(&["install", "run", "env", "image", "verify", "add", "import", "update"]),
        "runtime" => gets_tools || is_among(&["which", "verify", "sbom", "key"]),
        "json" => command != "run",
        _ => true,
    }
}

/// The help of the command that `args` name. `is_short` is for `-h`.
pub fn render(mut root: Command, args: &[OsString], is_short: bool) -> StyledStr {
    root.build();
    let mut command = &root;
    for arg in args.iter().skip(1).filter(|arg| *arg != "help") {
        command = command.find_subcommand(arg).unwrap_or(command);
    }
    let help = if std::ptr::eq(command, &root) { top_level(root, is_short) } else { of_command(command, is_short) };
    // clap's long layout takes three lines or more for each option.
    help.mut_arg("help", |option| option.hide(true)).render_help()
}

fn top_level(root: Command, is_short: bool) -> Command {
    let mut template = "{about}\n\n{usage-heading} {usage}\n\n".to_owned();
    for (heading, names) in GROUPS {
        template += &format!("{HEADING}{heading}:{HEADING:#}\n");
        for command in names.iter().filter_map(|name| root.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            template += &format!("  {LITERAL}{:11}{LITERAL:#}  {about}\n", command.get_name());
        }
        template.push('\n');
    }
    if is_short {
        template += "`hatpin --help` also lists the common options, and `hatpin COMMAND --help` describes a command.";
    } else {
        template += &format!("{HEADING}Common options:{HEADING:#}\n{{options}}");
    }
    root.help_template(template + "{after-help}").mut_args(|option| option.help_heading(None))
}

fn of_command(command: &Command, is_short: bool) -> Command {
    let name = command.get_name().to_owned();
    let is_described = |option: &Arg| {
        let id = option.get_id().as_str();
        !option.is_global_set() || (applies(id, &name) && DESCRIBED.contains(&id))
    };

    let mut help = command.clone();
    if !is_short {
        let mut others = Vec::new();
        for option in command.get_arguments() {
            if !is_described(option) && applies(option.get_id().as_str(), &name) {
                others.extend(option.get_long().map(|long| format!("--{long}")));
            }
        }
        if !others.is_empty() {
            let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            help = help.after_help(format!("`hatpin --help` describes {}.\n\n{examples}", others.join(", ")));
        }
        if let Some(long_about) = command.get_long_about() {
            help = help.about(long_about.clone());
        }
    }
    help.mut_args(|option| if is_described(&option) { option.hide_env(true) } else { option.hide(true) })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let mut grouped: Vec<_> = GROUPS.iter().flat_map(|(_, names)| *names).copied().collect();
        let root = crate::cli::Cli::command();
        let mut all: Vec<_> = root.get_subcommands().map(Command::get_name).collect();
        grouped.sort();
        all.sort();
        assert_eq!(grouped, all);
    }
}
