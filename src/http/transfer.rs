//! A download that reconnects by itself, so that the hasher and the decoder behind it never have to restart.

use std::io::{self, Read, Seek, SeekFrom};

use reqwest::{
    StatusCode,
    blocking::Response,
    header::{CONTENT_RANGE, ETAG, HeaderMap, HeaderValue, IF_RANGE, RANGE},
};

use super::{Failure, FailureKind, Http, Request, RetryPolicy, retry::Retry, session::open_file};
use crate::{
    model::{Error, Reporter, Result},
    sys::interrupt,
};

pub struct Transfer<'a> {
    http: &'a Http<'a>,
    request: Request,
    reporter: Reporter<'a>,
    retry: Retry,
    connection: Connection,
    /// The position in the file of the next byte to hand out.
    offset: u64,
    /// The strong ETag of the last response, which shows whether the next one is of the same file.
    etag: Option<HeaderValue>,
    /// The size of the whole file, if it is known.
    pub total: Option<u64>,
    /// Whether the bytes come from several responses, with no proof that those were of the same file.
    pub spliced: bool,
}

/// The body of one response.
struct Connection {
    body: Box<dyn Read + Send>,
    /// How many bytes at its start were handed out before. A server may send more than it was asked for.
    bytes_to_skip: u64,
    /// Whether it is a range, which may end before the file does.
    is_range: bool,
    /// Whether it has given any new bytes.
    has_progressed: bool,
}

impl Connection {
    fn new(body: impl Read + Send + 'static) -> Self {
        Self { body: Box::new(body), bytes_to_skip: 0, is_range: false, has_progressed: false }
    }
}

/// The part of a file that a response holds.
struct Extent {
    start: u64,
    /// The size of the whole file, if the server tells it.
    total: Option<u64>,
}

impl<'a> Transfer<'a> {
    /// Starts reading at `offset`.
    pub fn open(http: &'a Http<'a>, request: Request, offset: u64, reporter: Reporter<'a>) -> Result<Self, Failure> {
        let mut transfer = Self {
            http,
            retry: Retry::new(request.retry_policy),
            request,
            reporter,
            connection: Connection::new(io::empty()),
            offset,
            etag: None,
            total: None,
            spliced: false,
        };
        transfer.connect()?;
        // A host that has answered is worth waiting for.
        if transfer.request.retry_policy == RetryPolicy::QuickConnect {
            transfer.request.retry_policy = RetryPolicy::Full;
        }
        Ok(transfer)
    }

    fn connect(&mut self) -> Result<(), Failure> {
        while let Err(failure) = self.connect_once() {
            self.retry.wait_or_give_up(failure, self.reporter)?;
        }
        Ok(())
    }

    fn connect_once(&mut self) -> Result<(), Failure> {
        if self.request.url.scheme() == "file" {
            return self.connect_to_file();
        }
        match self.http.send(&self.request, self.range_headers(), self.reporter) {
            Ok(response) => self.continue_with(response),
            // "Range not satisfiable" most likely means that the whole file is here already.
            Err(failure) if failure.status() == Some(416) && self.offset > 0 => {
                self.end_here();
                Ok(())
            }
            Err(failure) => Err(failure),
        }
    }

    fn connect_to_file(&mut self) -> Result<(), Failure> {
        let mut file = open_file(&self.request.url)?;
        let metadata = file.metadata().map_err(Error::from)?;
        // A pipe or a device has no size.
        self.total = if metadata.is_file() { Some(metadata.len()) } else { None };
        if self.offset > 0 {
            self.spliced = true;
            file.seek(SeekFrom::Start(self.offset)).map_err(Error::from)?;
        }
        self.connection = Connection::new(file);
        Ok(())
    }

