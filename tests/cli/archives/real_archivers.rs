//! Archives as real programs write them.

use std::fs;

use crate::support::*;

const TREE: &str = r#"
mkdir -p tree/bin tree/empty && cd tree
printf '#!/bin/sh\necho demo 1.0.0\n' > bin/demo && chmod 755 bin/demo
long=$(printf 'long-directory-name/%.0s' 1 2 3 4 5 6 7 8) && mkdir -p "$long" && echo deep > "${long}file"
echo accents > 'café au lait.txt' && touch nothing
ln -s "${long}file" shortcut && ln bin/demo bin/twin
seq 400000 > numbers
for i in $(seq 30); do echo "island $i" | dd of=sparse bs=64k seek="$i" conv=notrunc status=none; done
truncate -s 3M sparse
"#;

/// Each runs inside the tree and writes `../out`.
const RECIPES: &[&str] = &[
    "tar -czf ../out .",
    "tar --format=posix -cJf ../out .",
    "tar --format=oldgnu --sparse -cjf ../out .",
    "tar --format=gnu --sparse -cf ../out .",
    "tar --posix --sparse --sparse-version=0.0 -cf ../out .",
    "tar --posix --sparse --sparse-version=0.1 -cf ../out .",
    "tar --posix --sparse --sparse-version=1.0 --zstd -cf ../out .",
    "tar -cf ../out . && tar -rf ../out numbers",
    "bsdtar -czf ../out .",
    "bsdtar -czf - * | cat > ../out",
    "bsdtar -cjf - * | cat > ../out",
    "bsdtar --format=pax -cJf - . | cat > ../out",
    "bsdtar --format=zip -cf - . | cat > ../out",
    "tar -c . | pigz --independent -b 128 > ../out",
    "tar -c . | pbzip2 -b1 > ../out",
    "tar -c . | lbzip2 -1 > ../out",
    "tar -c . | pixz > ../out",
    "tar -c . | xz -T2 --block-size=200k > ../out",
    "tar -c . | pzstd -q > ../out",
    "zip -qry - . > ../out",
    "zip -qryD -fz ../out.zip . && mv ../out.zip ../out",
    "zip -qry -Z bzip2 ../out.zip . && mv ../out.zip ../out",
    "git archive --format=tar.gz HEAD > ../out",
    "git archive --format=zip HEAD > ../out",
];

#[test]
#[ignore = "needs bsdtar, git, zip, 7z and the parallel compressors"]
fn every_archiver_gives_the_same_tree() {
    let project = Project::new();
    let shell = |line: &str| project.call("sh").args(["-ec", line]).env("LANG", "C.UTF-8").ok();
    shell(TREE);
    shell(
        "export GIT_DIR=$PWD/git; cd tree; git init -q; git --work-tree=. add .; git --work-tree=. -c user.name=t -c user.email=t@example.com commit -qm t",
    );

    for recipe in RECIPES {
        shell(&format!("export GIT_DIR=$PWD/git; rm -f out; cd tree; {recipe}"));
        project.pin("1.0.0", &fs::read(project.path("work/out")).unwrap(), "");
        let run = project.hatpin("install").run();
        assert_eq!(run.code, 0, "{recipe}: {}", run.all());
        // Git keeps no empty directories.
        let diff = project
            .call("diff")
            .args(["-r", "--no-dereference", "-x", "empty", "tree"])
            .arg(project.installed("demo", ""))
            .run();
        assert_eq!(diff.code, 0, "{recipe}: {}", diff.all());
    }
}

#[test]
#[ignore = "needs zip and 7z"]
fn zips_in_the_forms_that_windows_writes() {
    // Deflate64 is Explorer's choice for large files, and -k writes DOS attributes without Unix modes.
    for recipe in ["7z a -tzip -mm=Deflate64 ../out.zip bin numbers", "zip -qk ../out.zip bin/demo numbers"] {
        let project = Project::new();
        project.call("sh").args(["-ec", &format!("{TREE}\n{recipe}")]).ok();
        let (command, numbers) = if recipe.contains("-qk") { ("BIN/DEMO", "NUMBERS") } else { ("bin/demo", "numbers") };
        project.pin(
            "1.0.0",
            &fs::read(project.path("work/out.zip")).unwrap(),
            &format!("bin = {{ demo = \"{command}\" }}"),
        );
        project.hatpin("install").ok();
        assert_eq!(project.version_of("demo"), "demo 1.0.0");
        assert!(
            fs::read(project.installed("demo", numbers)).unwrap()
                == fs::read(project.path("work/tree/numbers")).unwrap()
        );
    }
}
