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

use super::SLSA;
use crate::{
    http::settings_file,
    model::{Code, Env, Reporter, Result, Signer, comma_list, shortened},
};

/// Names a file of trust roots, which replace the built-in ones.
pub const ROOTS_VARIABLE: &str = "HATPIN_TRUSTED_ROOT";

const ISSUER: &str = "https://token.actions.githubusercontent.com";

pub enum Attestation {
    /// The signer built a file of this name. The digest is a SHA-512 for a package, and else a SHA-256.
    BuiltTree {
        by: Signer,
        digest: Vec<u8>,
    },
    /// It does not say who built this file, and why not.
    Irrelevant(String),
    Invalid(String),
}

/// What a statement must be about.
pub(super) enum Subject {
    File(String),
    /// An npm package's URL, not encoded.
    Package(String),
}

pub(super) struct Roots(Vec<(Verifier, VerificationPolicy)>);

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
                .map(|it| it.embedded_trusted_root_json())
                .concat(),
        };
        let prepare = |root: serde_json::Result<TrustedRoot>| {
            let root = root.map_err(|error| unusable(error.to_string()))?;
            let policy = VerificationPolicy::any_identity();
            // GitHub's root for private repositories has no logs, and goes by signed timestamps.
            let has_logs = !root.tlogs.is_empty() || !root.ctlogs.is_empty();
            let policy = if has_logs { policy } else { policy.skip_tlog_unsafe().skip_sct() };
            Ok((Verifier::new(&root).map_err(|error| unusable(error.to_string()))?, policy))
        };
        let roots: Vec<_> =
            serde_json::Deserializer::from_str(&text).into_iter().map(prepare).collect::<Result<_>>()?;
        if roots.is_empty() { Err(unusable("it holds no root".to_owned())) } else { Ok(Self(roots)) }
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
            return Attestation::Irrelevant(format!("it is about {}", shortened(&names)));
        };
        match self.certificate(bundle, &digest).map(|certificate| signer_of(&certificate)) {
            Ok(Some(by)) => Attestation::BuiltTree { by, digest: digest.as_bytes().to_vec() },
            Ok(None) => Attestation::Irrelevant("its certificate names no workflow of GitHub Actions".to_owned()),
            Err(why) => Attestation::Invalid(shortened(&why)),
        }
    }

    /// The first root that vouches for it will do. If none does, the first one's reason is given.
    fn certificate(&self, bundle: &Value, digest: &ArtifactDigest) -> Result<CertificateInfo, String> {
        let bundle = Bundle::from_json(&bundle.to_string()).map_err(|error| error.to_string())?;
        let outcomes = self.0.iter().map(|(verifier, policy)| verifier.verify(digest.clone(), &bundle, policy));
        let verified = outcomes.min_by_key(Result::is_err).transpose().map_err(|error| error.to_string())?;
        verified.and_then(|verified| verified.certificate().cloned()).ok_or_else(|| "it has no certificate".to_owned())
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

/// Any signed statement verifies, an SBOM's too. The last type is that of PEP 740.
fn is_about_a_build(kind: &str) -> bool {
    [SLSA, "https://slsa.dev/provenance/v0.2"].contains(&kind) || kind.ends_with("/attestations/publish/v1")
}

/// The workflow that was started. The certificate's own identity may be one that it called, in another repository.
fn signer_of(CertificateInfo { issuer, ci_claims: published_digests, .. }: &CertificateInfo) -> Option<Signer> {
    // An enterprise may have its name after the issuer.
    issuer.as_ref()?.strip_prefix(ISSUER).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
    let (home, config) =
        (published_digests.source_repository_uri.as_ref()?, published_digests.build_config_uri.as_ref()?);
    let (file, _) = config.rsplit_once("@refs/").or_else(|| config.rsplit_once('@'))?;
    Some(Signer {
        repository: home.strip_prefix("https://github.com/")?.to_owned(),
        id: published_digests.source_repository_identifier.as_ref()?.parse().ok()?,
        workflow: file.strip_prefix(&format!("{home}/.github/workflows/")).unwrap_or(file).to_owned(),
    })
}
