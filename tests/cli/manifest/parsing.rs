//! Reading `pins.toml` as people save it, and pointing at its mistakes.

use proptest::{prelude::*, sample::Index};

use crate::support::*;

#[test]
fn a_file_as_people_save_it_reads_as_the_clean_one() {
    let project = Project::with_demo();
    project.hatpin("install").ok();
    let (clean, digest) = (project.manifest(), sha256(release("demo", "1.0.0")));
    for saved in [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        clean.replace(&digest, &digest.to_uppercase()),
        clean.replace(&digest, &format!("  sha256:{digest} ")),
        clean.replace("\"1.0.0\"", "\"v1.0.0\""),
        clean.replace("\"1.0.0\"", "' 1.0.0 '").trim_end().to_owned(),
    ] {
        project.write_manifest(&saved);
        project.hatpin("install").ok().says("current demo 1.0.0");
        assert_eq!(project.manifest(), saved);
    }
}

#[test]
fn an_error_shows_the_file_the_line_and_the_text() {
    let project = Project::with_demo();
    project.write_manifest(format!("\u{feff}# café\r\n{}", project.manifest().replace("sha256", "sha265")));
    let run = project.hatpin("install --quiet --manifest pins.toml").run().exits(2);
    let lines: Vec<_> = run.stderr.lines().collect();
    assert_eq!(lines[..2], ["error: unknown key `sha265`", " --> pins.toml:8:1"]);
    assert!(lines[3].starts_with("8 | sha265 = ") && lines[4].ends_with("| ^^^^^^"), "{}", run.stderr);
    assert_eq!(lines[5], "help: did you mean `sha256`? If not, a newer hatpin may know this key");
}

#[test]
fn each_fault_names_its_cause() {
    let project = Project::with_demo();
    let clean = project.manifest();
    let with_version = |line: &str| clean.replace("version = \"1.0.0\"", line);
    let with_key = |line: &str| with_version(&format!("version = \"1.0.0\"\n{line}"));
    for (text, cause) in [
        (with_version("version = 1.50"), "quote it: version = \"1.50\""),
        (with_version("version = 1.50.0 # new"), "quote it: version = \"1.50.0\""),
        (with_version("version = “1.50.0”"), "typographic quotes"),
        (with_version("version\u{a0}= \"1.50.0\""), "U+00A0"),
        (with_version("version = \"^1.50\""), "not an exact version"),
        (with_version(""), "the key `version` is missing"),
        (with_key("licence = \"MIT\""), "did you mean `license`?"),
        (with_key("bin = { \"../demo\" = \"demo\" }"), "not a command name"),
        (with_key("bin = { demo = \"../demo\" }"), "does not stay inside"),
        (with_key("bin = {}"), "names no command"),
        (with_key("probes = [{ args = [], bin = \"other\" }]"), "not a command of `demo`"),
        (with_key("probes = [{ args = [], timeout = -1 }]"), "above 0"),
        (format!("format = 3\nfuture = true\n{clean}"), "upgrade hatpin"),
        (format!("env_prefix = \"\"\n{clean}"), "`env_prefix` must"),
        (clean.replace("tools.demo", "tools.Demo"), "not a tool name"),
        (clean.replace("\"any\"", "\"linux-riscv\""), "not a target"),
        (clean.replace("{version}", "{arch}"), "only placeholder"),
        (clean.replace("http://", "ftp://"), "starts with https://"),
        (clean.replace("sha256 = \"", "sha256 = \"0"), "this has 65"),
        (clean.replace("sha256 = ", "# "), "the key `sha256` is missing"),
        (format!("{clean}npm = \"demo\""), "either `url` or `npm`"),
        (format!("{clean}root = \"/usr\""), "does not stay inside"),
        (format!("{clean}format = \"tgz\""), "`tar.gz`"),
        (
            clean.clone() + &with_key("bin = { demo = \"x\" }").replace("tools.demo", "tools.other"),
            "both have the command `demo`",
        ),
    ] {
        project.write_manifest(text);
        project.hatpin("install").fails(2, cause).says("pins.toml:");
    }
    assert!(project.server.paths().is_empty());
}

#[test]
fn what_is_not_text_or_has_no_end_is_refused() {
    let project = Project::with_demo();
    let utf16: Vec<_> = format!("\u{feff}{}", project.manifest()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    project.write_manifest(utf16);
    project.hatpin("install").fails(2, "save it as UTF-8");
    project.hatpin("install --manifest /dev/zero").fails(2, "limit of 4 MiB");
}

#[test]
fn half_written_tools_are_refused() {
    let project = Project::new();
    for (keys, cause) in [
        ("python = '>=3.11'", "both `python` and `requirements`"),
        ("package = 'demo'", "both `node` and `package`"),
        ("python = '3.11'\nrequirements = ['demo=={version}']", "not a range of Python versions"),
        ("python = '>=3.11'\nrequirements = ['demo']", "NAME=={version}"),
        ("python = '>=3.11'\nrequirements = ['demo=={version}', 'x @ http://127.0.0.1:1/x']", "no URL or path"),
        ("node = '>=20,<25'\npackage = 'demo'", "not a range of Node versions"),
        ("node = '>=20'\npackage = 'demo'\npython = '>=3.11'", "keep the keys of one kind"),
    ] {
        project.write_manifest(tool("demo", "1.0", keys));
        project.hatpin("install").fails(2, cause);
    }
}

#[test]
fn what_the_parser_of_requirements_cannot_take_is_refused_at_its_line() {
    let project = Project::new();
    let deep = format!("{}os_name == 'a'{}", "(".repeat(50_000), ")".repeat(50_000));
    for requirement in [
        "foo_>=1",
        "a[b-]",
        "a[b, c.]>1",
        "foo- ; os_name == 'a'",
        "a; 'x' ~= os_name",
        "a; python_version > '3.18446744073709551615'",
        &format!("a ; {deep}"),
    ] {
        project.write_manifest(tool(
            "demo",
            "1",
            &format!("python = '>=3.9'\nrequirements = ['demo=={{version}}', \"{requirement}\"]"),
        ));
        project.hatpin("list").fails(2, "pins.toml:4");
    }
    Project::new().hatpin("add pypi:demo --with").arg("foo_>=1").fails(2, "a name ends with");
    project.pin_wheels(">=3.9", &[Wheel::demo("1.0")]);
    project.write(
        "work/locks/demo.toml",
        project.lock().replace("[pypi.wheels]", &format!("marker = \"{deep}\"\n[pypi.wheels]")),
    );
    project.hatpin("install").fails(2, "parentheses").says("demo.toml:");
}

proptest! {
    #![proptest_config(seeded_config(150))]

    #[test]
    fn a_damaged_manifest_is_read_or_pointed_at(place: Index, length in 0..12_usize, insert in "[\\[\\]{}\"'=#.\\n\\r é\u{feff}0-9a-z\\\\]{0,4}") {
        let project = Project::with_demo();
        let mut text: Vec<_> = format!("# épingles\r\n{}", project.manifest()).chars().collect();
        let start = place.index(text.len());
        text.splice(start..text.len().min(start + length), insert.chars());
        project.write_manifest(String::from_iter(text));
        let run = project.hatpin("list").run();
        if run.code != 0 {
            run.exits(2).says("--> ").says("pins.toml:");
        }
    }
}
