//! `--progress json`: one event a line on stderr, for a program to read.

use std::{
    collections::HashMap,
    io::{self, Write},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::output::json_line;
use crate::model::{Error, Event};

const PAUSE: Duration = Duration::from_millis(100);

/// For each subject, when its bytes were last shown, and any later count.
#[derive(Default)]
pub struct Events(Mutex<HashMap<String, (Instant, Option<Value>)>>);

impl Events {
    pub fn show(&self, subject: &str, event: Event) {
        let mut transfers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (name, message) = match event {
            Event::Bytes { done, total } => {
                let fields = json!({ "bytes": done, "total": total });
                match transfers.get_mut(subject).filter(|(shown, _)| shown.elapsed() < PAUSE && Some(done) != total) {
                    Some((_, waiting)) => *waiting = Some(fields),
                    None => {
                        print(&line(subject, "download", fields));
                        transfers.insert(subject.to_owned(), (Instant::now(), None));
                    }
                }
                return;
            }
            Event::Step(text) => ("step", Some(text)),
            Event::Note(text) => ("note", Some(text)),
            Event::Warning(text) => ("warning", Some(text)),
            Event::Detail(text) => ("detail", Some(text)),
            Event::Done => ("done", None),
        };
        // A transfer's last count is never dropped.
        if let Some((_, Some(fields))) = transfers.remove(subject) {
            print(&line(subject, "download", fields));
        }
        print(&line(subject, name, message.map_or(json!({}), |message| json!({ "message": message }))));
    }
}

/// A subject is a tool's name, and after it any target.
pub fn line(subject: &str, event: &str, fields: Value) -> String {
    let mut words = subject.split_whitespace();
    let mut whole = json!({ "tool": words.next(), "event": event });
    if let (Value::Object(whole), Value::Object(fields)) = (&mut whole, fields) {
        whole.extend(words.next().map(|target| ("target".to_owned(), json!(target))));
        whole.extend(fields);
    }
    json_line(&whole)
}

pub fn error_line(subject: &str, error: &Error) -> String {
    line(subject, "error", json!(error))
}

fn print(line: &str) {
    let _ = io::stderr().write_all(line.as_bytes());
}
