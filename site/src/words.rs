//! How things are named on every page.

use benchproof_analysis::words::spaced;
use benchproof_analysis::{Decline, Figures, Named};
use benchproof_formats::count;
use benchproof_formats::reported::NO_AGENT;
use benchproof_rules::records::{Contestant, Policy, Volunteers};
use benchproof_rules::{Fraction, Label, Ledger, Status};
use benchproof_signer::PublicKey;
use jiff::Timestamp;

/// Unix seconds, by a `strftime` format.
pub(crate) fn utc(seconds: u64, format: &str) -> String {
    let time = i64::try_from(seconds).ok().and_then(|seconds| Timestamp::from_second(seconds).ok());
    time.map_or_else(|| seconds.to_string(), |time| time.strftime(format).to_string())
}

pub(crate) fn moment(seconds: u64) -> String {
    utc(seconds, "%Y-%m-%d %H:%M UTC")
}

pub(crate) fn contestant(who: &Contestant) -> String {
    let agent = Some(&who.agent).filter(|agent| ***agent != *NO_AGENT || who.model.is_none());
    let names = [who.model.as_ref(), who.effort.as_ref(), agent];
    names.into_iter().flatten().map(|name| &**name).collect::<Vec<_>>().join(" · ")
}

/// With its nickname, if it has one.
pub(crate) fn key(ledger: &Ledger, key: PublicKey) -> String {
    Named::of(ledger, key).to_string()
}

pub(crate) fn nicknamed(fingerprint: &str, nickname: Option<&Label>) -> String {
    match nickname {
        Some(nickname) => format!("{nickname} ({fingerprint:.15})"),
        None => format!("{fingerprint:.15}"),
    }
}

pub(crate) fn policy(policy: &Policy) -> String {
    let samples = match policy.window {
        Some(window) => format!("each task's latest {}", count(window, "sample")),
        None => "all samples".to_owned(),
    };
    let (average, scale) = (policy.average, policy.scale.decimal());
    let mut rule = format!("the {average} mean reward of {samples}, times {scale}");
    if policy.graders > 1 {
        rule += &format!("; {} graders must agree", policy.graders);
    }
    if !policy.comparable_only {
        rule += "; runs count even if they are not comparable";
    }
    if policy.volunteers == Volunteers::Anyone {
        rule += "; anyone's runs count, even on probation";
    }
    rule
}

/// One argument of a command that a reader will paste into a shell.
pub(crate) fn quoted(argument: &str) -> String {
    // It fails only on a NUL, which no label holds.
    shlex::try_quote(argument).unwrap_or_default().into_owned()
}

/// A score out of 1 needs more places than one out of 150.
fn places(unit: &Fraction) -> u32 {
    if *unit < 10.into() { 3 } else { 1 }
}

pub(crate) fn score(score: &Fraction, unit: &Fraction) -> String {
    score.rounded(places(unit))
}

pub(crate) fn interval((low, high): (f64, f64), unit: &Fraction) -> String {
    let places = places(unit) as usize - 1;
    format!("{low:.places$}–{high:.places$}")
}

pub(crate) fn usd(amount: &Fraction) -> String {
    format!("${}", amount.rounded(2))
}

pub(crate) fn samples(figures: &Figures<'_>) -> String {
    let samples = figures.row.samples;
    figures.full_samples.map_or(samples.to_string(), |full| format!("{samples}/{full}"))
}

pub(crate) fn left_out((count, why): (u64, Status)) -> String {
    match why {
        Status::Error => format!("{count} in error"),
        Status::Probation => format!("{count} on probation"),
        _ => format!("{count} {}", spaced(why)),
    }
}

pub(crate) fn decline(Decline { as_of, hours, fall }: &Decline) -> String {
    format!("Declining: {fall:.1} below its mean over {hours} hours, as of {}.", moment(*as_of))
}
