//! Builds the HTTP clients, only when a request needs one: that loads every trusted certificate.

use std::{
    error::Error as _,
    io,
    net::ToSocketAddrs,
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::Duration,
};

use reqwest::{
    Certificate,
    blocking::Client,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect,
};

use super::{ConnectionSettings, Request, failure::root_cause, roots};
use crate::model::{Code, Env, Result};

const USER_AGENT: &str = concat!("hatpin/", env!("CARGO_PKG_VERSION"));

/// One for each time to connect and each route.
#[derive(Default)]
pub struct Clients(Mutex<Vec<(Duration, Arc<ConnectionSettings>, Client)>>);

impl Clients {
    pub fn get(&self, request: &Request, env: &Env, stall_timeout: Duration) -> Result<Client> {
        let connect_timeout = request.retry_policy.to_connect().min(stall_timeout);
        let mut built = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = built.iter().find(|(timeout, route, _)| (*timeout, route) == (connect_timeout, &request.route));
        if let Some((.., client)) = found {
            return Ok(client.clone());
        }
        let client = build(&request.route, env, connect_timeout, stall_timeout)?;
        built.push((connect_timeout, request.route.clone(), client.clone()));
        Ok(client)
    }
}

fn build(route: &ConnectionSettings, env: &Env, connect_timeout: Duration, stall_timeout: Duration) -> Result<Client> {
    let (proxies, more_roots) = (route.proxies(env)?, route.certificates()?);
    let builder = || {
        // On the blocking client, `timeout` bounds each read and not the whole transfer.
        let plain = Client::builder()
            .user_agent(USER_AGENT)
            .redirect(redirect::Policy::none())
            .dns_resolver(Arc::new(Resolver))
            .connect_timeout(connect_timeout)
            .timeout(stall_timeout)
            .no_gzip()
            .no_brotli()
            .no_zstd()
            .no_deflate()
            .no_proxy();
        proxies.iter().cloned().fold(plain, |builder, proxy| builder.proxy(proxy))
    };
    let is_out_of_resources = |error: &reqwest::Error| error.source().is_some_and(|cause| cause.is::<io::Error>());
    let built = match builder().build() {
        // An image without a CA store gets Mozilla's roots, but the user's own choice is never widened.
        Err(error) if !is_out_of_resources(&error) && roots::chosen(env).is_none() => {
            let built_in = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().flat_map(|der| Certificate::from_der(der));
            builder().tls_certs_only(built_in.chain(more_roots)).build()
        }
        plain if more_roots.is_empty() => plain,
        plain => {
            drop(plain);
            builder().tls_certs_merge(more_roots).build()
        }
    };
    built.map_err(|error| match is_out_of_resources(&error) {
        true => Code::Io
            .because(format!("cannot start the thread that downloads: {}", root_cause(&error)))
            .hint("raise the limits on processes and open files (`ulimit -u`, `ulimit -n`), or lower --jobs"),
        false => Code::BadSettings
            .because(format!("cannot set up TLS with {}: {}", roots::describe(env), root_cause(&error)))
            .hint("check that each file of certificates that you have named is there, and is PEM"),
    })
}

/// reqwest's own panics where it cannot start a thread, and waits at exit for lookups that hang.
struct Resolver;

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let host = name.as_str().to_owned();
        let (answer, answered) = futures_channel::oneshot::channel();
        // Without a thread, `answer` is dropped, and the lookup holds up the other requests instead.
        let _ = thread::Builder::new().spawn(move || answer.send((host, 0).to_socket_addrs()));
        Box::pin(async move {
            let addresses = answered.await.unwrap_or_else(|_| (name.as_str(), 0).to_socket_addrs())?;
            Ok(Box::new(addresses) as Addrs)
        })
    }
}
