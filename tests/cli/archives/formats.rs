//! Every archive format, and finding the commands in an archive.

use std::{fs, io::Write, os::unix::fs::MetadataExt};

use crate::support::*;

fn compress(kind: &str, bytes: &[u8]) -> Vec<u8> {
    match kind {
        "gz" => gzip(bytes),
        "bz2" => {
            let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        }
        "xz" => liblzma::encode_all(bytes, 1).unwrap(),
        _ => zstd::encode_all(bytes, 1).unwrap(),
    }
}

const COMPRESSIONS: [&str; 4] = ["gz", "bz2", "xz", "zst"];

fn install(bytes: &[u8], tool_keys: &str, artifact_keys: &str) -> (Project, Run) {
    let project = Project::new();
    project.write_manifest(project.publish("demo", "1.0.0", bytes, tool_keys, artifact_keys));
    // No outside program may be needed.
    let run = project.hatpin("install").env("PATH", "").run();
    (project, run)
}

#[test]
fn every_format_by_name_and_by_content() {
    let program = script("demo", "1.0.0");
    let files = [("dir/demo", 0o644, &program[..])];
    let mut cases =
        vec![("raw".to_owned(), program.clone()), ("tar".to_owned(), tar(&files)), ("zip".to_owned(), zip(&files))];
    for kind in COMPRESSIONS {
        cases.push((kind.to_owned(), compress(kind, &program)));
        cases.push((format!("tar.{kind}"), compress(kind, &tar(&files))));
    }
    for (format, bytes) in cases {
        for keys in [format!("format = \"{format}\""), String::new()] {
            let (project, run) = install(&bytes, "", &keys);
            run.exits(0);
            assert_eq!(project.version_of("demo"), "demo 1.0.0", "{format}");
        }
    }
}

#[test]
fn every_stream_of_a_concatenated_file_is_read() {
    let data = noise(1, 600_000);
    let archive = tar(&[("data", 0o644, &data), ("demo", 0o755, &script("demo", "1.0.0"))]);
    for kind in COMPRESSIONS {
        let streams: Vec<_> = archive.chunks(250_000).flat_map(|part| compress(kind, part)).chain([0; 1024]).collect();
        let (project, run) = install(&streams, "", "");
        run.exits(0);
        assert!(fs::read(project.installed("demo", "data")).unwrap() == data, "{kind}");
    }
}

#[test]
fn a_damaged_archive_is_refused_even_with_the_right_digest() {
    let archive = tar(&[("demo", 0o755, &script("demo", "1.0.0")), ("data", 0o644, &noise(1, 9000))]);
    let mut cases = vec![archive[..3000].to_vec(), zip(&[("demo", 0o755, b"x")])[..40].to_vec()];
    for kind in COMPRESSIONS {
        let whole = compress(kind, &archive);
        cases.push(whole[..whole.len() - 3].to_vec());
    }
    let mut wrong_crc = gzip(&archive);
    *wrong_crc.iter_mut().nth_back(6).unwrap() ^= 1;
    for bytes in cases.into_iter().chain([wrong_crc]) {
        install(&bytes, "", "").1.exits(4).says("the archive cannot be read");
    }
    install(&gzip(&archive), "", "format = \"zip\"").1.exits(4).says("check `format`");
}

#[test]
fn root_keeps_a_whole_tree_for_several_commands() {
    let launcher = b"#!/bin/sh\nexec \"$(/usr/bin/dirname \"$(/usr/bin/readlink -f \"$0\")\")/../lib/companion\"\n";
    let archive = tar_gz(&[
        ("./pkg-1.0.0/bin/demo", 0o644, launcher),
        ("./pkg-1.0.0/bin/extra-1.0.0", 0o644, &script("extra", "1.0.0")),
        ("./pkg-1.0.0/lib/companion", 0o700, &script("companion", "1.0.0")),
        ("./pkg-1.0.0-docs/README", 0o644, b""),
    ]);
    let (project, run) = install(
        &archive,
        r#"bin = { demo = "./bin/demo", extra = "bin/extra-{version}" }"#,
        r#"root = "pkg-{version}/""#,
    );
    run.exits(0);
    assert_eq!(
        (project.version_of("demo"), project.version_of("extra")),
        ("companion 1.0.0".into(), "extra 1.0.0".into())
    );
    assert_eq!(project.names_in("bin/.hatpin/demo/current/tree"), ["bin", "lib"]);
}

#[test]
fn modes_are_755_or_644_and_setuid_is_dropped() {
    let files = [
        ("demo", 0o666, &script("demo", "1.0.0")[..]),
        ("setuid", 0o6751, b""),
        ("open", 0o666, b""),
        ("shut", 0o000, b""),
    ];
    for archive in [tar(&files), zip(&files)] {
        let (project, run) = install(&archive, "", "");
        run.exits(0);
        let modes = files.map(|(name, ..)| project.installed("demo", name).metadata().unwrap().mode() & 0o7777);
        assert_eq!(modes, [0o755, 0o755, 0o644, 0o644]);
    }
}

#[test]
fn the_default_command_is_the_one_regular_file_of_that_name() {
    let program = script("demo", "1.0.0");
    let (project, run) = install(&tar(&[("demo/demo-foo.1", 0o644, b""), ("demo/bin/demo", 0o755, &program)]), "", "");
    run.exits(0);
    assert_eq!(project.version_of("demo"), "demo 1.0.0");

    let twice = tar(&[("a/demo", 0o755, &program), ("b/demo", 0o755, &program)]);
    install(&twice, "", "").1.exits(2).says("several files in the archive are named `demo`: a/demo, b/demo");
    install(&tar(&[("bin/demo-cli", 0o755, &program)]), "", "").1.exits(2).says("candidates: bin/demo-cli");
    install(&twice, "bin = { demo = \"a\" }", "").1.exits(2).says("has no file `a`");
    install(&twice, "", "root = \"c\"").1.exits(2).says("its directories: a, b");
}

#[test]
fn a_single_file_takes_the_commands_name() {
    let (project, run) = install(&gzip(&script("other", "1.0.0")), "bin = { other = \"other-linux-x64\" }", "");
    run.exits(0);
    assert_eq!(project.version_of("other"), "other 1.0.0");
}
