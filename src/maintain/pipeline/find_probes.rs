//! Finds probes that a new tool passes.

use toml::{Table, Value};

use crate::{
    build::BuiltTree,
    maintain::{context::ToolContext, hints::with_advice},
    model::{Code, CommandName, Error, Result, Version},
    probe::Probe,
};

enum ProbeSearch {
    Passed(Probe),
    /// All of them failed. This is the error of the first.
    Failed(Error),
    /// The build cannot run on this machine.
    NotRun,
}

/// Looks for `--help`, and for a way to make the tool print its version. If the tool has neither, it may be an MCP
/// server. `run` returns whether a probe ran at all. The result is empty if the build cannot run on this machine.
pub fn find_probes(
    context: &ToolContext,
    built: &BuiltTree,
    run: impl Fn(&Probe) -> Result<bool>,
) -> Result<Vec<Probe>> {
    let help = first_passing(built, &[with_argument("--help")], &run)?;
    if matches!(help, ProbeSearch::NotRun) {
        return Ok(Vec::new());
    }

    let prints_version = |argument| Probe { expect: Some(Version::PLACEHOLDER.to_owned()), ..with_argument(argument) };
    let version = first_passing(built, &["--version", "version"].map(prints_version), &run)?;

    match (help, version) {
        (ProbeSearch::Passed(help), ProbeSearch::Passed(version)) => Ok(vec![help, version]),
        (ProbeSearch::Passed(probe), _) | (_, ProbeSearch::Passed(probe)) => Ok(vec![probe]),
        (ProbeSearch::Failed(error), _) => {
            // Format 1 has no key for a probe's input.
            if !context.is_format_1()
                && let ProbeSearch::Passed(probe) = first_passing(built, &[mcp_initialize()], &run)?
            {
                return Ok(vec![probe]);
            }
            Err(with_advice(error, "--no-probe adds it without running it"))
        }
        (ProbeSearch::NotRun, _) => Ok(Vec::new()),
    }
}

/// Tries each probe on the default command. Where that fails, any one of several commands will do.
fn first_passing(built: &BuiltTree, probes: &[Probe], run: impl Fn(&Probe) -> Result<bool>) -> Result<ProbeSearch> {
    let mut commands: Vec<Option<CommandName>> = vec![None];
    if built.commands.len() > 1 {
        commands.extend(built.commands.keys().cloned().map(Some));
    }

    let mut first_error = None;
    for probe in probes {
        for command in &commands {
            let probe = Probe { bin: command.clone(), ..probe.clone() };
            match run(&probe) {
                Ok(true) => return Ok(ProbeSearch::Passed(probe)),
                Ok(false) => return Ok(ProbeSearch::NotRun),
                Err(error) if error.code == Code::ProbeFailed => first_error = first_error.or(Some(error)),
                Err(error) => return Err(error),
            }
        }
    }
    Ok(first_error.map_or(ProbeSearch::NotRun, ProbeSearch::Failed))
}

fn with_argument(argument: &str) -> Probe {
    Probe { args: vec![argument.to_owned()], ..Probe::default() }
}

/// The first request of the Model Context Protocol. A server's answer to it always has `serverInfo`.
fn mcp_initialize() -> Probe {
    const REQUEST: &str = concat!(
        r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","#,
        r#""capabilities":{},"clientInfo":{"name":"hatpin","version":"1"}}}"#,
        "\n"
    );
    Probe { stdin: Some(REQUEST.to_owned()), expect: Some("serverInfo".to_owned()), ..Probe::default() }
}

/// A probe that was found here, as it is written in the manifest.
pub fn to_table(probe: &Probe) -> Table {
    let mut table = Table::new();
    if let Some(command) = &probe.bin {
        table.insert("bin".to_owned(), command.as_str().into());
    }
    table.insert("args".to_owned(), Value::from(probe.args.clone()));
    if let Some(stdin) = &probe.stdin {
        table.insert("stdin".to_owned(), stdin.as_str().into());
    }
    if let Some(expect) = &probe.expect {
        table.insert("expect".to_owned(), expect.as_str().into());
    }
    table
}
