//! Builds the HTTP clients. Each is built only when a request needs it, because that loads every trusted certificate.

use std::{
    error::Error as _,
    io,
    net::ToSocketAddrs,
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::Duration,
};

use reqwest::{
    Certificate, Proxy,
    blocking::{Client, ClientBuilder},
    dns::{Addrs, Name, Resolve, Resolving},
    redirect,
};

use super::{ConnectionSettings, Request, failure::root_cause, roots};
use crate::model::{Code, Env, Error, Result};

const USER_AGENT: &str = concat!("hatpin/", env!("CARGO_PKG_VERSION"));

/// The clients that have been built so far. reqwest fixes the timeout, the proxies and the certificates for a whole
/// client, so each combination needs its own.
#[derive(Default)]
pub struct Clients(Mutex<Vec<BuiltClient>>);

struct BuiltClient {
    connect_timeout: Duration,
    settings: Arc<ConnectionSettings>,
    client: Client,
}

impl Clients {
    pub fn get(&self, request: &Request, env: &Env, stall_timeout: Duration) -> Result<Client> {
        let connect_timeout = request.retry_policy.connect_timeout().min(stall_timeout);
        let mut clients = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for built in clients.iter() {
            if built.connect_timeout == connect_timeout && built.settings == request.route {
                return Ok(built.client.clone());
            }
        }

        let client = build(&request.route, env, connect_timeout, stall_timeout)?;
        clients.push(BuiltClient { connect_timeout, settings: request.route.clone(), client: client.clone() });
        Ok(client)
    }
}

fn build(
    settings: &ConnectionSettings,
    env: &Env,
    connect_timeout: Duration,
    stall_timeout: Duration,
) -> Result<Client> {
    let proxies = settings.proxies(env)?;
    let extra_roots = settings.certificates()?;
    let builder = || configure(&proxies, connect_timeout, stall_timeout);

    // The first attempt has no extra roots, so that it fails if the system has none of its own.
    let mut result = builder().build();
    if let Err(error) = &result
        && !is_out_of_resources(error)
        && roots::chosen(env).is_none()
    {
        // A container without a CA store gets Mozilla's roots. Certificates that the user chose are never added to.
        let mozilla_roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().flat_map(|der| Certificate::from_der(der));
        result = builder().tls_certs_only(mozilla_roots.chain(extra_roots)).build();
    } else if !extra_roots.is_empty() {
        // A client holds a thread, so the first one goes before the second is built.
        drop(result);
        result = builder().tls_certs_merge(extra_roots).build();
    }
    result.map_err(|error| explain_build_error(&error, env))
}

fn configure(proxies: &[Proxy], connect_timeout: Duration, stall_timeout: Duration) -> ClientBuilder {
    let mut builder = Client::builder()
        .user_agent(USER_AGENT)
        .redirect(redirect::Policy::none())
        .dns_resolver(Arc::new(Resolver))
        .connect_timeout(connect_timeout)
        // On the blocking client, this limits each read and not the whole transfer.
        .timeout(stall_timeout)
        .no_gzip()
        .no_brotli()
        .no_zstd()
        .no_deflate()
        .no_proxy();
    for proxy in proxies {
        builder = builder.proxy(proxy.clone());
    }
    builder
}

fn is_out_of_resources(error: &reqwest::Error) -> bool {
    error.source().is_some_and(|cause| cause.is::<io::Error>())
}

fn explain_build_error(error: &reqwest::Error, env: &Env) -> Error {
    if is_out_of_resources(error) {
        return Code::Io
            .because(format!("cannot start the thread that downloads: {}", root_cause(error)))
            .hint("raise the limits on processes and open files (`ulimit -u`, `ulimit -n`), or lower --jobs");
    }
    Code::BadSettings
        .because(format!("cannot set up TLS with {}: {}", roots::describe(env), root_cause(error)))
        .hint("check that each file of certificates that you have named is there, and is PEM")
}

/// Looks up names on a detached thread. reqwest's own resolver panics if it cannot start a thread, and at exit it
/// waits for any lookup that hangs.
struct Resolver;

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let host = name.as_str().to_owned();
        let (sender, receiver) = futures_channel::oneshot::channel();
        let _ = thread::Builder::new().spawn(move || sender.send((host, 0).to_socket_addrs()));

        Box::pin(async move {
            let addresses = match receiver.await {
                Ok(result) => result?,
                // No thread could be started, so this lookup blocks the other requests.
                Err(_) => (name.as_str(), 0).to_socket_addrs()?,
            };
            Ok(Box::new(addresses) as Addrs)
        })
    }
}
