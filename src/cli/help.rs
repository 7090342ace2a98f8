//! Every command takes every common option, but its help shows only those that it uses.

use clap::{Arg, Command};

const DOWNLOADING: &str = "install run env fetch image digest push add import update check";

/// Each group of options, and the commands that use it. Any other option is used by all.
const USERS: [(&str, &[&str]); 9] = [
    ("manifest", &[DOWNLOADING, "list verify sbom key prune outdated init remove which trust"]),
    ("local global", &["init add import remove update outdated check"]),
    ("catalog", &["install run env fetch image digest push check list verify sbom key outdated which"]),
    ("bin_dir", &["install image list verify rollback uninstall"]),
    ("cache_dir no_cache", &["install run env fetch image digest push add import update dir prune"]),
    ("shared_cache", &["install run env fetch image push"]),
    ("offline mirror stall_timeout source progress", &[DOWNLOADING, "outdated"]),
    ("target", &["install fetch image digest push add import check list verify sbom key"]),
    ("probe_timeout", &["install run env image verify add import update"]),
];

/// What `-h` shows of the common options.
const EVERYDAY: &str = "manifest catalog bin_dir offline target json quiet";

pub fn trimmed(mut command: Command, is_short: bool) -> Command {
    command.build();
    trim(command, is_short)
}

fn trim(command: Command, is_short: bool) -> Command {
    let name = command.get_name().to_owned();
    let has = |words: &str, word: &str| words.split(' ').any(|each| each == word);
    let is_used = |id: &str| match USERS.iter().find(|(options, _)| has(options, id)) {
        _ if has("completions schema", &name) => false,
        _ if name == "run" && id == "json" => false,
        Some((_, commands)) => name == "hatpin" || commands.iter().any(|commands| has(commands, &name)),
        None => true,
    };
    let trim_option = |option: Arg| {
        let id = option.get_id().as_str();
        let is_hidden = option.is_global_set() && (!is_used(id) || (is_short && !has(EVERYDAY, id)));
        option.hide(is_hidden).hide_env(is_short)
    };
    command.mut_args(trim_option).mut_subcommands(|command| trim(command, is_short))
}
