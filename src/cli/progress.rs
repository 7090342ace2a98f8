//! Shows events on stderr. Steps appear as a bar for each subject on a terminal, and as lines only with `--verbose`.

use std::{
    collections::HashMap,
    io::Write,
    sync::{Mutex, PoisonError},
};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::{
    events::EventStream,
    terminal::{WARNING, printable},
};
use crate::model::{Env, Event};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum ProgressFormat {
    #[default]
    Text,
    Json,
}

pub struct Progress {
    events: Option<EventStream>,
    verbosity: Verbosity,
    /// Hidden when stderr is no terminal.
    screen: MultiProgress,
    bars: Mutex<HashMap<String, Bar>>,
}

struct Bar {
    bar: ProgressBar,
    shows_bytes: bool,
}

const STEP: &str = "{spinner:.cyan} {prefix:10.bold} {wide_msg}";
const BYTES: &str = "{spinner:.cyan} {prefix:10.bold} {wide_bar:.cyan/dim} {decimal_bytes:>9} / {decimal_total_bytes:<9} {decimal_bytes_per_sec:>11} {eta:>3} left";
const BYTES_WITHOUT_END: &str = "{spinner:.cyan} {prefix:10.bold} {decimal_bytes:>9} {decimal_bytes_per_sec:>11}";

impl Progress {
    pub fn new(verbosity: Verbosity, format: ProgressFormat, env: &Env) -> Self {
        let screen = MultiProgress::new();
        // direnv prints its own lines while it waits for hatpin, and a bar above such a line cannot be erased.
        if env.var("DIRENV_IN_ENVRC").is_some() {
            screen.set_draw_target(ProgressDrawTarget::hidden());
        }
        Self {
            events: if format == ProgressFormat::Json { Some(EventStream::default()) } else { None },
            verbosity,
            screen,
            bars: Mutex::default(),
        }
    }

    pub fn show(&self, subject: &str, event: Event) {
        if let Some(events) = &self.events {
            if self.verbosity == Verbosity::Verbose || !matches!(event, Event::Detail(_)) {
                events.show(subject, event);
            }
            return;
        }
        let has_bar = self.verbosity > Verbosity::Quiet && !subject.is_empty() && !self.screen.is_hidden();
        match event {
            Event::Warning(text) => self.line(&format!("{WARNING}warning{WARNING:#}: "), subject, &text),
            Event::Note(text) if self.verbosity > Verbosity::Quiet => self.line("", subject, &text),
            Event::Detail(text) if self.verbosity == Verbosity::Verbose => self.line("", subject, &text),
            Event::Step(text) => {
                if self.verbosity == Verbosity::Verbose {
                    self.line("", subject, &text);
                }
                if has_bar {
                    self.with_bar(subject, |bar| bar.step(&text));
                }
            }
            Event::Bytes { done, total } if has_bar => self.with_bar(subject, |bar| bar.bytes(done, total)),
            Event::Done if has_bar => {
                if let Some(Bar { bar, .. }) = self.bars.lock().unwrap_or_else(PoisonError::into_inner).remove(subject)
                {
                    bar.finish_and_clear();
                }
            }
            _ => {}
        }
    }

    pub fn tick(&self) {
        self.bars.lock().unwrap_or_else(PoisonError::into_inner).values().for_each(|bar| bar.bar.tick());
    }

    /// Nothing is drawn after this.
    pub fn clear(&self) {
        let _ = self.screen.clear();
        self.screen.set_draw_target(ProgressDrawTarget::hidden());
    }

    fn line(&self, label: &str, subject: &str, text: &str) {
        let separator = if subject.is_empty() { "" } else { ": " };
        let line = format!("{label}{subject}{separator}{}\n", printable(text));
        let _ = self.screen.suspend(|| anstream::stderr().lock().write_all(line.as_bytes()));
    }

    fn with_bar(&self, subject: &str, change: impl FnOnce(&mut Bar)) {
        let mut bars = self.bars.lock().unwrap_or_else(PoisonError::into_inner);
        change(bars.entry(subject.to_owned()).or_insert_with(|| {
            let bar = self.screen.add(ProgressBar::no_length().with_style(style(STEP)).with_prefix(subject.to_owned()));
            Bar { bar, shows_bytes: false }
        }));
    }
}

impl Bar {
    fn step(&mut self, text: &str) {
        self.shows_bytes = false;
        self.bar.set_style(style(STEP));
        self.bar.set_message(printable(text).replace('\n', " "));
    }

    fn bytes(&mut self, done: u64, total: Option<u64>) {
        self.bar.set_position(done);
        if !self.shows_bytes {
            self.shows_bytes = true;
            self.bar.set_length(total.unwrap_or(u64::MAX));
            self.bar.set_style(style(if total.is_some() { BYTES } else { BYTES_WITHOUT_END }));
            self.bar.reset_eta();
        }
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("━╸─")
}
