//! A download that reconnects by itself, so that the hasher and the decoder behind it never restart.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
};

use reqwest::{
    StatusCode,
    header::{CONTENT_RANGE, ETAG, HeaderMap, HeaderValue, IF_RANGE, RANGE},
};
use url::Url;

use super::{Failure, FailureKind, Http, Request, RetryPolicy, header_text, retry::Retry};
use crate::{
    model::{Error, Reporter, Result},
    sys::interrupt,
};

pub struct Transfer<'a> {
    http: &'a Http<'a>,
    request: Request,
    reporter: Reporter<'a>,
    retry: Retry,
    body: Box<dyn Read + Send>,
    /// Where the next byte handed out lies in the file.
    offset: u64,
    /// How many bytes at the start of `body` were handed out before.
    repeated: u64,
    /// `body` is a range, so its end need not be the file's.
    is_range: bool,
    progressed: bool,
    etag: Option<HeaderValue>,
    pub total: Option<u64>,
    /// The bytes come from several answers, and nothing proves that those were of one file.
    pub spliced: bool,
}

impl<'a> Transfer<'a> {
    /// Starts reading at `offset`.
    pub fn open(http: &'a Http<'a>, request: Request, offset: u64, reporter: Reporter<'a>) -> Result<Self, Failure> {
        let mut transfer = Self {
            http,
            retry: Retry::new(request.retry_policy),
            request,
            reporter,
            body: Box::new(io::empty()),
            offset,
            repeated: 0,
            is_range: false,
            progressed: false,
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
        (self.repeated, self.is_range, self.progressed) = (0, false, false);
        if self.request.url.scheme() == "file" {
            let mut file = open_file(&self.request.url)?;
            self.total =
                Some(file.metadata().map_err(Error::from)?).filter(|found| found.is_file()).map(|found| found.len());
            if self.offset > 0 {
                self.spliced = true;
                file.seek(SeekFrom::Start(self.offset)).map_err(Error::from)?;
            }
            self.body = Box::new(file);
            return Ok(());
        }

        let response = match self.http.send(&self.request, self.range_headers(), self.reporter) {
            // We may hold the whole file already. The digest will tell.
            Err(failure) if failure.status() == Some(416) && self.offset > 0 => {
                self.end_here();
                return Ok(());
            }
            sent => sent?,
        };
        let etag = response.headers().get(ETAG).filter(|etag| !etag.as_bytes().starts_with(b"W/")).cloned();
        if self.offset > 0 {
            match (&self.etag, &etag) {
                (Some(before), Some(now)) if before == now => {}
                // Another file: the caller finds the digest wrong, and starts from zero.
                (Some(_), Some(_)) => {
                    self.end_here();
                    return Ok(());
                }
                _ => self.spliced = true,
            }
        }
        self.is_range = response.status() == StatusCode::PARTIAL_CONTENT;
        let (start, total) = match self.is_range {
            true => content_range(response.headers()).unwrap_or((u64::MAX, None)),
            false => (0, response.content_length()),
        };
        match self.offset.checked_sub(start) {
            Some(repeated) => {
                (self.repeated, self.total, self.etag, self.body) = (repeated, total, etag, Box::new(response))
            }
            None if self.offset > 0 => self.end_here(),
            None => {
                return Err(Failure::new(
                    FailureKind::Unusable,
                    &self.request.url,
                    "it sent a part that was not asked for",
                ));
            }
        }
        Ok(())
    }

    fn range_headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        if self.offset > 0 {
            headers.extend(HeaderValue::try_from(format!("bytes={}-", self.offset)).map(|range| (RANGE, range)));
            headers.extend(self.etag.clone().map(|etag| (IF_RANGE, etag)));
        }
        headers
    }

    fn end_here(&mut self) {
        (self.body, self.total, self.is_range, self.spliced) = (Box::new(io::empty()), Some(self.offset), false, true);
    }

    fn read_or_reconnect(&mut self, buffer: &mut [u8]) -> Result<usize, Failure> {
        loop {
            interrupt::check()?;
            let room = match self.repeated {
                0 => buffer.len(),
                repeated => repeated.min(buffer.len() as u64) as usize,
            };
            let failure = match self.body.read(&mut buffer[..room]) {
                Ok(0) if self.total.map_or(!self.is_range, |total| self.offset >= total) => return Ok(0),
                // A server may send a shorter range than it was asked for.
                Ok(0) if self.is_range && self.progressed => None,
                Ok(0) => Some(Failure::new(FailureKind::Cut, &self.request.url, "the transfer ended early")),
                Ok(count) if self.repeated > 0 => {
                    self.repeated -= count as u64;
                    continue;
                }
                Ok(count) => {
                    self.offset += count as u64;
                    self.progressed = true;
                    return Ok(count);
                }
                Err(error) => Some(Failure::of_read(&self.request.url, &error, self.http.stall_timeout)),
            };
            if self.progressed {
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

pub fn open_file(url: &Url) -> Result<File, Failure> {
    let unusable =
        |why: String| Failure::new(FailureKind::Unusable, url, why).hint("check the path: it is file:///ABSOLUTE/PATH");
    let path = url.to_file_path().map_err(|()| unusable("not a path on this machine".to_owned()))?;
    match File::open(path).and_then(|file| Ok((file.metadata()?.is_dir(), file))) {
        Ok((false, file)) => Ok(file),
        Ok((true, _)) => Err(unusable("it is a directory".to_owned())),
        Err(error) => Err(unusable(error.to_string())),
    }
}

/// The first offset and the total of `bytes FIRST-LAST/TOTAL`, where the total may be `*`.
fn content_range(headers: &HeaderMap) -> Option<(u64, Option<u64>)> {
    let (range, total) = header_text(headers, CONTENT_RANGE)?.strip_prefix("bytes ")?.split_once('/')?;
    Some((range.split_once('-')?.0.parse().ok()?, total.parse().ok()))
}
