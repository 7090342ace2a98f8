//! Each case is a manifest, a change to its tool `demo`, and the exact text that must result.

use toml::Value;

use super::{
    changes::{self, Change},
    draft::PinDraft,
};
use crate::{
    manifest::{self, Manifest, Origin},
    model::{ToolName, Variables},
};

/// The cases write `@` for the keys of a valid artifact, with commas or line ends between them.
fn expanded(text: &str) -> String {
    let digest = "0".repeat(64);
    let text = text.replace("{@", &format!("{{ target = 'any', npm = 'demo', sha256 = '{digest}'"));
    format!("format = 2\n{}", text.replace('@', &format!("target = 'any'\nnpm = 'demo'\nsha256 = '{digest}'")))
}

fn parse(text: String) -> Manifest {
    manifest::parse(Origin::Catalog, text).unwrap()
}

fn name(text: &str) -> ToolName {
    text.parse().unwrap()
}

fn value(text: &str) -> Value {
    text.parse().unwrap()
}

/// Checks each pair of texts with both kinds of line end, and that the result reads back as the draft.
#[track_caller]
fn check(change: impl Fn(&mut PinDraft), cases: &[(&str, &str)]) {
    for (before, after) in cases {
        for newline in ["\n", "\r\n"] {
            let manifest = parse(expanded(before).replace('\n', newline));
            let old = PinDraft::of_pin(manifest.pin(&name("demo")).unwrap()).unwrap();
            let mut new = old.clone();
            change(&mut new);

            let update = Change::Update { old: Box::new(old), new: Box::new(new.clone()) };
            let text = changes::apply(&manifest, [(&name("demo"), &update)]).unwrap();
            assert_eq!(text, expanded(after).replace('\n', newline));
            assert_eq!(PinDraft::of_pin(parse(text).pin(&name("demo")).unwrap()).unwrap().keys, new.keys);
        }
    }
}

#[test]
fn a_changed_value_keeps_the_text_around_it() {
    check(
        |draft| draft.set("version", "2"),
        &[
            (
                "[tools.demo]\nversion   = '1' # why\nartifacts = [{@ }]",
                "[tools.demo]\nversion   = \"2\" # why\nartifacts = [{@ }]",
            ),
            (
                "[tools]\ndemo = { version='1', artifacts = [{@ }] }",
                "[tools]\ndemo = { version=\"2\", artifacts = [{@ }] }",
            ),
        ],
    );
}

#[test]
fn a_new_key_is_written_like_its_neighbour() {
    check(
        |draft| draft.set("license", "MIT"),
        &[
            (
                "[tools.demo]\nrange = '^1'\nversion = '1' # why\nartifacts = [{@ }]",
                "[tools.demo]\nrange = '^1'\nversion = '1' # why\nlicense = \"MIT\"\nartifacts = [{@ }]",
            ),
            (
                "[tools]\n  demo.artifacts = [{@ }]\n  demo.version = '1'",
                "[tools]\n  demo.artifacts = [{@ }]\n  demo.version = '1'\n  demo.license = \"MIT\"",
            ),
            (
                "[tools]\ndemo = { version = '1', artifacts = [{@ }] }",
                "[tools]\ndemo = { version = '1', license = \"MIT\", artifacts = [{@ }] }",
            ),
        ],
    );
}

#[test]
fn a_new_variable_joins_the_others_however_they_are_written() {
    let tool = |env: &str| format!("[tools.demo]\nversion = '1'\nartifacts = [{{@ }}]\n{env}");
    let with_key = |env: &str| format!("[tools.demo]\nversion = '1'\n{env}\nartifacts = [{{@ }}]\n");
    let cases = [
        (tool(""), with_key("env = { B = \"2\" }")),
        (tool("env = {}"), tool("env = { B = \"2\" }")),
        (tool("env = { A = '1' }"), tool("env = { A = '1', B = \"2\" }")),
        (tool("env.A = '1'"), tool("env.A = '1'\nenv.B = \"2\"")),
        (tool("[tools.demo.env]\nA = '1'"), tool("[tools.demo.env]\nA = '1'\nB = \"2\"")),
        (tool("[tools.demo.env]\n"), with_key("env = { B = \"2\" }")),
        (tool("env.B = 'mine'"), tool("env.B = 'mine'")),
    ];
    let variables = Variables::from([("B".to_owned(), "2".to_owned())]);
    for (before, after) in &cases {
        check(|draft| draft.add_variables(&variables), &[(before, after)]);
    }
}

