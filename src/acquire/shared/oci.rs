//! An OCI registry as a store of files. Its client is async, which goes no further than this file.

use std::{
    io::{self, Cursor, Read},
    mem::ManuallyDrop,
    net::IpAddr,
    path::PathBuf,
    sync::{Mutex, OnceLock},
};

use docker_credential::{CredentialRetrievalError, DockerCredential};
use fs_err as fs;
use futures_util::{StreamExt, stream};
use oci_client::{
    Client, Reference, RegistryOperation,
    client::{ClientConfig, ClientProtocol, SizedStream},
    errors::{OciDistributionError, OciErrorCode},
    manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest},
    secrets::RegistryAuth,
};
use tokio::runtime::Runtime;
use url::Url;

use super::Body;
use crate::{
    http::{Http, Proxies, SHORTCUT_CONNECT, USER_AGENT, root_cause},
    model::{Code, Digest, Env, Error, Result},
    sys::interrupt,
};

const ARTIFACT_TYPE: &str = "application/vnd.hatpin.download.v1";
const EMPTY_CONFIG: (&str, &[u8]) = ("application/vnd.oci.empty.v1+json", b"{}");

pub struct Registry {
    repository: Reference,
    protocol: ClientProtocol,
    connection: OnceLock<Result<Connection>>,
    /// Pushes share blobs, and a registry may refuse a manifest while one of its blobs is uploaded again.
    pushing: Mutex<()>,
}

struct Connection {
    /// Never dropped: that would wait for name lookups that may hang.
    runtime: ManuallyDrop<Runtime>,
    /// Gives up on silence.
    reader: Client,
    /// Does not, because a server is silent for as long as an upload lasts.
    uploader: Client,
    auth: RegistryAuth,
}

impl Registry {
    pub fn at(url: &Url) -> Result<Self, String> {
        if !url.username().is_empty() || url.password().is_some() {
            return Err("an oci:// address holds no login: use `docker login`".to_owned());
        }
        let (host, name) = (url.authority(), url.path().trim_matches('/'));
        let is_name = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-/".contains(c);
        if host.is_empty() || name.is_empty() || !name.chars().all(is_name) || url.query().is_some() {
            return Err("write oci://HOST/REPOSITORY, in lower case and with no tag".to_owned());
        }
        // Docker too takes a registry on this machine to speak plain HTTP.
        let bare_host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback =
            bare_host == "localhost" || bare_host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        Ok(Self {
            repository: Reference::with_tag(host.to_owned(), name.to_owned(), "latest".to_owned()),
            protocol: if is_loopback || url.scheme() == "oci+http" {
                ClientProtocol::Http
            } else {
                ClientProtocol::Https
            },
            connection: OnceLock::new(),
            pushing: Mutex::default(),
        })
    }

    pub fn pull(&self, sha256: Digest, http: &Http) -> Result<Option<Body<'_>>> {
        let Connection { runtime, reader, .. } = self.connect(http)?;
        match runtime.block_on(reader.pull_blob_stream(&self.repository, format!("sha256:{sha256}").as_str())) {
            Ok(stream) => {
                let total = stream.content_length;
                Ok(Some((Box::new(Blob { runtime, stream, piece: Cursor::default() }), total)))
            }
            Err(error) if is_absent(&error) => Ok(None),
            Err(error) => Err(self.explain(&error)),
        }
    }

    /// Uploads a file unless it is there, and tags it: garbage collection keeps only what a tag leads to.
    /// Returns whether it was uploaded.
    pub fn push(&self, sha256: Digest, size: u64, file: fs::File, http: &Http) -> Result<bool> {
        let Connection { runtime, reader, uploader, auth } = self.connect(http)?;
        let (host, name) = (self.repository.registry(), self.repository.repository());
        let tagged = Reference::with_tag(host.to_owned(), name.to_owned(), format!("sha256-{sha256}"));
        let describe = |media_type: &str, sha256: Digest, size: u64| OciDescriptor {
            media_type: media_type.to_owned(),
            digest: format!("sha256:{sha256}"),
            size: size.cast_signed(),
            ..OciDescriptor::default()
        };
        let config = describe(EMPTY_CONFIG.0, Digest::of(EMPTY_CONFIG.1), EMPTY_CONFIG.1.len() as u64);
        let layer = describe("application/octet-stream", sha256, size);

        let _turn = self.pushing.lock();
        interrupt::check()?;
        let pushed = runtime.block_on(async {
            let is_new = !reader.blob_exists(&tagged, &layer.digest).await?;
            uploader.auth(&tagged, auth, RegistryOperation::Push).await?;
            if is_new {
                uploader.push_blob_stream(&tagged, stream::iter(pieces(file)), &layer.digest, Some(size)).await?;
            }
            if !reader.blob_exists(&tagged, &config.digest).await? {
                reader.push_blob(&tagged, EMPTY_CONFIG.1, &config.digest).await?;
            }
            let manifest = OciImageManifest {
                media_type: Some(OCI_IMAGE_MEDIA_TYPE.to_owned()),
                artifact_type: Some(ARTIFACT_TYPE.to_owned()),
                config,
                layers: vec![layer],
                ..OciImageManifest::default()
            };
            reader.push_manifest(&tagged, &manifest.into()).await?;
            Ok(is_new)
        });
        interrupt::check()?;
        let error_in_push = |error: Error| Error { message: format!("cannot push {sha256} to {error}"), ..error };
        pushed.map_err(|error| error_in_push(self.explain(&error)))
    }

    fn connect(&self, http: &Http) -> Result<&Connection> {
        let connect = || {
            // oci-client builds a default client too, and would panic where that fails.
            reqwest::Client::builder().build().map_err(|error| {
                Code::BadSettings
                    .because(format!("an OCI registry needs a CA store: {}", root_cause(&error)))
                    .hint("install ca-certificates, or point SSL_CERT_FILE at a file of certificates")
            })?;
            let proxies = Proxies::from_env(http.env);
            let client = |read_timeout| {
                Client::try_from(ClientConfig {
                    protocol: self.protocol.clone(),
                    use_monolithic_push: true,
                    connect_timeout: Some(SHORTCUT_CONNECT),
                    read_timeout,
                    user_agent: USER_AGENT,
                    http_proxy: proxies.http.map(str::to_owned),
                    https_proxy: proxies.https.map(str::to_owned),
                    no_proxy: proxies.bypass.map(str::to_owned),
                    ..ClientConfig::default()
                })
                .map_err(|error| self.explain(&error))
            };
            let (reader, uploader) = (client(Some(http.stall_timeout))?, client(None)?);
            let auth = stored_login(http.env, self.repository.registry())?;
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime
                .block_on(reader.auth(&self.repository, &auth, RegistryOperation::Pull))
                .map_err(|error| self.explain(&error))?;
            Ok(Connection { runtime: ManuallyDrop::new(runtime), reader, uploader, auth })
        };
        self.connection.get_or_init(connect).as_ref().map_err(Clone::clone)
    }

    /// The client's own messages are left out where they quote signed URLs or a server's reply.
    fn explain(&self, error: &OciDistributionError) -> Error {
        use OciDistributionError::*;
        let host = self.repository.registry();
        let status = match error {
            RequestError(error) => error.status().map(|status| status.as_u16()),
            ServerError { code, .. } => Some(*code),
            UnauthorizedError { .. } | AuthenticationFailure(_) => Some(401),
            _ => None,
        };
        let why = match (status, error) {
            (Some(status), _) => format!("HTTP {status}"),
            (_, RegistryError { envelope, .. }) => envelope.to_string(),
            (_, RequestError(error)) => root_cause(error),
            (_, other) => other.to_string(),
        };
        let hint = match status {
            Some(401 | 403) => format!("run `docker login {host}`, and check that account's access"),
            _ => "check the registry's address, and that it is running".to_owned(),
        };
        Code::Unreachable.because(format!("{host}: {why}")).hint(hint)
    }
}

