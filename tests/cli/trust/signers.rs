//! Provenance from all three publishers, with bundles that the tests sign.

use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use super::mint::*;
use crate::{
    pins::upstreams::*,
    runtimes::packages::{Tarball, Wheel, serve_tarballs, serve_wheels},
    support::*,
};

#[derive(Clone, Copy, PartialEq)]
enum Publisher {
    Github,
    Npm,
    Pypi,
}
use Publisher::*;

const ALL: [Publisher; 3] = [Github, Npm, Pypi];
const RECORD: &str = r#"{ repository = "acme/demo", id = 42, workflow = "release.yml" }"#;
const PACKAGE: &str = "@acme/demo";

/// `demo` is pinned at 1.0.0, and 2.0.0 is out. Neither is signed yet.
struct World {
    project: Project,
    sigstore: Sigstore,
    publisher: Publisher,
}

impl World {
    fn new(publisher: Publisher) -> Self {
        let world = Self { project: Project::new(), sigstore: Sigstore::new(), publisher };
        let (project, versions) = (&world.project, ["1.0.0", "2.0.0"]);
        // As Windows saves it, and with a second root as `gh` prints them.
        let roots = format!("\u{feff}{}\r\n{:#}\r\n", Sigstore::new().trusted_root(), world.sigstore.trusted_root());
        project.write("roots.jsonl", roots);
        let (key, source) = match publisher {
            Github => {
                list_releases(project, versions.map(|version| demo_release(project, version)).into());
                ("url", project.server.url("/acme/demo/releases/download/v{version}/demo.tar.gz"))
            }
            Npm => {
                let listed = versions.map(|it| npm_version(project, PACKAGE, it, &world.bytes(it), json!({})));
                list_versions(project, PACKAGE, "2.0.0", &listed);
                ("npm", format!("{PACKAGE}@{{version}}"))
            }
            Pypi => {
                serve_wheels(&project.server, &versions.map(|it| Wheel { file: wheel(it), bytes: world.bytes(it) }));
                ("pypi", wheel("{version}"))
            }
        };
        let artifact = format!("target = 'any'\n{key} = '{source}'\nsha256 = '{}'\n", sha256(world.bytes("1.0.0")));
        project
            .write_manifest(format!("format = 2\n{}[[tools.demo.artifacts]]\n{artifact}", tool("demo", "1.0.0", "")));
        world
    }

    /// With 1.0.0 signed, and its signer recorded.
    fn recorded(publisher: Publisher) -> Self {
        let world = Self::new(publisher);
        world.sign("1.0.0", RELEASE);
        world.hatpin("update demo@1.0.0").ok().says("updated demo");
        assert!(world.project.manifest().contains(&format!("signer.{} = {RECORD}", world.name())));
        world
    }

    fn name(&self) -> &'static str {
        ["github", "npm", "pypi"][self.publisher as usize]
    }

    fn bytes(&self, version: &str) -> Vec<u8> {
        match self.publisher {
            Github => release("demo", version),
            Npm => npm_tarball(version),
            Pypi => zip(&[("demo", 0o755, &script("demo", version))]),
        }
    }

    fn subject(&self, version: &str) -> Value {
        let bytes = self.bytes(version);
        match self.publisher {
            Github => json!({ "name": "demo.tar.gz", "digest": { "sha256": sha256(bytes) } }),
            Npm => package(&format!("%40acme/demo@{version}"), &bytes),
            Pypi => json!({ "name": wheel(version), "digest": { "sha256": sha256(bytes) } }),
        }
    }

    fn path(&self, version: &str) -> String {
        match self.publisher {
            Github => format!("/repos/acme/demo/attestations/sha256:{}", sha256(self.bytes(version))),
            Npm => format!("/-/npm/v1/attestations/@acme%2fdemo@{version}"),
            Pypi => format!("/integrity/demo/{version}/{}/provenance", wheel(version)),
        }
    }

    fn serve(&self, version: &str, bundles: &[Value]) {
        let answer = if self.publisher == Pypi { of_index(bundles) } else { listed(bundles) };
        self.project.server.put(&self.path(version), answer);
    }

    fn bundle(&self, version: &str, by: Workflow) -> Value {
        self.sigstore.bundle(by, SLSA, self.subject(version))
    }

    fn sign(&self, version: &str, by: Workflow) {
        self.serve(version, &[self.bundle(version, by)]);
    }

    fn hatpin(&self, line: &str) -> Call {
        let call = self.project.with_index(line).env("GITHUB_API_URL", self.project.server.url(""));
        call.env("HATPIN_TRUSTED_ROOT", "../roots.jsonl")
    }

    #[track_caller]
    fn refuses(&self, code: i32, text: &str) -> Run {
        refused(&self.project, self.hatpin("update demo@2.0.0"), code, text).never_says("probing")
    }

    fn signer(&self) -> Value {
        pins(&self.project)["tools"]["demo"]["signer"][self.name()].clone()
    }
}