#[test]
fn a_removed_key_takes_its_line_or_its_comma_along() {
    let inline = |keys: &str| format!("[tools]\ndemo = {{{keys}}}");
    let expected = inline(" version = '1', artifacts = [{@ }] ");
    let remove = |draft: &mut PinDraft| {
        draft.keys.remove("env");
    };
    for keys in [
        " env = { A = '1' }, version = '1', artifacts = [{@ }] ",
        " version = '1', env.A = '1', env.B = '2', artifacts = [{@ }] ",
        " version = '1', artifacts = [{@ }], env = {} ",
    ] {
        check(remove, &[(&inline(keys), &expected)]);
    }
    let plain = "[tools.demo]\nversion = '1'\nartifacts = [{@ }]\n";
    check(
        remove,
        &[
            ("[tools.demo]\nenv.A = '1' # why\nversion = '1'\nenv.B = '2'\nartifacts = [{@ }]\n", plain),
            (&format!("{plain}\n# Ours.\n[tools.demo.env]\nA = '1'\n"), plain),
        ],
    );
}

#[test]
fn a_signer_is_written_on_one_line_for_each_publisher() {
    check(
        |draft| draft.set("signer", value("{ npm = { repository = 'a/b', id = 2, workflow = 'w' } }")),
        &[
            (
                "[tools.demo]\nversion = '1'\nartifacts = [{@ }]",
                "[tools.demo]\nversion = '1'\nsigner.npm = { repository = \"a/b\", id = 2, workflow = \"w\" }\n\
                 artifacts = [{@ }]",
            ),
            (
                "[tools.demo]\nversion = '1'\nartifacts = [{@ }]\n\
                 [tools.demo.signer.npm]\nrepository = 'a/b'\nid = 1\nworkflow = 'w'",
                "[tools.demo]\nversion = '1'\nartifacts = [{@ }]\n\
                 [tools.demo.signer.npm]\nrepository = 'a/b'\nid = 2\nworkflow = 'w'",
            ),
        ],
    );
}

#[test]
fn a_dropped_artifact_takes_its_comments_along_and_the_next_is_still_changed() {
    check(
        |draft| {
            draft.artifacts.remove(0);
            draft.artifacts[0].set("size", 7);
        },
        &[
            (
                "[tools.demo]\nversion = '1'\n\n# Old.\n[[tools.demo.artifacts]]\n@\n\n[[tools.demo.artifacts]]\n@\n",
                "[tools.demo]\nversion = '1'\n\n[[tools.demo.artifacts]]\n@\nsize = 7\n",
            ),
            (
                "[tools.demo]\nversion = '1'\nartifacts = [\n  {@ }, # Old.\n  {@ },\n]",
                "[tools.demo]\nversion = '1'\nartifacts = [\n  {@, size = 7 },\n]",
            ),
        ],
    );
}

#[test]
fn a_new_tool_goes_before_the_next_one_in_the_alphabet_and_can_be_removed_again() {
    let tables = |tool: &str| format!("[tools.{tool}]\nversion = '1'\nartifacts = [{{@ }}]\n");
    for (existing, added, expected) in [
        ("b d", "a", "a b d"),
        ("b d", "c", "b c d"),
        ("b d", "e", "b d e"),
        ("b d", "f c e a", "a b c d e f"),
        ("d b", "c", "c d b"),
        ("d b", "a", "d a b"),
    ] {
        let text: String = existing.split(' ').map(|tool| format!("\n# About {tool}.\n{}", tables(tool))).collect();
        let before = parse(expanded(&text));
        let names: Vec<_> = added.split(' ').map(name).collect();
        let addition =
            |tool: &ToolName| Change::Add { tables: expanded(&tables(tool.as_str())).replace("format = 2", "") };
        let additions: Vec<_> = names.iter().map(addition).collect();

        let after = parse(changes::apply(&before, names.iter().zip(&additions)).unwrap());
        let order: Vec<_> = after.pins().map(|pin| pin.name.as_str()).collect();
        assert_eq!(order.join(" "), expected);
        assert_eq!(changes::apply(&after, names.iter().map(|tool| (tool, &Change::Remove))).unwrap(), before.text);
    }
}
