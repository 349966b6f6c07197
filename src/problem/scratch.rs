//! The working memory that a thread keeps from solve to solve.

use std::any::Any;
use std::cell::RefCell;

/// One value of each type that a solver has asked for. Nothing in it may affect a result.
#[derive(Default)]
pub struct Scratch(RefCell<Vec<Box<dyn Any>>>);

impl Scratch {
    /// Runs `work` with the kept `W`, or with a new one if that is in use.
    #[inline]
    pub fn lend<W: Default + 'static, R>(&self, work: impl FnOnce(&mut W) -> R) -> R {
        let mut kept = self.take::<W>();
        let result = work(&mut kept);
        self.0.borrow_mut().push(kept);
        result
    }

    fn take<W: Default + 'static>(&self) -> Box<W> {
        let mut all = self.0.borrow_mut();
        let position = all.iter().rposition(|kept| kept.is::<W>());
        position.and_then(|position| all.swap_remove(position).downcast().ok()).unwrap_or_default()
    }
}