fn wheel(version: &str) -> String {
    format!("demo-{version}-py3-none-any.whl")
}

fn package(name: &str, bytes: &[u8]) -> Value {
    json!({ "name": format!("pkg:npm/{name}"), "digest": { "sha512": hex::encode(Sha512::digest(bytes)) } })
}

pub fn listed(bundles: &[Value]) -> String {
    json!({ "attestations": Vec::from_iter(bundles.iter().map(|bundle| json!({ "bundle": bundle }))) }).to_string()
}

fn of_index(bundles: &[Value]) -> String {
    let attestation = |bundle: &Value| {
        let (envelope, material) = (&bundle["dsseEnvelope"], &bundle["verificationMaterial"]);
        json!({
            "version": 1,
            "envelope": { "statement": envelope["payload"], "signature": envelope["signatures"][0]["sig"] },
            "verification_material": {
                "certificate": material["certificate"]["rawBytes"],
                "transparency_entries": material["tlogEntries"],
            },
        })
    };
    let attestations = Vec::from_iter(bundles.iter().map(attestation));
    json!({ "version": 1, "attestation_bundles": [{ "attestations": attestations }] }).to_string()
}

#[test]
fn the_same_signer_passes_under_a_new_name_and_among_others() {
    for world in ALL.map(World::recorded) {
        let renamed = Workflow { repository: "acme/renamed", ..RELEASE };
        let (other, forged) = (Workflow { file: "test.yml", ..RELEASE }, Sigstore::new());
        let forged = forged.bundle(RELEASE, SLSA, world.subject("2.0.0"));
        world.serve("2.0.0", &[forged, world.bundle("2.0.0", other), world.bundle("2.0.0", renamed)]);
        let report = world.hatpin("update demo@2.0.0 --json").ok().says("probing").json();
        assert_eq!(report["tools"][0]["signers"][0]["status"], "same");
        assert_eq!(world.signer(), json!({ "repository": "acme/renamed", "id": 42, "workflow": "release.yml" }));

        let properties = world.hatpin("sbom").ok().json()["components"][0]["properties"].clone();
        let name = format!("hatpin:signer:{}", world.name());
        assert_eq!(properties[2], json!({ "name": name, "value": "release.yml of acme/renamed (id 42)" }));

        let asked = world.project.server.paths().len();
        world.project.hatpin("install --offline").ok();
        assert_eq!(
            (world.project.version_of("demo"), world.project.server.paths().len()),
            ("demo 2.0.0".into(), asked)
        );
    }
}

#[test]
fn another_signer_is_refused_until_it_is_accepted() {
    for world in ALL.map(World::recorded) {
        world.sign("2.0.0", Workflow { id: 43, ..RELEASE });
        world.refuses(4, "is signed by release.yml of acme/demo (id 43), not by release.yml of acme/demo (id 42)");
        world.sign("2.0.0", Workflow { file: "release.yml@x.yml", ..RELEASE });
        world.refuses(4, "is signed by release.yml@x.yml of").says("hatpin update --accept-signer demo");
        world.hatpin("update --accept-signer demo@2.0.0").ok().says("ACCEPTED");
        assert_eq!(world.signer()["workflow"], "release.yml@x.yml");
    }
}

#[test]
fn a_release_that_has_lost_its_signature_is_refused_until_that_is_accepted() {
    for world in ALL.map(World::recorded) {
        world.refuses(4, "but it has no attestation").never_says("mirror");
        world.serve("2.0.0", &[world.sigstore.bundle(RELEASE, "https://spdx.dev/Document", world.subject("2.0.0"))]);
        world.refuses(4, "it is of the type https://spdx.dev/Document");
        let mut subject = world.subject("2.0.0");
        subject["name"] = json!("pkg:npm/other@2.0.0");
        world.serve("2.0.0", &[world.sigstore.bundle(RELEASE, SLSA, subject)]);
        world.refuses(4, "it is about pkg:npm/other@2.0.0");
        world.sign("2.0.0", Workflow { issuer: "https://token.actions.githubusercontent.com.invalid", ..RELEASE });
        world.refuses(4, "names no workflow of GitHub Actions");

        world.project.server.handle(&world.path("1.0.0"), |_| Reply::status(404));
        world.refuses(4, "a mirror may have stripped them");
        world.hatpin("update --accept-signer demo@2.0.0").ok();
        assert_eq!((pinned(&world.project), world.signer()), ("2.0.0".into(), Value::Null));
    }
}

