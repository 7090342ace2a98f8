//! An HTTP server that can misbehave in the ways that real ones do.

use std::{
    collections::{HashMap, VecDeque},
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex, mpsc},
    thread,
    time::Duration,
};

use base64::prelude::*;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// Nothing listens on this port.
pub const DEAD: &str = "http://127.0.0.1:1";

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    /// With the query.
    pub path: String,
    /// Names are in lower case.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn range_start(&self) -> Option<usize> {
        self.header("range")?.strip_prefix("bytes=")?.trim_end_matches('-').parse().ok()
    }
}

#[derive(Debug, Clone)]
pub enum Reply {
    /// The file at this path, with ranges and an ETag; or 404.
    Honest,
    /// Honest, but closes after this many bytes of the body.
    CutAfter(usize),
    /// Honest, but falls silent after this many bytes of the body.
    StallAfter(usize),
    /// Honest, in this many pieces with a pause before each.
    Trickle(usize, Duration),
    /// The whole file, whatever was asked for.
    IgnoreRange,
    /// At most this many bytes of the range, correctly labelled.
    ShortRange(usize),
    /// Exactly this status, these headers and this body.
    With(u16, Vec<(&'static str, String)>, Vec<u8>),
}

impl Reply {
    pub fn status(code: u16) -> Self {
        Self::With(code, Vec::new(), Vec::new())
    }

    pub fn body(bytes: impl Into<Vec<u8>>) -> Self {
        Self::With(200, Vec::new(), bytes.into())
    }

    pub fn redirect(to: impl Into<String>) -> Self {
        Self::With(302, vec![("location", to.into())], Vec::new())
    }
}

type Handler = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

#[derive(Default)]
struct State {
    files: HashMap<String, Arc<Vec<u8>>>,
    handlers: HashMap<String, Handler>,
    requests: Vec<Request>,
    authorization: Option<String>,
}

#[derive(Clone)]
pub struct Server {
    origin: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start() -> Self {
        Self::listen(None)
    }

    /// Returns the server and the certificate of its CA, as PEM.
    pub fn start_tls() -> (Self, String) {
        let mut authority = rcgen::CertificateParams::new([]).unwrap();
        authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        authority.distinguished_name.push(rcgen::DnType::CommonName, "hatpin test CA");
        let authority = rcgen::CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate().unwrap()).unwrap();
        let key = rcgen::KeyPair::generate().unwrap();
        // The other names are for a server behind `proxy`, where Node takes an address for localhost.
        let names = ["127.0.0.1", "localhost", "api.github.com", "acme.ghe.com", "api.acme.ghe.com"].map(str::to_owned);
        let leaf = rcgen::CertificateParams::new(names).unwrap().signed_by(&key, &authority).unwrap();
        let key = rustls::pki_types::PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let config = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![leaf.der().clone()], key);
        (Self::listen(Some(Arc::new(config.unwrap()))), authority.pem())
    }

