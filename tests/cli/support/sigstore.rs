//! A Sigstore of the tests' own: an authority, a certificate log and a signature log, which sign real bundles.

use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair};
use base64::prelude::*;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CustomExtension, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose, PublicKeyData, SanType,
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::sha256;

pub const SLSA: &str = "https://slsa.dev/provenance/v1";

const SIGNED_AT: u64 = 1_700_000_000;

#[derive(Clone, Copy)]
pub struct Workflow {
    pub issuer: &'static str,
    pub repository: &'static str,
    pub id: u64,
    pub file: &'static str,
}

pub const RELEASE_WORKFLOW: Workflow = Workflow {
    issuer: "https://token.actions.githubusercontent.com",
    repository: "acme/demo",
    id: 42,
    file: "release.yml",
};

pub struct Sigstore {
    authority: CertifiedIssuer<'static, KeyPair>,
    /// Serves as both logs.
    log: KeyPair,
}

impl Sigstore {
    pub fn new() -> Self {
        let mut params = CertificateParams::new([]).unwrap();
        (params.is_ca, params.key_usages) =
            (IsCa::Ca(BasicConstraints::Unconstrained), vec![KeyUsagePurpose::KeyCertSign]);
        params.distinguished_name.push(rcgen::DnType::CommonName, "hatpin test Sigstore");
        let authority = CertifiedIssuer::self_signed(params, new_key()).unwrap();
        Self { authority, log: new_key() }
    }

    pub fn trusted_root(&self) -> Value {
        let (valid, key) = (json!({ "start": "2020-01-01T00:00:00Z" }), base64(self.log.subject_public_key_info()));
        let logs = json!([{
            "baseUrl": "https://log.invalid",
            "hashAlgorithm": "SHA2_256",
            "publicKey": { "rawBytes": key, "keyDetails": "PKIX_ECDSA_P256_SHA_256", "validFor": valid },
            "logId": { "keyId": base64(self.log_id()) },
        }]);
        let authority = json!({
            "subject": { "organization": "hatpin", "commonName": "tests" },
            "uri": "https://authority.invalid",
            "certChain": { "certificates": [{ "rawBytes": base64(self.authority.der()) }] },
            "validFor": valid,
        });
        json!({
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "tlogs": logs, "ctlogs": logs, "certificateAuthorities": [authority],
        })
    }

    /// A statement of this type about `subject`, signed by the workflow and entered in the log.
    pub fn bundle(&self, by: Workflow, kind: &str, subject: Value) -> Value {
        const TYPE: &str = "application/vnd.in-toto+json";
        let statement = json!({ "_type": "https://in-toto.io/Statement/v1", "subject": [subject], "predicateType": kind, "predicate": {} });
        let (statement, key) = (statement.to_string(), new_key());
        let certificate = self.certificate(by, &key);
        let signature = base64(sign(&key, format!("DSSEv1 {} {TYPE} {} {statement}", TYPE.len(), statement.len())));
        let envelope =
            json!({ "payload": base64(&statement), "payloadType": TYPE, "signatures": [{ "sig": signature }] });
        let hash = |text: &str| json!({ "algorithm": "sha256", "value": sha256(text) });
        let spec = json!({
            "envelopeHash": hash(&envelope.to_string()),
            "payloadHash": hash(&statement),
            "signatures": [{ "signature": signature, "verifier": base64(certificate.pem()) }],
        });
        let entry = self.log_entry(&json!({ "apiVersion": "0.0.1", "kind": "dsse", "spec": spec }).to_string());
        json!({
            "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
            "verificationMaterial": { "certificate": { "rawBytes": base64(certificate.der()) }, "tlogEntries": [entry] },
            "dsseEnvelope": envelope,
        })
    }

    /// The only entry of a log.
    fn log_entry(&self, body: &str) -> Value {
        let root = base64(Sha256::digest([b"\0", body.as_bytes()].concat()));
        let head = format!("log.invalid - 1\n1\n{root}\n");
        let checkpoint =
            format!("{head}\n— log.invalid {}\n", base64([&self.log_id()[..4], &sign(&self.log, &head)].concat()));
        let promise = json!({ "body": base64(body), "integratedTime": SIGNED_AT, "logID": const_hex::encode(self.log_id()), "logIndex": 0 });
        json!({
            "logIndex": "0",
            "logId": { "keyId": base64(self.log_id()) },
            "kindVersion": { "kind": "dsse", "version": "0.0.1" },
            "integratedTime": SIGNED_AT.to_string(),
            "inclusionPromise": { "signedEntryTimestamp": base64(sign(&self.log, promise.to_string())) },
            "inclusionProof": { "logIndex": "0", "rootHash": root, "treeSize": "1", "hashes": [], "checkpoint": { "envelope": checkpoint } },
            "canonicalizedBody": base64(body),
        })
    }

    /// As from a reusable workflow, whose identity is not that of the one that called it.
    fn certificate(&self, by: Workflow, key: &KeyPair) -> rcgen::Certificate {
        let (mut params, home) = (CertificateParams::default(), format!("https://github.com/{}", by.repository));
        let called = "https://github.com/acme/shared/.github/workflows/build.yml@refs/heads/main";
        params.subject_alt_names = vec![SanType::URI(called.try_into().unwrap())];
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::CodeSigning];
        let config = format!("{home}/.github/workflows/{}@refs/tags/v1", by.file);
        for (number, claim) in [(8, by.issuer), (12, &home), (15, &by.id.to_string()), (18, &config)] {
            let oid = [1, 3, 6, 1, 4, 1, 57264, 1, number];
            params.custom_extensions.push(CustomExtension::from_oid_content(&oid, der(0x0c, claim.as_bytes())));
        }

        // RFC 6962: the log signs the certificate as it is without the log's own stamp.
        let unstamped = params.signed_by(key, &self.authority).unwrap();
        let body =
            &unstamped.der()[4..][..4 + usize::from(u16::from_be_bytes([unstamped.der()[6], unstamped.der()[7]]))];
        let (time, issuer) =
            ((SIGNED_AT * 1000).to_be_bytes(), Sha256::digest(self.authority.key().subject_public_key_info()));
        let signed = [&[0, 0], &time[..], &[0, 1], &issuer, &[0], &with_length(body), &[0, 0]].concat();
        let stamp = [&[0], &self.log_id()[..], &time, &[0, 0, 4, 3], &with_length(&sign(&self.log, signed))].concat();
        let stamps = der(0x04, &with_length(&with_length(&stamp)));
        params.custom_extensions.push(CustomExtension::from_oid_content(&[1, 3, 6, 1, 4, 1, 11129, 2, 4, 2], stamps));
        params.signed_by(key, &self.authority).unwrap()
    }

    fn log_id(&self) -> Vec<u8> {
        Sha256::digest(self.log.subject_public_key_info()).to_vec()
    }
}

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

fn new_key() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap()
}

fn sign(key: &KeyPair, message: impl AsRef<[u8]>) -> Vec<u8> {
    let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_ASN1_SIGNING, &key.serialize_der()).unwrap();
    key.sign(&aws_lc_rs::rand::SystemRandom::new(), message.as_ref()).unwrap().as_ref().to_vec()
}

/// For content of up to 127 bytes.
fn der(tag: u8, content: &[u8]) -> Vec<u8> {
    [&[tag, i8::try_from(content.len()).unwrap().cast_unsigned()], content].concat()
}

fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&u16::try_from(bytes.len()).unwrap().to_be_bytes(), bytes].concat()
}