#[test]
fn a_bad_signature_is_refused_whether_or_not_a_signer_is_known() {
    for world in ALL.into_iter().flat_map(|publisher| [World::recorded(publisher), World::new(publisher)]) {
        let mut other_bytes = world.subject("2.0.0");
        other_bytes["digest"] = world.subject("1.0.0")["digest"].clone();
        let [mut swapped, mut unlogged] = [(); 2].map(|()| world.bundle("2.0.0", RELEASE));
        swapped["dsseEnvelope"]["signatures"] = unlogged["dsseEnvelope"]["signatures"].clone();
        unlogged["verificationMaterial"]["tlogEntries"] = json!([]);
        let stranger = Sigstore::new().bundle(RELEASE, SLSA, world.subject("2.0.0"));
        for bundle in [world.sigstore.bundle(RELEASE, SLSA, other_bytes), swapped, unlogged, stranger, json!({})] {
            world.serve("2.0.0", &[bundle]);
            world.refuses(4, "has a bad signature");
        }
    }
}

#[test]
fn a_pin_with_no_signer_learns_it_from_its_version() {
    for world in ALL.map(World::new) {
        world.sign("1.0.0", RELEASE);
        world.refuses(4, "should be signed by release.yml of acme/demo");
        world.sign("2.0.0", RELEASE);
        world.hatpin("update demo@2.0.0").ok().says("signed by release.yml of acme/demo (id 42), as before");
        assert_eq!(world.signer()["id"], 42);
    }
}

#[test]
fn no_answer_is_never_taken_for_no_signature() {
    for publisher in ALL {
        for reply in [Reply::status(403), Reply::body("<html>")] {
            for (world, code) in [(World::recorded(publisher), 5), (World::new(publisher), 0)] {
                let reply = reply.clone();
                world.project.server.handle(&world.path("2.0.0"), move |_| reply.clone());
                let run = world.hatpin("update --accept-signer demo@2.0.0").run().exits(code);
                run.says("could not ask who built").never_says("no attestation");
            }
        }
        let outage = |_: &Request| Reply::With(503, vec![("retry-after", "0".to_owned())], Vec::new());
        for version in ["1.0.0", "2.0.0"] {
            let world = World::new(publisher);
            world.project.server.handle(&world.path(version), outage);
            world.refuses(5, "could not ask who built");
        }
    }
}

#[test]
fn a_remote_check_verifies_the_recorded_signer() {
    for world in ALL.map(World::recorded) {
        world.hatpin("check --remote").ok().says("signed by release.yml");
        world.sign("1.0.0", Workflow { id: 43, ..RELEASE });
        let report = world.hatpin("check --remote --json").fails(4, "(id 43)").json();
        assert_eq!(report["tools"][0]["error"]["code"], "wrong-signer");
        world.project.server.handle(&world.path("1.0.0"), |_| Reply::status(403));
        world.hatpin("check --remote").fails(5, "could not ask");
        world.hatpin("check").ok();
    }
}

#[test]
fn add_records_the_signer_of_a_bundle_that_github_keeps_elsewhere() {
    let (world, store) = (World::new(Github), Server::start());
    let packed = snap::raw::Encoder::new().compress_vec(world.bundle("2.0.0", RELEASE).to_string().as_bytes());
    let answer = json!({ "attestations": [{ "bundle": null, "bundle_url": store.url("/bundle") }] });
    world.project.server.put(&world.path("2.0.0"), answer.to_string());
    world.project.write_manifest("format = 2\n");
    let url = world.project.server.url("/acme/demo/releases/download/v{version}/demo.tar.gz");
    let add = || world.hatpin(&format!("add demo@2.0.0 --url any={url}")).env("GITHUB_TOKEN", "secret");

    add().fails(5, "could not ask");
    store.put("/bundle", [0xff, 0xff, 0xff, 0x7f]);
    add().fails(5, "past the limit");
    store.put("/bundle", packed.unwrap());
    add().without("HATPIN_TRUSTED_ROOT").fails(4, "has a bad signature").never_says("probing");
    add().env("HATPIN_TRUSTED_ROOT", "pins.toml").fails(2, "HATPIN_TRUSTED_ROOT cannot be used");
    add().ok().says("for the first time");
    assert_eq!(world.signer()["workflow"], "release.yml");
    assert!(store.requests().iter().all(|request| request.header("authorization").is_none()));
}

#[test]
fn every_build_must_be_signed_before_this_machines_is_run() {
    let world = World::recorded(Github);
    let files = [("demo.tar.gz", &release("demo", "2.0.0")[..]), ("other.tar.gz", &release("demo", "other"))];
    list_releases(&world.project, vec![github_release(&world.project, "v2.0.0", &files)]);
    world.sign("2.0.0", RELEASE);
    let url = world.project.server.url("/acme/demo/releases/download/v{version}/other.tar.gz");
    world.project.write_manifest(world.project.manifest() + &artifact("demo", "macos-aarch64", &url, b"", ""));
    world.refuses(4, "other.tar.gz should be signed");
}

