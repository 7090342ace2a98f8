//! Seeded property tests: no value of any key in a manifest or a lock makes hatpin panic or flood the terminal.

use proptest::{prelude::*, sample::select};
use serde_json::json;
use toml_edit::{DocumentMut, Value, visit_mut::VisitMut};

use crate::support::*;

const EXTREME_NUMBERS: [&str; 7] = [
    "0",
    "255",
    "4294967296",
    "900719925474099",
    "9223372036854775807",
    "18446744073709551615",
    "99999999999999999999999",
];

/// Pieces of all the small languages that the values are written in.
const FRAGMENTS: [&str; 40] = [
    ".",
    "*",
    "-",
    "_",
    "+",
    "!",
    "^",
    "~",
    "~=",
    "==",
    ">",
    ">=",
    "<",
    "<=",
    "!=",
    "||",
    ",",
    ";",
    " ",
    "'",
    "(",
    ")",
    "[",
    "]",
    "@",
    "/",
    ":",
    "%",
    "..",
    "{version}",
    "x",
    "é",
    "\0",
    "\n",
    "rc",
    ".post",
    "ns",
    "years",
    "os_name",
    "python_version",
];

/// How a value is changed. A number is always replaced with an extreme one.
#[derive(Debug, Clone)]
enum Change {
    /// The run of digits with this index becomes another number.
    Number(usize, &'static str),
    Insert(usize, String),
    Replace(String),
}

fn changes() -> impl Strategy<Value = Change> {
    let piece = prop_oneof![2 => select(&FRAGMENTS[..]), 1 => select(&EXTREME_NUMBERS[..])];
    let text = prop::collection::vec(piece, 0..6).prop_map(|pieces| pieces.concat());
    prop_oneof![
        2 => (0..100_usize, select(&EXTREME_NUMBERS[..])).prop_map(|(index, number)| Change::Number(index, number)),
        1 => (0..100_usize, text.clone()).prop_map(|(index, text)| Change::Insert(index, text)),
        1 => text.prop_map(Change::Replace),
    ]
}

impl Change {
    fn apply(&self, old: &str) -> String {
        match self {
            Self::Replace(text) => text.clone(),
            Self::Insert(index, text) => {
                let (before, after) = old.split_at(old.floor_char_boundary(index % (old.len() + 1)));
                format!("{before}{text}{after}")
            }
            Self::Number(index, number) => {
                let runs = old.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
                let mut runs: Vec<_> = runs.map(|run| str::from_utf8(run).unwrap()).collect();
                let mut numbers: Vec<_> = runs.iter_mut().filter(|run| run.as_bytes()[0].is_ascii_digit()).collect();
                if let Some(index) = index.checked_rem(numbers.len()) {
                    *numbers[index] = number;
                }
                runs.concat()
            }
        }
    }
}

/// Changes the string or integer at `position`, counting through the whole document.
struct ValueChanger<'a> {
    position: usize,
    change: &'a Change,
    seen: usize,
}

impl VisitMut for ValueChanger<'_> {
    fn visit_value_mut(&mut self, value: &mut Value) {
        if !value.is_str() && !value.is_integer() {
            return toml_edit::visit_mut::visit_value_mut(self, value);
        }
        if self.seen == self.position {
            *value = match (value.as_str(), self.change) {
                (Some(old), change) => change.apply(old).into(),
                (None, Change::Number(..)) => i64::MAX.into(),
                (None, _) => (-1).into(),
            };
        }
        self.seen += 1;
    }
}

/// Applies the change to each value of the file in turn, and has hatpin read the result.
fn try_on_every_value(project: &Project, file: &str, change: &Change, line: &str) {
    let original = std::fs::read_to_string(project.path(file)).unwrap();
    for position in 0.. {
        let mut document: DocumentMut = original.parse().unwrap();
        let mut changer = ValueChanger { position, change, seen: 0 };
        changer.visit_document_mut(&mut document);
        if changer.seen == position {
            break;
        }
        let text = document.to_string();
        if text != original {
            project.write(file, &text);
            let run = project.hatpin(line).run();
            assert!([0, 2, 3].contains(&run.code) && !run.stderr.contains("panicked"), "{}\n{text}", run.all());
            assert!(run.stderr.len() < 5000, "value {position} is quoted whole: {:.300}", run.stderr);
        }
    }
    project.write(file, original);
}

