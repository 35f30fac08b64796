//! How things are named on every page.

use benchproof_analysis::{Decline, Figures};
use benchproof_formats::count;
use benchproof_formats::reported::NO_AGENT;
use benchproof_objects::Id;
use benchproof_rules::Fraction;
use benchproof_rules::records::{Contestant, Policy, Volunteers};
use jiff::Timestamp;

const COLOURS: [&str; 10] = ["c0", "c1", "c2", "c3", "c4", "c5", "c6", "c7", "c8", "c9"];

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

/// Without the effort or the agent that all of them share.
pub(crate) fn told_apart(all: &[&Contestant]) -> Vec<String> {
    let Some(first) = all.first() else { return Vec::new() };
    let efforts_differ = all.iter().any(|who| who.effort != first.effort);
    let agents_differ = all.iter().any(|who| who.agent != first.agent);
    let name = |who: &&Contestant| match who.model.as_deref() {
        None => contestant(who),
        model => {
            let effort = who.effort.as_deref().filter(|_| efforts_differ);
            let agent = Some(&*who.agent).filter(|agent| agents_differ && *agent != NO_AGENT);
            [model, effort, agent].into_iter().flatten().collect::<Vec<_>>().join(" · ")
        }
    };
    all.iter().map(name).collect()
}

/// A contestant's class of colour. It follows from its name, so it is the same on every page.
pub(crate) fn colour(who: &Contestant) -> &'static str {
    COLOURS[usize::from(Id::of(who.to_string().as_bytes()).as_bytes()[0]) % COLOURS.len()]
}

/// At most `most` characters, with an ellipsis for what is cut off.
pub(crate) fn clipped(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some(_) => format!("{text:.0$}…", most - 1),
        None => text.to_owned(),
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

pub(crate) fn samples(figures: &Figures<'_>) -> String {
    let samples = figures.row.samples;
    figures.full_samples.map_or(samples.to_string(), |full| format!("{samples}/{full}"))
}

pub(crate) fn decline(
    decline @ Decline { as_of, hours, fall, .. }: &Decline<'_>,
    unit: &Fraction,
) -> String {
    format!(
        "Declining: {} below its mean over {hours} hours, as of {}. {}",
        crate::numbers::estimate(*fall, unit),
        moment(*as_of),
        decline.reading()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fall_keeps_its_digits_where_the_best_score_is_1() {
        let (version, earlier_version) = (None, None);
        let fall = Decline {
            as_of: 0,
            hours: 24,
            fall: 0.04,
            is_beyond_noise: true,
            version,
            earlier_version,
        };
        assert!(decline(&fall, &1.into()).starts_with("Declining: 0.040 below"));
    }
}