    fn range_headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        if self.offset > 0
            && let Ok(range) = HeaderValue::try_from(format!("bytes={}-", self.offset))
        {
            headers.insert(RANGE, range);
            if let Some(etag) = &self.etag {
                headers.insert(IF_RANGE, etag.clone());
            }
        }
        headers
    }

    /// Makes `response` the source of the next bytes, if it fits those that were handed out so far.
    fn continue_with(&mut self, response: Response) -> Result<(), Failure> {
        let etag = response.headers().get(ETAG).filter(|etag| !etag.as_bytes().starts_with(b"W/")).cloned();
        let is_resuming = self.offset > 0;
        if is_resuming {
            match (&self.etag, &etag) {
                (Some(before), Some(now)) if before == now => {}
                // The file has been replaced meanwhile.
                (Some(_), Some(_)) => {
                    self.end_here();
                    return Ok(());
                }
                _ => self.spliced = true,
            }
        }

        let is_range = response.status() == StatusCode::PARTIAL_CONTENT;
        let extent = if is_range {
            parse_content_range(response.headers())
        } else {
            Some(Extent { start: 0, total: response.content_length() })
        };
        match extent {
            Some(Extent { start, total }) if start <= self.offset => {
                self.connection =
                    Connection { bytes_to_skip: self.offset - start, is_range, ..Connection::new(response) };
                self.total = total;
                self.etag = etag;
            }
            _ if is_resuming => self.end_here(),
            _ => {
                let why = "it sent a part that was not asked for";
                return Err(Failure::new(FailureKind::Unusable, &self.request.url, why));
            }
        }
        Ok(())
    }

    /// Ends the transfer with what has been read so far. If that is not the whole file, the caller finds the digest
    /// wrong, and starts again from zero.
    fn end_here(&mut self) {
        self.connection = Connection::new(io::empty());
        self.total = Some(self.offset);
        self.spliced = true;
    }

    fn is_complete(&self) -> bool {
        match self.total {
            Some(total) => self.offset >= total,
            None => !self.connection.is_range,
        }
    }

    fn read_or_reconnect(&mut self, buffer: &mut [u8]) -> Result<usize, Failure> {
        loop {
            interrupt::check()?;
            let wanted = match self.connection.bytes_to_skip {
                0 => buffer.len(),
                bytes_to_skip => bytes_to_skip.min(buffer.len() as u64) as usize,
            };

            let failure = match self.connection.body.read(&mut buffer[..wanted]) {
                Ok(0) if self.is_complete() => return Ok(0),
                // A server may send a shorter range than it was asked for. That is no failure.
                Ok(0) if self.connection.is_range && self.connection.has_progressed => None,
                Ok(0) => Some(Failure::new(FailureKind::Cut, &self.request.url, "the transfer ended early")),
                Ok(count) if self.connection.bytes_to_skip > 0 => {
                    self.connection.bytes_to_skip -= count as u64;
                    continue;
                }
                Ok(count) => {
                    self.offset += count as u64;
                    self.connection.has_progressed = true;
                    return Ok(count);
                }
                Err(error) => Some(Failure::of_read(&self.request.url, &error, self.http.stall_timeout)),
            };

            // Only failures with no progress between them count towards the limit on retries.
            if self.connection.has_progressed {
                self.retry = Retry::new(self.request.retry_policy);
            }
            if let Some(failure) = failure {
                self.retry.wait_or_give_up(failure, self.reporter)?;
            }
            self.connect()?;
        }
    }
}

impl Read for Transfer<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_or_reconnect(buffer).map_err(|failure| failure.error.into())
    }
}

/// Parses `Content-Range: bytes FIRST-LAST/TOTAL`, where the total may be `*`.
fn parse_content_range(headers: &HeaderMap) -> Option<Extent> {
    let (range, total) = headers.get(CONTENT_RANGE)?.to_str().ok()?.strip_prefix("bytes ")?.split_once('/')?;
    let (first, _last) = range.split_once('-')?;
    Some(Extent { start: first.parse().ok()?, total: total.parse().ok() })
}
