//! One IQ over several benchmarks.

use std::collections::{BTreeMap, BTreeSet};

use crate::records::{Composite, CompositeRow, Contestant, Policy, Row};
use crate::{Fraction, Label};

/// A root is seldom a fraction, so the geometric mean is rounded down to this many places.
const GEOMETRIC_PLACES: u32 = 12;

/// The benchmarks that the composite combines, sorted.
pub(super) fn combined<'a>(policy: &Policy, rows: impl Iterator<Item = &'a Row>) -> Vec<Label> {
    if !policy.composite_of.is_empty() {
        return policy.composite_of.clone();
    }
    let with_iq: BTreeSet<&Label> =
        rows.filter(|row| row.iq.is_some()).map(|row| &row.benchmark).collect();
    with_iq.into_iter().cloned().collect()
}

/// A row for each contestant that has an IQ in every one of `benchmarks`.
pub(super) fn rows<'a>(
    method: Composite,
    benchmarks: &[Label],
    rows: impl Iterator<Item = &'a Row>,
) -> Vec<CompositeRow> {
    let mut parts: BTreeMap<&Contestant, Vec<(&Fraction, u64)>> = BTreeMap::new();
    for row in rows.filter(|row| benchmarks.binary_search(&row.benchmark).is_ok()) {
        parts.entry(&row.contestant).or_default().extend(row.iq.iter().map(|iq| (iq, row.samples)));
    }
    let complete = parts.into_iter().filter(|(_, parts)| parts.len() == benchmarks.len());
    complete.filter_map(|(contestant, parts)| combine(method, contestant, &parts)).collect()
}

fn combine(
    method: Composite,
    contestant: &Contestant,
    parts: &[(&Fraction, u64)],
) -> Option<CompositeRow> {
    let samples: u64 = parts.iter().map(|(_, samples)| samples).sum();
    let iqs = parts.iter().map(|(iq, _)| *iq);
    let iq = match method {
        Composite::Arithmetic => iqs.sum::<Fraction>().checked_div(&(parts.len() as u64).into())?,
        Composite::Geometric => iqs
            .fold(Fraction::one(), |product, iq| &product * iq)
            .root(u32::try_from(parts.len()).ok()?.try_into().ok()?, GEOMETRIC_PLACES),
        Composite::SampleWeighted => (parts.iter())
            .fold(Fraction::zero(), |sum, (iq, samples)| &sum + &(*iq * &(*samples).into()))
            .checked_div(&samples.into())?,
    };
    Some(CompositeRow { contestant: contestant.clone(), iq, samples })
}