fn is_absent(error: &OciDistributionError) -> bool {
    match error {
        OciDistributionError::RequestError(error) => error.status().is_some_and(|status| status == 404),
        OciDistributionError::ServerError { code, .. } => *code == 404,
        OciDistributionError::RegistryError { envelope, .. } => envelope.errors.iter().any(|error| {
            matches!(error.code, OciErrorCode::BlobUnknown | OciErrorCode::NameUnknown | OciErrorCode::NotFound)
        }),
        _ => false,
    }
}

/// What `docker login` stored, directly or through a credential helper.
fn stored_login(env: &Env, host: &str) -> Result<RegistryAuth> {
    let dir = env.var_os("DOCKER_CONFIG").map(PathBuf::from).or_else(|| Some(env.home()?.join(".docker")));
    let Some(config) = dir.and_then(|dir| fs::File::open(dir.join("config.json")).ok()) else {
        return Ok(RegistryAuth::Anonymous);
    };
    let path = config.path().display().to_string();
    match docker_credential::get_credential_from_reader(config, host) {
        Ok(DockerCredential::UsernamePassword(user, password)) => Ok(RegistryAuth::Basic(user, password)),
        // The form in which Azure, the main issuer of these, takes one as a password.
        Ok(DockerCredential::IdentityToken(token)) => {
            Ok(RegistryAuth::Basic("00000000-0000-0000-0000-000000000000".to_owned(), token))
        }
        // A helper also fails when it has no login for this host.
        Err(CredentialRetrievalError::NoCredentialConfigured | CredentialRetrievalError::HelperFailure { .. }) => {
            Ok(RegistryAuth::Anonymous)
        }
        Err(error) => {
            Err(Code::BadSettings.because(format!("{path}: {error}")).hint(format!("run `docker login {host}` again")))
        }
    }
}

fn pieces<Piece: From<Vec<u8>>>(mut file: fs::File) -> impl Iterator<Item = Result<Piece, OciDistributionError>> {
    std::iter::from_fn(move || {
        let mut piece = Vec::new();
        let read = interrupt::check()
            .map_err(io::Error::from)
            .and_then(|()| (&mut file).take(1 << 18).read_to_end(&mut piece));
        read.map(|count| (count > 0).then(|| piece.into())).map_err(Into::into).transpose()
    })
}

struct Blob<'a> {
    runtime: &'a Runtime,
    stream: SizedStream,
    piece: Cursor<Vec<u8>>,
}

impl Read for Blob<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.piece.read(buffer)?;
            if count > 0 {
                return Ok(count);
            }
            match self.runtime.block_on(self.stream.next()) {
                Some(piece) => {
                    self.piece =
                        Cursor::new(piece.map_err(|error| Code::Unreachable.because(root_cause(&error)))?.into())
                }
                None => return Ok(0),
            }
        }
    }
}
