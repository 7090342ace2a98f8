//! `--progress json`: one event a line on stderr, for a program to read.

use std::{
    collections::HashMap,
    io::{self, Write},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::terminal::json_line;
use crate::model::{Error, Event};

/// The least time between two `download` events of one subject.
const DOWNLOAD_EVENT_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct EventStream {
    downloads: Mutex<HashMap<String, DownloadState>>,
}

struct DownloadState {
    last_printed: Instant,
    /// A later count of bytes, which came too soon to be printed.
    unprinted: Option<Value>,
}

impl EventStream {
    pub fn show(&self, subject: &str, event: Event) {
        let (name, fields) = match event {
            Event::Bytes { done, total } => return self.show_bytes(subject, done, total),
            Event::Step(text) => ("step", json!({ "message": text })),
            Event::Note(text) => ("note", json!({ "message": text })),
            Event::Warning(text) => ("warning", json!({ "message": text })),
            Event::Detail(text) => ("detail", json!({ "message": text })),
            Event::Done => ("done", json!({})),
        };
        // Any other event ends the download, whose last count must not be lost.
        let mut downloads = self.downloads.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(count) = downloads.remove(subject).and_then(|download| download.unprinted) {
            print(&line(subject, "download", count));
        }
        print(&line(subject, name, fields));
    }

    fn show_bytes(&self, subject: &str, done: u64, total: Option<u64>) {
        let count = json!({ "bytes": done, "total": total });
        let mut downloads = self.downloads.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(download) = downloads.get_mut(subject)
            && download.last_printed.elapsed() < DOWNLOAD_EVENT_INTERVAL
            && Some(done) != total
        {
            download.unprinted = Some(count);
            return;
        }
        print(&line(subject, "download", count));
        downloads.insert(subject.to_owned(), DownloadState { last_printed: Instant::now(), unprinted: None });
    }
}

/// `subject` is a tool's name, which may be followed by a space and a target.
pub fn line(subject: &str, event: &str, fields: Value) -> String {
    let mut words = subject.split_whitespace();
    let mut object = json!({ "tool": words.next(), "event": event });
    if let Some(target) = words.next() {
        object["target"] = json!(target);
    }
    for (name, value) in fields.as_object().into_iter().flatten() {
        object[name] = value.clone();
    }
    json_line(&object)
}

pub fn error_line(subject: &str, error: &Error) -> String {
    line(subject, "error", json!(error))
}

fn print(line: &str) {
    let _ = io::stderr().write_all(line.as_bytes());
}
