//! The fields of rows, runs and policies, in the order in which they are exported.

use benchproof_rules::records::{Measure, Policy, Tokens};
use benchproof_rules::{Fraction, Ledger, Run};

use super::field::{Field, decimal, float, integer, list, maybe, text};
use crate::figures::{Figures, tests_passed};
use crate::words::{run_id, timestamp};

/// A field's name, and how to get it.
pub(super) type Column<T> = (&'static str, fn(&T) -> Field);

fn if_measure(figures: &Figures<'_>, measure: Measure, score: &Option<Fraction>) -> Field {
    maybe(score.as_ref().filter(|_| figures.row.measure == measure), decimal)
}

pub(super) fn of_rows<'a>() -> Vec<Column<Figures<'a>>> {
    vec![
        ("benchmark", |it| text(&it.row.benchmark)),
        ("agent", |it| text(&it.row.contestant.agent)),
        ("model", |it| maybe(it.row.contestant.model.as_ref(), text)),
        ("effort", |it| maybe(it.row.contestant.effort.as_ref(), text)),
        ("iq", |it| if_measure(it, Measure::Iq, &it.score)),
        ("pass_rate", |it| if_measure(it, Measure::PassRate, &it.score)),
        ("interval_low", |it| maybe(it.interval.map(|it| it.low), float)),
        ("interval_high", |it| maybe(it.interval.map(|it| it.high), float)),
        ("standard_error", |it| maybe(it.interval.map(|it| it.standard_error), float)),
        ("reward_sum", |it| decimal(&it.row.reward_sum)),
        ("samples", |it| integer(it.row.samples)),
        ("full_samples", |it| maybe(it.full_samples, integer)),
        ("tasks", |it| integer(it.row.tasks)),
        ("benchmark_tasks", |it| integer(it.benchmark_tasks)),
        ("superseded", |it| integer(it.superseded)),
        ("waiting", |it| integer(it.row.left_out.waiting)),
        ("errors", |it| integer(it.row.left_out.errors)),
        ("abandoned", |it| integer(it.row.left_out.abandoned)),
        ("frozen", |it| integer(it.row.left_out.frozen)),
        ("not_comparable", |it| integer(it.row.left_out.not_comparable)),
        ("disputed", |it| integer(it.row.left_out.disputed)),
        ("void", |it| integer(it.row.left_out.void)),
        ("iq_with_errors", |it| if_measure(it, Measure::Iq, &it.score_with_errors)),
        ("pass_rate_with_errors", |it| if_measure(it, Measure::PassRate, &it.score_with_errors)),
        ("agent_versions", |it| list(it.agent_versions.keys())),
        ("k", |it| integer(it.k)),
        ("pass_at_k", |it| maybe(it.pass_at_k, float)),
        ("partial", |it| maybe(it.partial, float)),
        ("f2p", |it| maybe(it.fail_to_pass, float)),
        ("cost_usd", |it| maybe(it.spending.usd.as_ref(), decimal)),
        ("priced_samples", |it| integer(it.spending.priced)),
        ("minutes", |it| maybe(it.spending.minutes, float)),
        ("steps", |it| maybe(it.spending.steps, float)),
        ("tokens", |it| maybe(it.spending.tokens, float)),
        ("cache_hit_rate", |it| maybe(it.spending.cache_hit_rate, float)),
        ("cost_index", |it| maybe(it.spending.cost_index, float)),
        ("frontier", |it| Field::Bool(it.on_frontier)),
        ("declining", |it| Field::Bool(it.decline.is_some())),
        ("decline", |it| maybe(it.decline.map(|it| it.fall), float)),
        ("rank", |it| maybe(it.rank, integer)),
        ("provisional", |it| Field::Bool(it.provisional.is_some())),
        ("probation", |it| integer(it.row.left_out.probation)),
        ("rank_best", |it| maybe(it.rank_range, |(best, _)| integer(best))),
        ("rank_worst", |it| maybe(it.rank_range, |(_, worst)| integer(worst))),
        ("stated_cost_usd", |it| maybe(it.spending.stated_usd.as_ref(), decimal)),
        ("decline_beyond_noise", |it| maybe(it.decline, |it| Field::Bool(it.is_beyond_noise))),
        ("decline_earlier_version", |it| maybe(it.decline.and_then(|it| it.earlier_version), text)),
    ]
}

fn tokens(run: &Run<'_>, pick: fn(Tokens) -> u64) -> Field {
    maybe(run.usage, |usage| integer(pick(usage.total)))
}

pub(super) fn of_runs<'a>() -> Vec<Column<(&'a Run<'a>, &'a Ledger)>> {
    vec![
        ("benchmark", |(run, _)| text(run.benchmark)),
        ("task", |(run, _)| text(run.task)),
        ("agent", |(run, _)| text(&run.contestant.agent)),
        ("model", |(run, _)| maybe(run.contestant.model.as_ref(), text)),
        ("effort", |(run, _)| maybe(run.contestant.effort.as_ref(), text)),
        ("agent_version", |(run, _)| maybe(run.agent_version, text)),
        ("status", |(run, _)| text(run.status)),
        ("reward", |(run, _)| maybe(run.reward, decimal)),
        ("reward_fraction", |(run, _)| maybe(run.reward, text)),
        ("partial", |(run, _)| maybe(tests_passed(run).map(|(partial, _)| partial), float)),
        ("f2p", |(run, _)| maybe(tests_passed(run).map(|(_, fail_to_pass)| fail_to_pass), float)),
        ("time", |(run, _)| text(timestamp(run.time))),
        ("minutes", |(run, _)| maybe(run.minutes(), float)),
        ("steps", |(run, _)| maybe(run.steps, integer)),
        ("input_tokens", |(run, _)| tokens(run, Tokens::prompt)),
        ("cache_read_tokens", |(run, _)| tokens(run, |it| it.cache_read)),
        ("cache_write_tokens", |(run, _)| tokens(run, |it| it.cache_write)),
        ("output_tokens", |(run, _)| tokens(run, |it| it.output)),
        ("usage_complete", |(run, _)| maybe(run.usage, |usage| Field::Bool(usage.complete))),
        ("cost_usd", |(run, ledger)| maybe(ledger.cost_of(run).as_ref(), decimal)),
        ("entry", |(run, _)| integer(run.index)),
        ("part", |(run, _)| integer(run.part)),
        ("record", |(run, _)| text(run.id)),
        ("grade", |(run, _)| maybe(run.grade, |grade| text(grade.id))),
        ("id", |(run, _)| text(run_id(run))),
        ("stated_cost_usd", |(run, _)| {
            maybe(run.trial.and_then(|it| it.cost_usd.as_ref()), decimal)
        }),
    ]
}

pub(super) fn of_policy() -> Vec<Column<Policy>> {
    vec![
        ("name", |it| text(&it.name)),
        ("window", |it| it.window.map_or_else(|| text("all"), integer)),
        ("average", |it| text(it.average)),
        ("composite", |it| text(it.composite)),
        ("composite_of", |it| list(&it.composite_of)),
        ("scale", |it| text(&it.scale)),
        ("tier", |it| text(it.tier)),
        ("comparable_only", |it| Field::Bool(it.comparable_only)),
        ("graders", |it| integer(it.graders)),
        ("volunteers", |it| text(it.volunteers)),
    ]
}
