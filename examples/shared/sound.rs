//! Sounds that are read a little at a time, with their channels mixed down.

use std::fs::File;
use std::panic;
use std::path::Path;

use rodio::{Decoder, Source};

use super::Outcome;

pub struct Sound {
    pub samples: Box<dyn Iterator<Item = f32>>,
    pub len: usize,
    pub rate: u32,
}

/// A program that writes to a pipe cannot go back to its header, and announces at least this many samples.
const UNKNOWN_LENGTH: f64 = 2.6e8;

impl Sound {
    /// The start of a WAV file, which is read through once to check it.
    pub fn open(path: &Path, seconds: f64) -> Outcome<Self> {
        // The decoder panics on some headers.
        let hook = panic::take_hook();
        panic::set_hook(Box::new(|_| ()));
        let checked = panic::catch_unwind(|| Self::decode(path)?.check(seconds));
        panic::set_hook(hook);
        let len =
            checked.unwrap_or_else(|_| Err("the header is damaged: its sample rate or a size is impossible".into()))?;
        let sound = Self::decode(path)?;
        Ok(Self { samples: Box::new(sound.samples.take(len)), len, ..sound })
    }

    /// The length is that of the header, or zero if that does not know.
    fn decode(path: &Path) -> Outcome<Self> {
        let mut decoder =
            Decoder::try_from(File::open(path)?).map_err(|error| format!("not a readable WAV file: {error}"))?;
        let (rate, channels) = (decoder.sample_rate().get(), decoder.channels().get());
        let announced = decoder.total_duration().unwrap_or_default().as_secs_f64() * f64::from(rate);
        let len = if announced * f64::from(channels) < UNKNOWN_LENGTH { announced.round() as usize } else { 0 };
        let mixed = move || (0..channels).map(|_| Some(decoder.next()? / f32::from(channels))).sum();
        Ok(Self { samples: Box::new(std::iter::from_fn(mixed)), len, rate })
    }

    /// How many samples there are in the first `seconds`.
    fn check(self, seconds: f64) -> Outcome<usize> {
        let (rate, mut len, mut is_heard) = (f64::from(self.rate), 0, false);
        if !(100.0..=4e6).contains(&rate) {
            return Err(format!("the header is damaged: it gives a sample rate of {rate} Hz").into());
        }
        let wanted = (seconds * rate).ceil() as usize;
        for sample in self.samples.take(wanted) {
            if !sample.is_finite() {
                return Err(format!("sample {len} is {sample}").into());
            }
            (len, is_heard) = (len + 1, is_heard || sample != 0.0);
        }
        if len < self.len.min(wanted) {
            let (found, announced) = (len as f64 / rate, self.len as f64 / rate);
            Err(format!("it ends after {found:.3} s of the {announced:.3} s in its header; --seconds takes the start")
                .into())
        } else if len == 0 {
            Err("the header announces no samples".into())
        } else if !is_heard {
            Err("the sum of the channels is silent".into())
        } else {
            Ok(len)
        }
    }
}
