//! Adding and removing components until the stop rule is content.

use super::model::{STRIP, Solution};
use super::refine::Refiner;
use super::rule::Rule;
use super::scan::Scan;
use super::spacing::{COLOURED, DECISIVE, NEIGHBOURHOOD, Spacing};
use crate::{Error, Scalar};

/// How far refinement goes during the search and at its end, in the noise's energy per sample.
const ROUGH: f64 = 0.03;
const FINE: f64 = 1e-6;
/// Peaks over this share of the highest are worth a look.
const RIVAL: f32 = 0.25;
/// Peaks join together only if this share of each is new, and no more than so many at once.
const NOVEL: f64 = 0.93;
const AT_ONCE: usize = 64;
/// Evidence under this share of the signals' energy may be rounding in the normal equations.
const NEGLIGIBLE: f64 = 1e-10;
/// A start is refined if it would be justified with this many times the gain that it promises.
const HOPE: f64 = 1.3;

pub struct Search<'a, W: Scalar> {
    pub refiner: Refiner<'a, W>,
    pub scan: Scan<'a>,
    pub rule: Rule,
    /// The most components that the data and the size limit allow.
    pub room: usize,
}

impl<W: Scalar<Part = f64>> Search<'_, W> {
    /// The whole search, from the fit of the fixed columns.
    pub fn run(&mut self, empty: &Solution<W>) -> Result<Option<Solution<W>>, Error> {
        let Some(mut fit) = self.settle(empty)? else { return Ok(None) };
        if let Some(spacing) = self.doubts(&fit)? {
            self.refiner.spacing = Some(spacing);
            let met = |fit: &Solution<W>, rule: &Rule| rule.is_met(fit.misfit, fit.count());
            match self.settle(empty)?.filter(|spaced| met(spaced, &self.rule) || !met(&fit, &self.rule)) {
                Some(spaced) => fit = spaced,
                None => self.refiner.spacing = None,
            }
        }
        // The answer is plain least squares, unless the ridge alone keeps components from cancelling.
        let allowance = std::mem::replace(&mut self.refiner.allowance, f64::INFINITY);
        let start = self.refiner.model.solve(self.refiner.step(&fit, 0.0).0, 0.0)?;
        let start =
            if start.misfit <= fit.misfit { start } else { self.refiner.model.solve(fit.parameters.clone(), 0.0)? };
        let plain = self.refiner.refine(start, FINE)?;
        self.refiner.allowance = allowance;
        let bounded = plain.energies.iter().zip(&fit.energies).all(|(plain, held)| *plain <= 2.0 * held);
        Ok(Some(if bounded && plain.misfit <= fit.misfit { plain } else { fit }))
    }

    /// Grows and prunes in turn, while that exchanges components for better ones.
    fn settle(&mut self, empty: &Solution<W>) -> Result<Option<Solution<W>>, Error> {
        let mut best: Option<Solution<W>> = None;
        for _ in 0..4 {
            let before = best.as_ref().unwrap_or(empty);
            let Some(grown) = self.advance(before)? else { break };
            let (peak, fit) = (grown.count(), self.prune(grown)?);
            let is_better = match fit.count().cmp(&before.count()) {
                std::cmp::Ordering::Less => !self.rule.justifies(fit.misfit, before.misfit, before.count()),
                _ => fit.misfit < before.misfit * (1.0 - 1e-9),
            };
            let again = is_better && fit.count() < peak && fit.misfit < before.misfit * (1.0 - 1.0 / self.rule.data);
            best = if is_better { Some(fit) } else { best };
            if !again {
                break;
            }
        }
        Ok(best)
    }

    /// Adds components up to the last that is justified, and one beyond the budget.
    fn advance(&mut self, start: &Solution<W>) -> Result<Option<Solution<W>>, Error> {
        let (mut justified, mut ahead): (Option<Solution<W>>, Option<Solution<W>>) = (None, None);
        loop {
            let last = justified.as_ref().unwrap_or(start);
            let fit = ahead.as_ref().unwrap_or(last);
            let (count, idle) = (fit.count(), fit.count() - last.count());
            let most = self.room.min(self.rule.goal.budget.saturating_add(1));
            if count >= most || self.rule.is_met(fit.misfit, count) || idle > (self.room / 2).clamp(2, 32) {
                return Ok(justified);
            }
            // Many components of one size pass for noise until most of them are found.
            let blind = self.rule.goal.auto && last.count() == 0 && idle < (self.room / 4).clamp(2, 8);
            match self.grow(fit, blind)? {
                Some(next) if self.rule.justifies(fit.misfit, next.misfit, count + 1) => {
                    (justified, ahead) = (Some(next), None)
                }
                Some(next) => ahead = Some(next),
                None => return Ok(justified),
            }
        }
    }

    /// The better of a fit with the highest peaks added and one with a component split in two. Unless it is
    /// `blind`, it gives up on a start that is far from justified.
    fn grow(&mut self, fit: &Solution<W>, blind: bool) -> Result<Option<Solution<W>>, Error> {
        self.score(fit)?;
        let mut peaks = self.scan.peaks(if self.refiner.spacing.is_some() { 0.0 } else { RIVAL });
        peaks.retain(|(_, point)| self.fits_in(&fit.parameters, point));
        let Some(&(top, _)) = peaks.first() else { return Ok(None) };
        let (count, ridge, flatness) = (fit.count(), self.refiner.ridge(fit), self.scan.flatness());
        let mut added = self.refiner.model.solve(self.with_peaks(fit, &peaks, flatness), ridge)?;
        // A peak that resembles other atoms may be their side lobe.
        let novel = |k: usize| k <= count || added.novelty[k] > NOVEL;
        if !(0..added.count()).all(novel) {
            added = self.refiner.model.solve(self.chosen(&added, novel), ridge)?;
        }
        let split = self.split(fit, top).map(|parameters| self.refiner.model.solve(parameters, ridge)).transpose()?;

        let mut best: Option<Solution<W>> = None;
        for start in [added].into_iter().chain(split) {
            let forecast = (start.misfit - self.refiner.step(&start, 0.0).1).max(0.0);
            let gain = HOPE * (fit.misfit - forecast);
            // Where peaks stand out, the noise is less than the misfit.
            let noise = if self.rule.goal.auto { flatness * forecast } else { (fit.misfit - gain).max(0.0) };
            let may_win = best
                .as_ref()
                .is_none_or(|best| forecast < best.misfit + (0.1 * best.misfit).min(0.5 * (fit.misfit - best.misfit)));
            if may_win && (blind || self.rule.justifies(noise + gain, noise, count + 1)) {
                let next = self.refiner.refine(start, ROUGH)?;
                best = best.filter(|best| best.misfit <= next.misfit).or(Some(next));
            }
        }
        Ok(best.filter(|best| best.misfit < fit.misfit))
    }

    /// The parameters with the highest peak added, and those of its rivals that the stop rule will want.
    fn with_peaks(&self, fit: &Solution<W>, peaks: &[(f64, Vec<f64>)], flatness: f64) -> Vec<f64> {
        let (top, mut count) = (peaks[0].0, fit.count() + 1);
        let (mut parameters, mut left) = ([&fit.parameters[..], &peaks[0].1].concat(), 1.0 - top);
        let most = self.room.min(self.rule.goal.budget).min(fit.count() + AT_ONCE);
        for (share, point) in peaks[1..].iter().take_while(|(share, _)| *share > f64::from(RIVAL) * top) {
            let without = flatness.max(top + share) * fit.misfit;
            let wanted = count < most && *share <= 1.2 * left && !self.rule.is_met(left * fit.misfit, count);
            if !wanted || !self.rule.justifies(without, without - share * fit.misfit, count + 1) {
                break;
            }
            if self.fits_in(&parameters, point) {
                parameters.extend(point);
                (left, count) = (left - share, count + 1);
            }
        }
        parameters
    }

    /// Scores the grid. In a long record the other components change a score too little to repay a transform each.
    fn score(&mut self, fit: &Solution<W>) -> Result<(), Error> {
        let rows = fit.residual.nrows();
        let span = self.refiner.model.write(if rows <= STRIP { &fit.parameters } else { &[] }, 0, rows)?;
        self.scan.score(fit.residual.as_slice(), fit.misfit, span, rows)
    }

    fn fits_in(&self, parameters: &[f64], point: &[f64]) -> bool {
        let allows = |spacing: &Spacing| !spacing.is_broken(&[point, parameters].concat(), 0);
        self.refiner.spacing.as_ref().is_none_or(allows)
    }

    /// The parameters with one component split in two: that with the highest scores beside it, if they rival `top`.
    fn split(&self, fit: &Solution<W>, top: f64) -> Option<Vec<f64>> {
        let axes = &self.refiner.axes;
        let point = |index: usize| &fit.parameters[index - index % axes.len()..][..axes.len()];
        let beside = |index: usize| {
            self.scan.around(point(index), index % axes.len(), 1.25).fold(0.0, |top, near| near.0.max(top))
        };
        let allowed = (0..fit.parameters.len()).filter(|&index| self.fits_in(&fit.parameters, point(index)));
        let (score, index) = allowed.map(|index| (beside(index), index)).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let (which, mut parameters) = (index % axes.len(), [&fit.parameters[..], point(index)].concat());
        let ends = self
            .scan
            .around(point(index), which, 0.25)
            .fold((f64::MAX, f64::MIN), |ends, near| (near.1.min(ends.0), near.1));
        let offset = 0.4 * (ends.1 - ends.0);
        parameters[index] = axes[which].confine(fit.parameters[index] - offset);
        parameters[fit.parameters.len() + which] = axes[which].confine(fit.parameters[index] + offset);
        (score > f64::from(RIVAL) * top).then_some(parameters)
    }

    /// Removes components while the budget is exceeded or one is not justified.
    fn prune(&mut self, mut fit: Solution<W>) -> Result<Solution<W>, Error> {
        // Specks beside a component make up for a slight error in it, and only together can they go.
        let is_seen = |k: usize| fit.energies[k] > NEGLIGIBLE * self.rule.energy;
        if !(0..fit.count()).all(is_seen) {
            let start = self.refiner.model.solve(self.chosen(&fit, is_seen), self.refiner.ridge(&fit))?;
            let clean = self.refiner.refine(start, ROUGH)?;
            if self.rule.is_met(clean.misfit, clean.count()) {
                fit = clean;
            }
        }
        loop {
            let count = fit.count();
            let is_spare =
                |rule: &Rule, without: f64| count > rule.goal.budget || !rule.justifies(without, fit.misfit, count);
            let mut weakest: Vec<(usize, f64)> = self.refiner.evidence(&fit).into_iter().enumerate().collect();
            weakest.sort_by(|a, b| a.1.total_cmp(&b.1));
            let mut best: Option<Solution<W>> = None;
            // The evidence for close components falls short of their true worth, so only a refit can tell.
            for (k, evidence) in weakest.into_iter().take(4) {
                let without = fit.misfit + (evidence - NEGLIGIBLE * self.rule.energy).max(0.0);
                if !is_spare(&self.rule, without) || best.as_ref().is_some_and(|best| best.misfit <= without) {
                    break;
                }
                let next = self.without(&fit, k)?;
                if is_spare(&self.rule, next.misfit) {
                    best = best.filter(|best| best.misfit <= next.misfit).or(Some(next));
                }
            }
            let Some(next) = best else { return Ok(fit) };
            fit = next;
        }
    }

    fn without(&mut self, fit: &Solution<W>, component: usize) -> Result<Solution<W>, Error> {
        let start = self.refiner.model.solve(self.chosen(fit, |k| k != component), self.refiner.ridge(fit))?;
        self.refiner.refine(start, ROUGH)
    }

    fn chosen(&self, fit: &Solution<W>, keep: impl Fn(usize) -> bool) -> Vec<f64> {
        let points = fit.parameters.chunks(self.refiner.axes.len()).enumerate();
        points.filter(|&(k, _)| keep(k)).flat_map(|(_, point)| point).copied().collect()
    }

    /// The spacing to search with again, if some close tones do not stand out from the noise beside them.
    fn doubts(&mut self, fit: &Solution<W>) -> Result<Option<Spacing>, Error> {
        let model = &self.refiner.model;
        let Some(waves) = model.family.waves().filter(|waves| waves.dampings.is_none()) else { return Ok(None) };
        let (bin, images) = (waves.span.recip(), model.fixed.ncols() + usize::from(!W::COMPLEX));
        let slowest = if images > 0 { 0.25 * bin * (images + 1) as f64 } else { 0.0 };
        let mut spacing = Spacing { bin, slowest, exempt: Vec::new() };
        let mut close: Vec<usize> = (0..fit.count()).filter(|&k| spacing.is_broken(&fit.parameters, k)).collect();
        if close.is_empty() || fit.misfit <= self.refiner.rounding {
            return Ok(None);
        }
        self.score(fit)?;
        let (white, mut doubted) =
            ((fit.misfit + self.rule.unseen) * self.rule.amplitudes / self.rule.freedom(fit.count()), Vec::new());
        // A refit measures a tone's worth better than its evidence does, but is affordable only for the strongest.
        close.sort_by(|&a, &b| fit.energies[b].total_cmp(&fit.energies[a]));
        let evidence = self.refiner.evidence(fit);
        for (rank, k) in close.into_iter().enumerate() {
            let powers =
                self.scan.around(&fit.parameters[k..=k], 0, NEIGHBOURHOOD).map(|(score, at)| (score * fit.misfit, at));
            let noise = spacing.noise(powers, &fit.parameters, &fit.energies);
            let is_doubted = noise > COLOURED * white
                && evidence[k] < DECISIVE * noise
                && (rank >= 8 || self.without(fit, k)?.misfit - fit.misfit < DECISIVE * noise);
            if is_doubted { &mut doubted } else { &mut spacing.exempt }.push(fit.parameters[k]);
        }
        spacing.exempt.retain(|place| doubted.iter().all(|other| (place - other).abs() >= bin));
        Ok((!doubted.is_empty()).then_some(spacing))
    }
}