    fn listen(tls: Option<Arc<ServerConfig>>) -> Self {
        if cfg!(target_os = "macos") {
            allow_many_sockets();
        }
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let server = Self { origin: format!("{scheme}://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let shared = server.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (server, tls) = (shared.clone(), tls.clone());
                thread::spawn(move || match tls {
                    Some(config) => server.answer(StreamOwned::new(ServerConnection::new(config).unwrap(), socket)),
                    None => server.answer(socket),
                });
            }
        });
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    /// Starts a CONNECT proxy that leads here, whichever host it is asked for. Returns its address
    /// and the heads of the requests that it gets.
    pub fn proxy(&self) -> (String, mpsc::Receiver<String>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, (report, heads)) = (listener.local_addr().unwrap().to_string(), mpsc::channel());
        let here = self.host().to_owned();
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let lines = BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let _ = report.send(lines.collect::<Vec<_>>().join("\n"));
                let server = TcpStream::connect(&here).unwrap();
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
                for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
                {
                    thread::spawn(move || io::copy(&mut from, &mut to).and(to.shutdown(std::net::Shutdown::Write)));
                }
            }
        });
        (address, heads)
    }

    /// With the port.
    pub fn host(&self) -> &str {
        self.origin.split_once("://").unwrap().1
    }

    /// Answers 401 to every request without this `Authorization` header.
    pub fn require(&self, authorization: impl Into<String>) {
        self.state.lock().unwrap().authorization = Some(authorization.into());
    }

    pub fn put(&self, path: &str, bytes: impl Into<Vec<u8>>) {
        self.state.lock().unwrap().files.insert(path.to_owned(), Arc::new(bytes.into()));
    }

    /// Serves a tarball where an npm registry usually has it.
    pub fn put_package(&self, name: &str, version: &str, tarball: impl Into<Vec<u8>>) {
        self.put(&format!("/{name}/-/{}-{version}.tgz", name.rsplit('/').next().unwrap()), tarball);
    }

    /// Decides each answer for `path`, whatever its query.
    pub fn handle(&self, path: &str, handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        self.state.lock().unwrap().handlers.insert(path.to_owned(), Arc::new(handler));
    }

    /// Gives these answers for `path` in turn, and is honest after them.
    pub fn script(&self, path: &str, replies: impl IntoIterator<Item = Reply>) {
        let replies = Mutex::new(VecDeque::from_iter(replies));
        self.handle(path, move |_| replies.lock().unwrap().pop_front().unwrap_or(Reply::Honest));
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn paths(&self) -> Vec<String> {
        self.requests().into_iter().map(|request| request.path).collect()
    }

    fn answer(&self, mut socket: impl Read + Write) -> io::Result<()> {
        let mut reader = BufReader::new(&mut socket);
        let mut lines = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next().unwrap_or_default();
        let [method, path, _] = first.split(' ').collect::<Vec<_>>()[..] else {
            return Ok(());
        };
        let headers =
            lines.filter_map(|line| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned())));
        let mut request =
            Request { method: method.into(), path: path.into(), headers: headers.collect(), body: vec![] };
        let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
        reader.take(length).read_to_end(&mut request.body)?;
        let (file, handler) = {
            let mut state = self.state.lock().unwrap();
            state.requests.push(request.clone());
            if state.authorization.as_ref().is_some_and(|wanted| request.header("authorization") != Some(wanted)) {
                return write_head(&mut socket, 401, &[("www-authenticate", "Basic realm=\"test\"".to_owned())], 0);
            }
            let path = request.path.split('?').next().unwrap();
            (state.files.get(path).cloned(), state.handlers.get(path).cloned())
        };
        match (handler.map_or(Reply::Honest, |handler| handler(&request)), file) {
            (Reply::With(status, headers, body), _) => {
                write_head(&mut socket, status, &headers, body.len())?;
                socket.write_all(&body)?;
            }
            (_, None) => write_head(&mut socket, 404, &[], 0)?,
            (reply, Some(file)) => write_file(&mut socket, &request, &reply, &file)?,
        }
        socket.flush()
    }
}

/// Each server listens until the suite ends, and macOS starts a process with room for 256 open files.
fn allow_many_sockets() {
    const WANTED: u64 = 10_240;
    let limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < WANTED) {
        let current = Some(limit.maximum.unwrap_or(WANTED).min(WANTED));
        setrlimit(Resource::Nofile, Rlimit { current, ..limit }).unwrap();
    }
}

/// A `content-length` among the headers is sent as it is, true or not.
fn write_head(socket: &mut impl Write, status: u16, headers: &[(&str, String)], length: usize) -> io::Result<()> {
    let mut head = format!("HTTP/1.1 {status} -\r\nconnection: close\r\n");
    if !headers.iter().any(|(name, _)| *name == "content-length") {
        head += &format!("content-length: {length}\r\n");
    }
    head.extend(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
    socket.write_all(format!("{head}\r\n").as_bytes())
}

fn write_file(socket: &mut (impl Read + Write), request: &Request, reply: &Reply, file: &[u8]) -> io::Result<()> {
    let etag = format!("\"{}\"", &blake3::hash(file).to_hex()[..16]);
    let is_same_file = request.header("if-range").is_none_or(|theirs| theirs == etag);
    let start = request.range_start().filter(|_| is_same_file && !matches!(reply, Reply::IgnoreRange));
    let mut headers = vec![("etag", etag)];
    let mut body = match start {
        Some(start) if start >= file.len() => {
            return write_head(socket, 416, &[("content-range", format!("bytes */{}", file.len()))], 0);
        }
        start => &file[start.unwrap_or(0)..],
    };
    if let Some(start) = start {
        if let Reply::ShortRange(most) = reply {
            body = &body[..body.len().min(*most)];
        }
        headers.push(("content-range", format!("bytes {start}-{}/{}", start + body.len() - 1, file.len())));
    }
    write_head(socket, if start.is_some() { 206 } else { 200 }, &headers, body.len())?;
    match reply {
        Reply::CutAfter(count) => socket.write_all(&body[..body.len().min(*count)]),
        Reply::StallAfter(count) => {
            socket.write_all(&body[..body.len().min(*count)])?;
            // Returns when the client hangs up.
            socket.read(&mut [0]).map(drop)
        }
        Reply::Trickle(pieces, pause) => body.chunks(body.len().div_ceil(*pieces)).try_for_each(|piece| {
            thread::sleep(*pause);
            socket.write_all(piece)
        }),
        _ => socket.write_all(body),
    }
}

pub fn basic_auth(login: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(login))
}
