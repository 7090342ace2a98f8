//! Checks one Sigstore bundle against the trust roots, and reads who signed it. Needs no network.

use base64::prelude::*;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use sigstore_verify::{
    VerificationPolicy, Verifier,
    crypto::CertificateInfo,
    trust_root::{SigstoreInstance, TrustedRoot},
    types::{ArtifactDigest, Bundle, HashAlgorithm, Statement},
};

use crate::{
    http::settings_file,
    model::{Code, Env, Reporter, Result, Signer, comma_list, shortened},
};

/// Names a file of trust roots, which replace the built-in ones.
pub const ROOTS_VARIABLE: &str = "HATPIN_TRUSTED_ROOT";

/// The type of statement that says how a file was built.
pub const SLSA: &str = "https://slsa.dev/provenance/v1";

const ISSUER: &str = "https://token.actions.githubusercontent.com";

pub enum Attestation {
    /// The signer built a file of this name. The digest is a SHA-512 for a package, and else a SHA-256.
    Valid { signer: Signer, digest: Vec<u8> },
    /// It does not say who built this file, for this reason.
    Irrelevant(String),
    /// It fails verification, for this reason.
    Invalid(String),
}

/// What a statement must be about.
pub(super) enum Subject {
    File(String),
    /// An npm package's URL, not encoded.
    Package(String),
}

pub(super) struct Roots(Vec<Root>);

struct Root {
    verifier: Verifier,
    policy: VerificationPolicy,
}

impl Roots {
    pub fn load(env: &Env, reporter: Reporter) -> Result<Self> {
        let unusable = |why: String| {
            Code::BadSettings
                .because(format!("{ROOTS_VARIABLE} cannot be used: {why}"))
                .hint("point it at what `gh attestation trusted-root` prints, or unset it")
        };
        let text = match env.var_os(ROOTS_VARIABLE).map(|path| env.cwd.join(path)) {
            Some(path) => settings_file::read(&path, reporter)?
                .ok_or_else(|| unusable(format!("there is no file {}", path.display())))?,
            None => [SigstoreInstance::PublicGood, SigstoreInstance::GitHub]
                .map(|instance| instance.embedded_trusted_root_json())
                .concat(),
        };

        let mut roots = Vec::new();
        for root in serde_json::Deserializer::from_str(&text).into_iter::<TrustedRoot>() {
            let root = root.map_err(|error| unusable(error.to_string()))?;
            let mut policy = VerificationPolicy::any_identity();
            // GitHub's root for private repositories has no logs, and goes by signed timestamps.
            if root.tlogs.is_empty() && root.ctlogs.is_empty() {
                policy = policy.skip_tlog_unsafe().skip_sct();
            }
            roots.push(Root { verifier: Verifier::new(&root).map_err(|error| unusable(error.to_string()))?, policy });
        }
        if roots.is_empty() {
            return Err(unusable("it holds no root".to_owned()));
        }
        Ok(Self(roots))
    }

    pub fn verify(&self, bundle: &Value, subject: &Subject) -> Attestation {
        let Some(statement) = statement_in(bundle) else {
            return Attestation::Invalid("it holds no readable statement".to_owned());
        };
        if !is_about_a_build(&statement.predicate_type) {
            return Attestation::Irrelevant(format!("it is of the type {}", shortened(&statement.predicate_type)));
        }
        let Some(digest) = subject.digest_in(&statement) else {
            let names = comma_list(statement.subject.iter().map(|subject| &subject.name));
            return Attestation::Irrelevant(format!("it is about {}, which is another name", shortened(&names)));
        };
        match self.certificate(bundle, &digest).map(|certificate| signer_of(&certificate)) {
            Ok(Some(signer)) => Attestation::Valid { signer, digest: digest.as_bytes().to_vec() },
            Ok(None) => Attestation::Irrelevant("its certificate names no workflow of GitHub Actions".to_owned()),
            Err(why) => Attestation::Invalid(shortened(&why)),
        }
    }

    /// The first root that vouches for it will do. If none does, the first one's reason is given.
    fn certificate(&self, bundle: &Value, digest: &ArtifactDigest) -> Result<CertificateInfo, String> {
        let bundle = Bundle::from_json(&bundle.to_string()).map_err(|error| error.to_string())?;
        let mut first_error = None;
        for Root { verifier, policy } in &self.0 {
            match verifier.verify(digest.clone(), &bundle, policy) {
                Ok(verified) => {
                    return verified.certificate().cloned().ok_or_else(|| "it has no certificate".to_owned());
                }
                Err(error) => first_error = first_error.or(Some(error.to_string())),
            }
        }
        Err(first_error.unwrap_or_default())
    }
}

impl Subject {
    fn digest_in(&self, statement: &Statement) -> Option<ArtifactDigest> {
        statement.subject.iter().find_map(|subject| match self {
            Self::File(name) if subject.name.rsplit('/').next() == Some(name) => Some(subject.digest.sha256?.into()),
            Self::Package(url) if percent_decode_str(&subject.name).decode_utf8_lossy() == *url => {
                ArtifactDigest::new(HashAlgorithm::Sha2512, subject.digest.sha512.as_ref()?.as_bytes().to_vec()).ok()
            }
            _ => None,
        })
    }
}

fn statement_in(bundle: &Value) -> Option<Statement> {
    serde_json::from_slice(&BASE64_STANDARD.decode(bundle["dsseEnvelope"]["payload"].as_str()?).ok()?).ok()
}

/// Any signed statement verifies, even an SBOM, so its type must be checked. The last one here is that of PEP 740.
fn is_about_a_build(kind: &str) -> bool {
    [SLSA, "https://slsa.dev/provenance/v0.2"].contains(&kind) || kind.ends_with("/attestations/publish/v1")
}

/// The workflow that was started. The certificate's own identity may be a workflow that this one called.
fn signer_of(certificate: &CertificateInfo) -> Option<Signer> {
    // An enterprise may have its name after the issuer.
    let after_issuer = certificate.issuer.as_ref()?.strip_prefix(ISSUER)?;
    if !after_issuer.is_empty() && !after_issuer.starts_with('/') {
        return None;
    }
    let claims = &certificate.ci_claims;
    let repository_url = claims.source_repository_uri.as_ref()?;
    let config_url = claims.build_config_uri.as_ref()?;
    let (file, _git_ref) = config_url.rsplit_once("@refs/").or_else(|| config_url.rsplit_once('@'))?;
    Some(Signer {
        repository: repository_url.strip_prefix("https://github.com/")?.to_owned(),
        id: claims.source_repository_identifier.as_ref()?.parse().ok()?,
        workflow: file.strip_prefix(&format!("{repository_url}/.github/workflows/")).unwrap_or(file).to_owned(),
    })
}
