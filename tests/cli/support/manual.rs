//! Reads the examples of the manual, and replays its transcripts in a shell.
//!
//! An example is a fenced block that directly follows a line `<!-- snippet: NAME -->`. A transcript is an example in
//! which each command starts with `$ ` and is followed by its output. With `UPDATE_MANUAL=1`, a test that finds other
//! output writes it into the page instead of failing.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    ops::Range,
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Stdio},
    sync::{Mutex, PoisonError},
};

use super::{HATPIN, Project, repository_path};

/// The README, as a page of the manual.
pub const README: &str = "../README";

const END_OF_OUTPUT: &str = "--- the command has ended ---\n";

/// Keeps a test from reading a page while another rewrites it.
static PAGES: Mutex<()> = Mutex::new(());

/// `page` is a path below `docs` without its extension, such as `guides/images`.
pub fn page_path(page: &str) -> PathBuf {
    repository_path(&format!("docs/{page}.md"))
}

/// The content of the example `name` on a page.
#[track_caller]
pub fn snippet(page: &str, name: &str) -> String {
    let _guard = PAGES.lock().unwrap_or_else(PoisonError::into_inner);
    let text = fs::read_to_string(page_path(page)).unwrap();
    text[snippet_range(&text, name)].to_owned()
}

pub fn is_updating_manual() -> bool {
    std::env::var_os("UPDATE_MANUAL").is_some_and(|value| !value.is_empty())
}

fn replace_snippet(page: &str, name: &str, content: &str) {
    let _guard = PAGES.lock().unwrap_or_else(PoisonError::into_inner);
    let mut text = fs::read_to_string(page_path(page)).unwrap();
    text.replace_range(snippet_range(&text, name), content);
    fs::write(page_path(page), text).unwrap();
}

#[track_caller]
fn snippet_range(text: &str, name: &str) -> Range<usize> {
    let marker = format!("<!-- snippet: {name} -->\n```");
    let markers: Vec<_> = text.match_indices(&marker).collect();
    let [(marker_start, _)] = markers[..] else {
        panic!("the page has {} fenced blocks named `{name}`", markers.len());
    };
    let language_start = marker_start + marker.len();
    let start = language_start + text[language_start..].find('\n').unwrap() + 1;
    start..start + text[start..].find("\n```\n").unwrap() + 1
}

/// A reader's shell, which keeps its directory and variables from one example to the next.
///
/// It starts in `~/shop`, with hatpin on PATH and `~/.local/bin` as the bin directory.
pub struct Terminal {
    page: &'static str,
    shell: Child,
    output: BufReader<ChildStdout>,
    /// Paths and hosts as the manual shows them, each with the one that this test really uses.
    aliases: Vec<(String, String)>,
}

impl Terminal {
    pub fn open(project: &Project, page: &'static str) -> Self {
        let home = project.path("home").canonicalize().unwrap();
        let (work_dir, bin_dir) = (home.join("shop"), home.join(".local/bin"));
        fs::create_dir_all(&work_dir).unwrap();
        project.write("home/.gitconfig", "[user]\nname = Me\nemail = me@example.com\n[init]\ndefaultBranch = main\n");

        let hatpin_dir = Path::new(HATPIN).parent().unwrap();
        let mut call = project
            .call("bash")
            .in_dir(work_dir)
            .env("HOME", &home)
            .env("PATH", format!("{}:{}:/usr/bin:/bin", bin_dir.display(), hatpin_dir.display()))
            .env("HATPIN_BIN_DIR", bin_dir)
            .without("HATPIN_CACHE_DIR")
            // With more jobs, the warnings of different tools would come in any order.
            .env("HATPIN_JOBS", "1");
        call.0.stdin(Stdio::piped());
        let mut shell = call.spawn();
        let output = BufReader::new(shell.stdout.take().unwrap());

        let mut terminal = Self { page, shell, output, aliases: Vec::new() };
        terminal.alias("/home/me", home.to_str().unwrap());
        terminal.alias("registry.example", project.server.host());
        terminal
    }

