//! Many signals, shared out among threads in segments that do not depend on their number.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::{Job, Run, Workspace};
use crate::codes::Segment;
use crate::plan::pursuit::shortest_segment;
use crate::signal::Signals;
use crate::{BasisSelector, Codes, Error, Scalar};

pub fn batch<T: Scalar>(
    job: &Job<T>,
    signals: Signals<T>,
    observed: Option<&DMatrix<bool>>,
) -> Result<Codes<T>, Error> {
    job.validate("signals", signals.shape(), observed.map(DMatrix::shape), false)?;
    let (len, (rows, atoms)) = (signals.count(), job.dict.shape());
    let monitor = job.monitor(len);
    let (run, route) = Run { traced: false, ..Run::new(job, &monitor) }.for_separate(len, observed.is_some())?;

    // Long enough to be worth a task and to fill GEMM's blocks, short enough to balance the threads.
    let work = rows.saturating_mul(atoms);
    let shortest = match (job.selector.profile().is_pursuit(), route.is_some_and(|route| route.plan.in_products)) {
        (true, true) => ((1 << 20) / work).clamp(64, 192),
        (true, false) => ((1 << 18) / work).clamp(1, 64),
        (false, _) => 1,
    };
    let shortest = route.map_or(1, |route| shortest_segment(route.plan.source)).max(shortest);
    let segments = (len / shortest).clamp(1, 48.max(len / 1536));
    let segment_len = len.div_ceil(segments).max(1);

    let solve = |index: usize| {
        let columns = index * segment_len..len.min((index + 1) * segment_len);
        let expected = Some(job.stop.parts().1).filter(|&budget| budget <= rows.min(atoms)).unwrap_or(0);
        let mut segment = Segment::with_capacity(columns.len(), columns.len() * expected.min(64));
        Workspace::lend(job, |Workspace { queue, scratch, .. }| {
            let input = (signals, observed.map(DMatrix::as_slice));
            queue.solve((run, route), input, columns, scratch, &mut |fit| segment.push(fit))
        })?;
        segment.shrink_to_fit();
        Ok(segment)
    };
    let count = len.div_ceil(segment_len);
    // All results first, so that the error is that of the first bad column on any number of threads.
    let results: Vec<Result<Segment<T>, Error>> = if count > 1 && rayon::current_num_threads() > 1 {
        (0..count).into_par_iter().with_max_len(1).map(solve).collect()
    } else {
        (0..count).map(solve).collect()
    };
    Ok(Codes { segments: results.into_iter().collect::<Result<_, _>>()?, segment_len, rows, atoms, len })
}