fn manifest_with_every_key() -> String {
    let digest = sha256("");
    format!(
        r#"format = 2
env_prefix = "HR_"
min_age = "3d 1ns"
targets = ["linux-x86_64-gnu"]
runtime = "path"
deny = ["native@0.9.0"]

[tools.native]
version = "1.2.3-rc1+4"
license = "GPL-2.0-only OR Apache-2.0"
homepage = "https://example.com:443/"
purl = "pkg:npm/a1@{{version}}"
bin = {{ native = "bin/native1" }}
env = {{ NAME = "1" }}
acp = ["1"]
probes = [{{ args = ["1"], expect = "{{version}}", stdin = "1", timeout = 1 }}]
upstream = "github:acme/demo1"
checksums = "https://127.0.0.1:1/{{version}}"
range = "^1.2.3"
signer.github = {{ repository = "acme/demo1", id = 1, workflow = "release1.yml" }}
artifacts = [
  {{ target = "any", url = "https://[::1]:1/{{version}}", sha256 = "{digest}", size = 1, root = "a1", tree = "blake3:{digest}" }},
  {{ target = "any", npm = "a1@{{version}}-x64", sha256 = "{digest}", format = "zip" }},
]
parts = [{{ target = "any", pypi = "a-1.0-1-cp39-abi3-manylinux_2_17_x86_64.whl", sha256 = "{digest}", into = "a1" }}]

[tools.py]
version = "1.0"
python = ">=3.9,<3.14,!=3.10.*"
requirements = ["py[a1]=={{version}}", "b~=1.2; python_version > '3.9' and '3.12' >= python_version"]
build = ["c==1.0"]

[tools.js]
version = "1.0.0"
node = "^18.1.2 || 20.1 - 22 || >23.1"
package = "js1"
with = ["a@~1.2"]
"#
    )
}

#[test]
fn a_huge_value_is_shortened_in_every_message() {
    let project = Project::new();
    project.write("work/empty.toml", "format = 2");
    project.write_manifest(format!("include = ['empty.toml']\n{}", manifest_with_every_key()));
    for change in [Change::Replace("?".repeat(200_000)), Change::Insert(4, "?".repeat(200_000))] {
        try_on_every_value(&project, "work/pins.toml", &change, "check");
    }

    project.pin("1.0.0", b"", &format!("env = {{ '{}' = '' }}", "?".repeat(200_000)));
    set_format_2(&project, "");
    assert!(project.hatpin("check").fails(2, "`env` cannot set").stderr.len() < 5000);
}

#[test]
fn an_age_that_overflows_is_refused_at_its_line() {
    let project = Project::new();
    project.write_manifest("format = 2\nmin_age = '18446744073709551615s 1000000000ns'\n");
    project.hatpin("check").fails(2, "pins.toml:2");
}

proptest! {
    #![proptest_config(seeded_config(16))]

    #[test]
    fn in_a_manifest(change in changes()) {
        let project = Project::new();
        project.write_manifest(manifest_with_every_key());
        project.hatpin("sbom native").ok();
        try_on_every_value(&project, "work/pins.toml", &change, "check");
    }

    #[test]
    fn in_a_lock(change in changes()) {
        let project = project_with_compiled_wheels();
        let marker = "marker = \"python_version <= '3.12' and platform_release != '6.1'\"\n[pypi.wheels]";
        project.write("work/locks/demo.toml", project.lock().replace("[pypi.wheels]", marker));
        try_on_every_value(&project, "work/locks/demo.toml", &change, "sbom --target linux/arm64");

        project.pin_tarballs(">=18.1", &[("demo", Tarball::demo("1.0.0", json!({})))]);
        try_on_every_value(&project, "work/locks/demo.toml", &change, "sbom --target linux/arm64");
    }
}
