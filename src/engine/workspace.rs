//! The memory that a thread keeps from call to call.

use super::Job;
use super::separate::Queue;
use crate::dictionary::checking;
use crate::kernel::allocated_bytes;
use crate::problem::Scratch;
use crate::{Error, Scalar};

/// A thread keeps its workspace for the next call if that holds up to about this many bytes.
const KEEP_UP_TO: usize = 32 << 20;

#[derive(Default)]
pub struct Workspace<T: Scalar> {
    pub(super) queue: Queue<T>,
    pub(super) scratch: Scratch,
    /// The bytes of all buffers that were made while this workspace was in use.
    bytes: usize,
}

impl<T: Scalar> Workspace<T> {
    /// Runs `work` with this thread's workspace. Nothing in it affects a result.
    pub(super) fn lend<R>(job: &Job<T>, work: impl FnOnce(&mut Self) -> Result<R, Error>) -> Result<R, Error> {
        let mut workspace = T::swap_workspace(None).unwrap_or_default();
        let (before, result) = (allocated_bytes(), checking(|| work(&mut workspace)));
        workspace.bytes = workspace.bytes.saturating_add(allocated_bytes().wrapping_sub(before));
        // A few plain vectors of either length come on top of the buffers.
        let (rows, count) = job.dict.shape();
        if workspace.bytes.saturating_add(32 * (rows + count)) <= KEEP_UP_TO {
            T::swap_workspace(Some(workspace));
        }
        result
    }
}
