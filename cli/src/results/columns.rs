//! The fields of rows and trials, in the order in which they are exported.

use benchproof_analysis as analysis;
use benchproof_analysis::Figures;
use benchproof_rules::records::{Contestant, LeftOut, Measure, Policy, Tokens};
use benchproof_rules::{Fraction, Ledger, Run, Status};
use serde_json::{Map, Value, json};

use crate::ui::timestamp;

/// A field's name, and how to get it.
pub(crate) type Column<T> = (&'static str, fn(&T) -> Value);

pub(crate) fn object<T>(columns: &[Column<T>], item: &T) -> Map<String, Value> {
    columns.iter().map(|(name, get)| ((*name).to_owned(), get(item))).collect()
}

pub(crate) fn decimal(number: Option<&Fraction>) -> Value {
    number.map(Fraction::decimal).into()
}

/// Six places, like the fractions beside it.
pub(crate) fn float(number: impl Into<Option<f64>>) -> Value {
    number.into().map(|number| (number * 1e6).round() / 1e6 + 0.0).into()
}

pub(crate) fn contestant(who: &Contestant) -> Value {
    json!({"agent": who.agent, "model": who.model, "effort": who.effort})
}

/// Each reason with its count, as tables word it.
pub(crate) fn left_out(counts: LeftOut) -> [(u64, Status); 7] {
    [
        (counts.waiting, Status::Waiting),
        (counts.errors, Status::Error),
        (counts.abandoned, Status::Abandoned),
        (counts.frozen, Status::Frozen),
        (counts.not_comparable, Status::NotComparable),
        (counts.disputed, Status::Disputed),
        (counts.void, Status::Void),
    ]
}

pub(crate) fn versions(figures: &Figures<'_>) -> Vec<String> {
    figures.agent_versions.keys().map(ToString::to_string).collect()
}

fn if_measure(figures: &Figures<'_>, measure: Measure, score: &Option<Fraction>) -> Value {
    decimal(score.as_ref().filter(|_| figures.row.measure == measure))
}

pub(crate) fn of_rows<'a>() -> Vec<Column<Figures<'a>>> {
    vec![
        ("benchmark", |it| json!(it.row.benchmark)),
        ("agent", |it| json!(it.row.contestant.agent)),
        ("model", |it| json!(it.row.contestant.model)),
        ("effort", |it| json!(it.row.contestant.effort)),
        ("iq", |it| if_measure(it, Measure::Iq, &it.score)),
        ("pass_rate", |it| if_measure(it, Measure::PassRate, &it.score)),
        ("interval_low", |it| float(it.interval.map(|it| it.low))),
        ("interval_high", |it| float(it.interval.map(|it| it.high))),
        ("standard_error", |it| float(it.interval.map(|it| it.standard_error))),
        ("reward_sum", |it| decimal(Some(&it.row.reward_sum))),
        ("samples", |it| json!(it.row.samples)),
        ("full_samples", |it| json!(it.full_samples)),
        ("tasks", |it| json!(it.row.tasks)),
        ("benchmark_tasks", |it| json!(it.benchmark_tasks)),
        ("superseded", |it| json!(it.superseded)),
        ("waiting", |it| json!(it.row.left_out.waiting)),
        ("errors", |it| json!(it.row.left_out.errors)),
        ("abandoned", |it| json!(it.row.left_out.abandoned)),
        ("frozen", |it| json!(it.row.left_out.frozen)),
        ("not_comparable", |it| json!(it.row.left_out.not_comparable)),
        ("disputed", |it| json!(it.row.left_out.disputed)),
        ("void", |it| json!(it.row.left_out.void)),
        ("iq_with_errors", |it| if_measure(it, Measure::Iq, &it.score_with_errors)),
        ("pass_rate_with_errors", |it| if_measure(it, Measure::PassRate, &it.score_with_errors)),
        ("agent_versions", |it| json!(versions(it))),
        ("k", |it| json!(it.k)),
        ("pass_at_k", |it| float(it.pass_at_k)),
        ("partial", |it| float(it.partial)),
        ("f2p", |it| float(it.fail_to_pass)),
        ("cost_usd", |it| decimal(it.spending.usd.as_ref())),
        ("priced_samples", |it| json!(it.spending.priced)),
        ("minutes", |it| float(it.spending.minutes)),
        ("steps", |it| float(it.spending.steps)),
        ("tokens", |it| float(it.spending.tokens)),
        ("cache_hit_rate", |it| float(it.spending.cache_hit_rate)),
        ("cost_index", |it| float(it.spending.cost_index)),
        ("frontier", |it| json!(it.on_frontier)),
        ("declining", |it| json!(it.decline.is_some())),
        ("decline", |it| float(it.decline.map(|it| it.fall))),
    ]
}

pub(crate) type Trial<'a> = (&'a Run<'a>, &'a Ledger);

fn tokens(run: &Run<'_>, pick: fn(Tokens) -> u64) -> Value {
    run.usage.map(|usage| pick(usage.total)).into()
}

pub(crate) fn of_trials<'a>() -> Vec<Column<Trial<'a>>> {
    vec![
        ("benchmark", |(run, _)| json!(run.benchmark)),
        ("task", |(run, _)| json!(run.task)),
        ("agent", |(run, _)| json!(run.contestant.agent)),
        ("model", |(run, _)| json!(run.contestant.model)),
        ("effort", |(run, _)| json!(run.contestant.effort)),
        ("agent_version", |(run, _)| json!(run.agent_version)),
        ("status", |(run, _)| json!(run.status)),
        ("reward", |(run, _)| decimal(run.reward)),
        ("reward_fraction", |(run, _)| json!(run.reward)),
        ("partial", |(run, _)| float(analysis::tests_passed(run).map(|(partial, _)| partial))),
        ("f2p", |(run, _)| {
            float(analysis::tests_passed(run).map(|(_, fail_to_pass)| fail_to_pass))
        }),
        ("time", |(run, _)| json!(timestamp(run.time))),
        ("minutes", |(run, _)| float(run.minutes())),
        ("steps", |(run, _)| json!(run.steps)),
        ("input_tokens", |(run, _)| tokens(run, Tokens::prompt)),
        ("cache_read_tokens", |(run, _)| tokens(run, |it| it.cache_read)),
        ("cache_write_tokens", |(run, _)| tokens(run, |it| it.cache_write)),
        ("output_tokens", |(run, _)| tokens(run, |it| it.output)),
        ("usage_complete", |(run, _)| json!(run.usage.map(|usage| usage.complete))),
        ("cost_usd", |(run, ledger)| decimal(ledger.cost_of(run).as_ref())),
        ("entry", |(run, _)| json!(run.index)),
        ("part", |(run, _)| json!(run.part)),
        ("record", |(run, _)| json!(run.id)),
        ("grade", |(run, _)| json!(run.grade.map(|grade| grade.id))),
    ]
}

/// As a policy file spells its keys.
pub(crate) fn of_policy() -> Vec<Column<Policy>> {
    vec![
        ("name", |it| json!(it.name)),
        ("window", |it| it.window.map_or(json!("all"), Value::from)),
        ("average", |it| json!(it.average)),
        ("composite", |it| json!(it.composite)),
        ("composite_of", |it| json!(it.composite_of)),
        ("scale", |it| json!(it.scale)),
        ("tier", |it| json!(it.tier)),
        ("comparable_only", |it| json!(it.comparable_only)),
        ("graders", |it| json!(it.graders)),
    ]
}