#[test]
fn a_move_to_a_plain_server_does_not_shed_the_signer() {
    let world = World::recorded(Github);
    world.project.server.put("/plain/v2.0.0/demo.tar.gz", world.bytes("2.0.0"));
    world.project.write_manifest(world.project.manifest().replace("acme/demo/releases/download", "plain"));
    world.refuses(4, "should be signed by");
}

#[test]
fn the_signer_and_the_tree_are_written_however_the_tool_is() {
    let world = World::new(Npm);
    world.sign("1.0.0", RELEASE);
    world.sign("2.0.0", Workflow { id: 43, ..RELEASE });
    let keys = format!("target = 'any', npm = '{PACKAGE}@{{version}}', sha256 = '{}'", sha256(world.bytes("1.0.0")));
    let forms = [
        format!("[tools]\ndemo = {{ version = '1.0.0', artifacts = [{{ {keys} }}] }}\n"),
        format!("[tools]\n  demo.version = '1.0.0' # why\n  demo.artifacts = [{{ {keys} }}]\n"),
        format!("[tools.demo]\r\nversion = '1.0.0'\r\n[[tools.demo.artifacts]]\r\n{}", keys.replace(", ", "\r\n")),
        format!(
            "[tools.demo]\nversion = '1.0.0'\nartifacts = [{{ {keys} }}]\n[tools.demo.signer.npm]\nrepository = 'a/b'\nid = 42\nworkflow = 'release.yml'\n"
        ),
    ];
    for form in forms {
        world.project.write_manifest(format!("format = 2\r\n{form}"));
        for (version, id) in [("1.0.0", 42), ("2.0.0", 43)] {
            world.hatpin(&format!("update --accept-signer demo@{version}")).ok();
            assert_eq!(world.signer(), json!({ "repository": "acme/demo", "id": id, "workflow": "release.yml" }));
            assert!(column(&world.project, "demo", "tree")[0].starts_with("blake3:"));
            world.hatpin("install").ok();
        }
        world.hatpin("update demo@2.0.0").ok().says("current demo");
    }
}

#[test]
fn format_1_asks_for_no_signer_and_says_what_it_left_out() {
    let world = World::new(Npm);
    world.sign("1.0.0", RELEASE);
    world.project.write_manifest(world.project.manifest().replace("format = 2\n", ""));
    world.hatpin("update demo@2.0.0").ok().says("left out `signer`, `tree`");
    assert!(!world.project.server.paths().concat().contains("attestations"));

    let signer = format!("signer.npm = {RECORD}\n[[");
    world.project.write_manifest(world.project.manifest().replace("[[", &signer));
    world.hatpin("check").fails(2, "`signer` is a key of format 2");
}

#[test]
#[ignore = "needs Python, uv, Node and npm"]
fn a_locked_tools_own_package_must_keep_its_signer() {
    for publisher in [Npm, Pypi] {
        let world = World::new(publisher);
        let (project, versions) = (&world.project, ["1.0.0", "2.0.0"]);
        let [old, new] = if publisher == Npm {
            let tarballs = versions.map(|version| Tarball::demo(version, json!({})));
            serve_tarballs(&project.server, &tarballs);
            tarballs.map(|it| {
                let name = format!("demo@{}", it.version());
                let bundle = world.sigstore.bundle(RELEASE, SLSA, package(&name, &it.bytes));
                (format!("/-/npm/v1/attestations/{name}"), listed(&[bundle]))
            })
        } else {
            serve_wheels(
                &project.server,
                &[Wheel::demo("1.0.0"), Wheel::demo("2.0.0"), Wheel::pure("helper", "1", "")],
            );
            versions.map(|version| {
                let subject =
                    json!({ "name": wheel(version), "digest": { "sha256": sha256(Wheel::demo(version).bytes) } });
                (world.path(version), of_index(&[world.sigstore.bundle(RELEASE, SLSA, subject)]))
            })
        };
        let hatpin = |line: &str| project.with_uv(line).env("HATPIN_TRUSTED_ROOT", "../roots.jsonl");
        project.write_manifest("format = 2\n");
        project.server.put(&old.0, old.1);
        hatpin(&format!("add {}:demo@1.0.0", world.name())).ok().says("the probes ran");
        assert_eq!(world.signer()["id"], 42);

        let lock = project.lock();
        refused(project, hatpin("update demo@2.0.0"), 4, "should be signed").never_says("probing");
        assert_eq!(project.lock(), lock);
        project.server.put(&new.0, new.1);
        hatpin("update demo@2.0.0").ok().says("as before");
        hatpin("check --remote").ok().says("signed by");
    }
}
