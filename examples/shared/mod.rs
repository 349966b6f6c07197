//! What the examples share. Each uses only some of it.
#![allow(dead_code)]

pub mod patches;
pub mod picture;
pub mod plot;
pub mod sound;
pub mod table;

use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressStyle};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Prints an error as a sentence, where returning it from `main` would print its debug form.
pub fn exit(outcome: Outcome) -> ExitCode {
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

pub fn progress_bar(label: &'static str, len: usize) -> Outcome<ProgressBar> {
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent}% {msg}")?;
    Ok(ProgressBar::new(len as u64).with_style(style).with_prefix(label))
}
