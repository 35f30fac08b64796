//! An order for trials that a table only counts.

use std::collections::BTreeMap;

use benchproof_rules::records::{Contestant, Policy};

/// One pass, in fixed point.
const WHOLE: u128 = 1 << 64;

/// Spreads a task's passes evenly. A window cuts them at a whole number, so what that rounds off
/// is carried to the contestant's next task: or else 1 of 10 on every task would score 0.
pub(super) struct Spreader {
    window: u64,
    /// Each is under `WHOLE`.
    carried: BTreeMap<Contestant, u128>,
}

impl Spreader {
    /// Where all trials count, the order can matter only under another policy, such as the default.
    pub(super) fn new(policy: &Policy) -> Self {
        let window = policy.window.or(Policy::default().window);
        Self { window: window.map_or(u64::MAX, u64::from), carried: BTreeMap::new() }
    }

    /// Each trial's 0 or 1.
    pub(super) fn spread(
        &mut self,
        who: &Contestant,
        passed: u64,
        attempted: u64,
    ) -> impl Iterator<Item = u64> + use<> {
        let carried = self.carried.entry(who.clone()).or_insert(WHOLE / 2);
        let start = *carried;
        let after = move |trials: u64| {
            start + u128::from(trials * passed) * WHOLE / u128::from(attempted.max(1))
        };
        *carried = after(attempted.saturating_sub(self.window)) % WHOLE;
        (0..attempted).map(move |at| u64::from(after(at + 1) / WHOLE > after(at) / WHOLE))
    }
}
