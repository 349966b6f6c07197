//! A call's plan, with the tables that it names.

use crate::dictionary::{Gram, Store};
use crate::kernel::Element;
use crate::kernel::quantized::Quantized;
use crate::plan::{Call, Load, Machine, Plan, Profile, Settings, Source, check_environment};
use crate::tables::Tables;
use crate::watch::Monitor;
use crate::{Error, Problem, Scalar};

#[derive(Clone, Copy)]
pub struct Route<'a, T: Scalar> {
    pub plan: Plan,
    /// At most one of the two. A plan in single precision has neither: its tables are the dictionary's copy's.
    pub gram: Option<Gram<'a, T>>,
    pub screen: Option<&'a Quantized>,
}

impl<'a, T: Scalar> Route<'a, T> {
    /// Chooses the plan, and builds the tables that the dictionary does not have yet.
    pub fn prepare(
        store: &'a Store<T>,
        settings: &Settings,
        profile: Profile,
        budget: usize,
        load: Load,
        monitor: &Monitor,
    ) -> Result<Self, Error> {
        check_environment()?;
        let call = Call {
            rows: store.rows,
            atoms: store.count,
            dense: store.dense().is_some(),
            grouped: store.groups.is_some(),
            crowding: store.dense().map_or(0.0, |dense| dense.crowding),
            table_bytes: settings.table_bytes,
            profile,
            budget,
            load,
        };
        let chosen = || Plan::choose::<T>(&call, &Machine::this());
        let plan = settings.forced.map_or_else(chosen, |forced| forced.allowed_by::<T>(&call));
        let mut route = Self { plan, gram: None, screen: None };
        match store.dense() {
            None => {}
            Some(dense) if plan.source == Source::Screen => route.screen = Some(dense.screen(&store.gains)),
            Some(dense) if plan.single => {
                let copy = dense.single(&store.gains);
                prepare_tables(&copy.tables, &copy.gains, &plan, load, monitor)?;
            }
            Some(dense) => route.gram = prepare_tables(&dense.tables, &store.gains, &plan, load, monitor)?,
        }
        Ok(route)
    }
}

impl<'a, T: Scalar> Problem<'a, T> {
    /// All of G, whatever the plan, if the dictionary is a matrix.
    pub(crate) fn whole_gram(&self) -> Result<Option<Gram<'a, T>>, Error> {
        let store = self.atoms.store;
        store
            .dense()
            .map_or(Ok(None), |dense| dense.tables.gram_for(Source::WholeGram, &store.gains, false, self.monitor))
    }
}

fn prepare_tables<'a, T: Element>(
    tables: &'a Tables<T>,
    gains: &'a [T::Part],
    plan: &Plan,
    load: Load,
    monitor: &Monitor,
) -> Result<Option<Gram<'a, T>>, Error> {
    let (Load::Separate(signals) | Load::Masked(signals) | Load::Joint(signals)) = load;
    if plan.room_for_copy && signals >= 4 {
        // With no table that is built at once, each pick needs a product too.
        tables.matrix.expect(if matches!(load, Load::Joint(_)) { signals } else { 8 * signals });
    }
    tables.gram_for(plan.source, gains, load.supports() > 1, monitor)
}
