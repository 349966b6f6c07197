//! Hostile inputs through every entry: each gives a true report or an error.
//!
//! `ABUSE_CASES` and `ABUSE_SEED` set the length and the first seed of a longer run.

mod inputs;
mod others;
mod selection;

use std::panic::{AssertUnwindSafe, catch_unwind};

use rayon::prelude::*;

use self::others::{estimate_somehow, learn_somehow, try_the_rest};
use self::selection::select_somehow;
use crate::common::*;

fn case<T: Scalar>(rng: &mut Generator, story: &mut String) -> Result<(), Error> {
    match rng.random_range(0..20) {
        0 => learn_somehow::<T>(rng, story),
        2 => estimate_somehow::<T>(rng, story),
        1 => try_the_rest::<T>(rng),
        _ => select_somehow::<T>(rng, story),
    }
}

#[test]
fn every_entry_gives_a_true_report_or_an_error() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (first, cases): (u64, u64) = (setting("ABUSE_SEED", 0), setting("ABUSE_CASES", 2000));
    let run = |seed: u64| {
        let case = [case::<f32>, case::<f64>, case::<Complex<f32>>, case::<Wide>][seed as usize % 4];
        let mut story = String::new();
        let outcome = catch_unwind(AssertUnwindSafe(|| case(&mut rng(seed), &mut story)));
        outcome.map(|result| result.is_ok()).map_err(|_| format!("seed {seed}: {story}"))
    };
    let outcomes: Vec<Result<bool, String>> = (first..first + cases).into_par_iter().map(run).collect();
    let failures: Vec<&String> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
    failures.iter().for_each(|story| println!("{:.300}", story.replace('\n', " ")));
    let answered = outcomes.iter().filter(|outcome| **outcome == Ok(true)).count();
    println!("{answered} answers, {} errors", outcomes.len() - answered - failures.len());
    assert!(
        failures.is_empty(),
        "{} failures, such as {}",
        failures.len(),
        failures.iter().min_by_key(|story| story.len()).unwrap()
    );
    assert!(2 * answered as u64 >= cases);
}