    /// Has `shown`, in the manual's commands and output, stand for `real`.
    pub fn alias(&mut self, shown: &str, real: &str) {
        self.aliases.push((shown.to_owned(), real.to_owned()));
    }

    /// Runs a script, and returns what it printed. Each of its commands must succeed.
    #[track_caller]
    pub fn script(&mut self, script: &str) -> String {
        self.execute(&format!("set -e\n{script}\nset +e"))
    }

    /// Runs the example `name` as a script.
    #[track_caller]
    pub fn run(&mut self, name: &str) -> String {
        self.script(&snippet(self.page, name))
    }

    /// Runs each command of the transcript `name`, and compares the output with the page.
    #[track_caller]
    pub fn replay(&mut self, name: &str) {
        let documented = snippet(self.page, name);
        let mut actual = String::new();
        for command in documented.lines().filter_map(|line| line.strip_prefix("$ ")) {
            actual += &format!("$ {command}\n{}", self.execute(command));
        }

        if comparable(&actual) != comparable(&documented) {
            let page = self.page;
            assert!(
                is_updating_manual(),
                "`{name}` in {page} shows:\n\n{documented}\nbut the commands print:\n\n{actual}\n\
                 To accept that, run this test with UPDATE_MANUAL=1."
            );
            replace_snippet(page, name, &actual);
        }
    }

    /// Returns stdout and stderr together, as a terminal shows them.
    #[track_caller]
    fn execute(&mut self, commands: &str) -> String {
        let mut commands = commands.to_owned();
        for (shown, real) in &self.aliases {
            commands = commands.replace(shown, real);
        }
        let end = END_OF_OUTPUT.trim_end();
        writeln!(self.shell.stdin.as_ref().unwrap(), "{{ {commands}\n}} </dev/null 2>&1; echo '{end}'").unwrap();

        let mut output = String::new();
        while !output.ends_with(END_OF_OUTPUT) {
            let has_exited = self.output.read_line(&mut output).unwrap() == 0;
            assert!(!has_exited, "this failed:\n{commands}\nIt printed:\n{output}");
        }
        output.truncate(output.len() - END_OF_OUTPUT.len());
        for (shown, real) in &self.aliases {
            output = output.replace(real, shown);
        }
        output
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // `wait` closes the shell's input, which ends it.
        let _ = self.shell.wait();
    }
}

/// The words of each line, without what differs between machines or builds.
fn comparable(transcript: &str) -> Vec<Vec<String>> {
    const SANDBOX_NOTE: &str = "the probes ran";
    const UNITS: [&str; 5] = ["B", "kB", "MB", "GB", "packages"];

    let mut lines = Vec::new();
    for line in transcript.lines() {
        // How far probes can be confined depends on the kernel.
        let line = line.find(SANDBOX_NOTE).map_or(line, |start| &line[..start + SANDBOX_NOTE.len()]);
        let mut words: Vec<String> = Vec::new();
        for word in line.split_whitespace() {
            if UNITS.contains(&word.trim_end_matches([',', ')', ';'])) {
                words.pop();
                words.push("[AMOUNT]".to_owned());
            } else {
                words.push(without_digests(word));
            }
        }
        lines.push(words);
    }

    // `cache prune` goes by the time of the last use, which can be the same for several items.
    let is_removal = |words: &[String]| words.first().is_some_and(|verb| verb == "removed");
    for removals in lines.chunk_by_mut(|a, b| is_removal(a) && is_removal(b)) {
        removals.sort();
    }
    lines
}

fn without_digests(word: &str) -> String {
    const SHORTEST_DIGEST: usize = 12;

    let mut rest = String::new();
    for run in word.as_bytes().chunk_by(|a, b| a.is_ascii_hexdigit() == b.is_ascii_hexdigit()) {
        let is_digest = run.len() >= SHORTEST_DIGEST && run[0].is_ascii_hexdigit();
        rest += if is_digest { "[DIGEST]" } else { str::from_utf8(run).unwrap() };
    }
    rest
}
