//! A tool whose releases can be signed, on each of the three publishers that serve attestations.

use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use self::Publisher::*;
use super::{
    Call, Project, Run, Wheel, assert_refused, demo_release, manifest_json, npm_tarball, npm_version, release, script,
    serve_npm_versions, serve_releases, serve_wheels, sha256,
    sigstore::{RELEASE_WORKFLOW, SLSA, Sigstore, Workflow},
    tool, zip,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Publisher {
    Github,
    Npm,
    Pypi,
}

pub const PUBLISHERS: [Publisher; 3] = [Github, Npm, Pypi];

pub const RECORDED_SIGNER: &str = r#"{ repository = "acme/demo", id = 42, workflow = "release.yml" }"#;

pub const NPM_PACKAGE: &str = "@acme/demo";

/// `demo` is pinned at 1.0.0, and 2.0.0 is out. Neither is signed yet.
pub struct SignedTool {
    pub project: Project,
    pub sigstore: Sigstore,
    publisher: Publisher,
}

impl SignedTool {
    pub fn new(publisher: Publisher) -> Self {
        let fixture = Self { project: Project::new(), sigstore: Sigstore::new(), publisher };
        let (project, versions) = (&fixture.project, ["1.0.0", "2.0.0"]);
        // As Windows saves it, and with a second root as `gh` prints them.
        let roots = format!("\u{feff}{}\r\n{:#}\r\n", Sigstore::new().trusted_root(), fixture.sigstore.trusted_root());
        project.write("roots.jsonl", roots);
        let (key, source) = match publisher {
            Github => {
                serve_releases(project, versions.map(|version| demo_release(project, version)).into());
                ("url", project.server.url("/acme/demo/releases/download/v{version}/demo.tar.gz"))
            }
            Npm => {
                let listed = versions.map(|it| npm_version(project, NPM_PACKAGE, it, &fixture.bytes(it), json!({})));
                serve_npm_versions(project, NPM_PACKAGE, "2.0.0", &listed);
                ("npm", format!("{NPM_PACKAGE}@{{version}}"))
            }
            Pypi => {
                serve_wheels(
                    &project.server,
                    &versions.map(|it| Wheel { file: wheel_name(it), bytes: fixture.bytes(it) }),
                );
                ("pypi", wheel_name("{version}"))
            }
        };
        let artifact = format!("target = 'any'\n{key} = '{source}'\nsha256 = '{}'\n", sha256(fixture.bytes("1.0.0")));
        project
            .write_manifest(format!("format = 2\n{}[[tools.demo.artifacts]]\n{artifact}", tool("demo", "1.0.0", "")));
        fixture
    }

    /// With 1.0.0 signed, and its signer recorded.
    pub fn recorded(publisher: Publisher) -> Self {
        let fixture = Self::new(publisher);
        fixture.sign("1.0.0", RELEASE_WORKFLOW);
        fixture.hatpin("update demo@1.0.0").ok().says("updated demo");
        assert!(fixture.project.manifest().contains(&format!("signer.{} = {RECORDED_SIGNER}", fixture.name())));
        fixture
    }

    pub fn name(&self) -> &'static str {
        ["github", "npm", "pypi"][self.publisher as usize]
    }

    pub fn bytes(&self, version: &str) -> Vec<u8> {
        match self.publisher {
            Github => release("demo", version),
            Npm => npm_tarball(version),
            Pypi => zip(&[("demo", 0o755, &script("demo", version))]),
        }
    }

    pub fn subject(&self, version: &str) -> Value {
        let bytes = self.bytes(version);
        match self.publisher {
            Github => json!({ "name": "demo.tar.gz", "digest": { "sha256": sha256(bytes) } }),
            Npm => npm_subject(&format!("%40acme/demo@{version}"), &bytes),
            Pypi => json!({ "name": wheel_name(version), "digest": { "sha256": sha256(bytes) } }),
        }
    }

    pub fn path(&self, version: &str) -> String {
        match self.publisher {
            Github => format!("/repos/acme/demo/attestations/sha256:{}", sha256(self.bytes(version))),
            Npm => format!("/-/npm/v1/attestations/@acme%2fdemo@{version}"),
            Pypi => format!("/integrity/demo/{version}/{}/provenance", wheel_name(version)),
        }
    }

    pub fn serve(&self, version: &str, bundles: &[Value]) {
        let answer = if self.publisher == Pypi { index_provenance(bundles) } else { attestation_list(bundles) };
        self.project.server.put(&self.path(version), answer);
    }

    pub fn bundle(&self, version: &str, by: Workflow) -> Value {
        self.sigstore.bundle(by, SLSA, self.subject(version))
    }

    pub fn sign(&self, version: &str, by: Workflow) {
        self.serve(version, &[self.bundle(version, by)]);
    }

    pub fn hatpin(&self, line: &str) -> Call {
        let call = self.project.with_index(line).env("GITHUB_API_URL", self.project.server.url(""));
        call.env("HATPIN_TRUSTED_ROOT", "../roots.jsonl").verbose()
    }

    #[track_caller]
    pub fn refuses(&self, code: i32, text: &str) -> Run {
        assert_refused(&self.project, self.hatpin("update demo@2.0.0"), code, text).never_says("probing")
    }

    pub fn signer(&self) -> Value {
        manifest_json(&self.project)["tools"]["demo"]["signer"][self.name()].clone()
    }
}

pub fn wheel_name(version: &str) -> String {
    format!("demo-{version}-py3-none-any.whl")
}

pub fn npm_subject(name: &str, bytes: &[u8]) -> Value {
    json!({ "name": format!("pkg:npm/{name}"), "digest": { "sha512": const_hex::encode(Sha512::digest(bytes)) } })
}

pub fn attestation_list(bundles: &[Value]) -> String {
    json!({ "attestations": Vec::from_iter(bundles.iter().map(|bundle| json!({ "bundle": bundle }))) }).to_string()
}

pub fn index_provenance(bundles: &[Value]) -> String {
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
