//! Imported trials: which are new, and what follows from them.

use benchproof_analysis as analysis;
use benchproof_archive::{Draft, EditedTable, EqualRows, Offer, imports_of};
use benchproof_formats::reported::Table;
use benchproof_objects::Id;
use benchproof_rules::records::*;

use crate::bench::*;

pub(crate) fn reported() -> Policy {
    Policy { tier: Tier::Reported, ..Policy::default() }
}

/// Returns how many trials were added.
fn offer(
    bench: &mut Bench,
    benchmark: &str,
    (file, text): (&str, &str),
    equal_rows: EqualRows,
) -> Result<usize, EditedTable> {
    let benchmark = label(benchmark);
    let table = Table::parse(text, &benchmark).unwrap();
    assert_eq!(table.skipped, []);
    let offer =
        Offer { source: Some(Id::of(file.as_bytes())), trials: table.trials, is_in_order: false };
    let imports = imports_of(bench.ledger(), &benchmark, &[offer], equal_rows)?;
    let added = imports.iter().map(|import| import.trials.len()).sum();
    imports.into_iter().for_each(|import| _ = bench.say(OPERATOR, import));
    Ok(added)
}

pub(crate) fn import(bench: &mut Bench, benchmark: &str, text: &str) -> usize {
    offer(bench, benchmark, (text, text), EqualRows::Decide).unwrap()
}

/// A row for each letter: its task, passed if the letter is a capital.
fn rows(letters: &str) -> String {
    let row = |it: char| format!("{},m,{}\n", it.to_ascii_lowercase(), it.is_uppercase());
    format!("task,model,reward\n{}", letters.chars().map(row).collect::<String>())
}

#[test]
fn a_table_adds_only_what_is_new_in_it() {
    let mut bench = Bench::new();
    let mut add = |file, letters, equal| offer(&mut bench, "b", (file, &rows(letters)), equal).ok();
    let decide = EqualRows::Decide;
    assert_eq!(add("monday", "AAb", decide), Some(3), "equal rows are separate trials");
    assert_eq!(add("monday", "AAb", decide), Some(0));
    assert_eq!(add("sorted copy", "bAA", decide), Some(0));
    assert_eq!(add("monday", "AAbAc", decide), Some(2), "extended");
    assert_eq!(add("old copy", "AAb", decide), Some(0));
    assert_eq!(add("tuesday", "ABb", decide), Some(3), "another run, with some equal results");
    assert_eq!(add("all", "AAbAcABbD", decide), Some(1), "the two days, joined");
    assert_eq!(add("tuesday", "ABe", decide), None, "edited");
    assert_eq!(add("tuesday", "ABe", EqualRows::Known), Some(1));
    assert_eq!(add("wednesday", "AAb", EqualRows::New), Some(3));
}

#[test]
fn timed_rows_are_known_anywhere_and_enter_in_order_of_finishing() {
    let mut bench = Bench::new();
    let table = |days: &[(u8, u8)]| {
        let rows = days.iter().map(|(day, reward)| format!("t,m,{reward},2026-05-0{day}T10:30\n"));
        format!("task,model,reward,finished_at\n{}", rows.collect::<String>())
    };
    assert_eq!(import(&mut bench, "b", &table(&[(4, 0), (3, 0), (2, 0), (1, 1)])), 4);
    assert_eq!(bench.archive.leaderboard(&reported()).rows[0].iq, Some(0.into()));
    assert_eq!(import(&mut bench, "b", &table(&[(4, 0), (5, 1)])), 1);
    assert_eq!(bench.archive.leaderboard(&reported()).rows[0].iq, Some(50.into()));
}

#[test]
fn only_an_operator_imports_and_a_review_takes_an_import_back() {
    let mut bench = Bench::new();
    let trials = Table::parse(&rows("A"), &label("b")).unwrap().trials;
    let mut record = Import { benchmark: label("b"), source: None, trials };
    bench.refuses(VOLUNTEER, (record.clone(), Draft::default()), "needs the role operator");
    let id = bench.say(OPERATOR, record.clone()).id;
    record.trials[0].reward = Some(2.into());
    bench.refuses(OPERATOR, (record, Draft::default()), "from 0 to 1");

    assert_eq!(bench.archive.leaderboard(&Policy::default()).rows, []);
    bench.review(id, Decision::Void);
    assert_eq!(bench.archive.leaderboard(&reported()).rows, []);
    assert_eq!(import(&mut bench, "b", &rows("A")), 1);
}

#[test]
fn the_composite_takes_rows_that_are_in_every_benchmark_with_an_iq() {
    let mut bench = Bench::new();
    bench.say(OPERATOR, Benchmark::new(label("c")));
    bench.say(OPERATOR, Benchmark { measure: Measure::PassRate, ..Benchmark::new(label("gate")) });
    import(&mut bench, "b", "task,model,reward\nt,both,0.6\nt,one,1");
    import(&mut bench, "c", "task,model,reward\nt,both,0.86\nu,both,0.86");
    import(&mut bench, "gate", "task,model,reward\nt,both,0");
    let iqs = |composite, of: &[&str]| -> Vec<String> {
        let composite_of = of.iter().map(|name| label(name)).collect();
        let board = bench.archive.leaderboard(&Policy { composite, composite_of, ..reported() });
        assert_eq!(board.rows.last().unwrap().iq, None);
        board.composite.iter().map(|row| row.iq.rounded(13)).collect()
    };
    assert_eq!(iqs(Composite::Arithmetic, &[]), ["109.5000000000000"]);
    assert_eq!(iqs(Composite::SampleWeighted, &["b", "c", "gate"]), ["116.0000000000000"]);
    // √11610 = 107.7497099764078…
    assert_eq!(iqs(Composite::Geometric, &[]), ["107.7497099764070"]);
    assert_eq!(iqs(Composite::Geometric, &["b"]), ["90.0000000000000", "150.0000000000000"]);
    assert_eq!(iqs(Composite::Arithmetic, &["b", "unknown"]), [""; 0]);
}

/// The hours of the alert, for one task whose IQ is set at each of these hours.
fn alert(iqs: &[(u64, u64)]) -> Option<u64> {
    let mut bench = Bench::new();
    let row = |(hour, iq): &(u64, u64)| format!("t,m,{iq}/150,{}\n", 1_700_000_000 + hour * 3600);
    let rows: String = iqs.iter().map(row).collect();
    import(&mut bench, "b", &format!("task,model,reward,finished_at\n{rows}"));
    let tally = bench.ledger().tally(&Policy { window: Some(1), ..reported() });
    let history = analysis::history(&tally, &tally.rows[0]);
    assert!(history.iter().map(|it| it.score.round() as u64).eq(iqs.iter().map(|it| it.1)));
    analysis::figures(&tally, None)[0].decline.map(|decline| decline.hours)
}

#[test]
fn a_decline_is_a_fall_below_the_mean_that_is_still_going_on() {
    assert_eq!(alert(&[(0, 100), (48, 93)]), Some(24));
    assert_eq!(alert(&[(0, 100), (48, 94)]), None);
    assert_eq!(alert(&[(0, 110), (24, 94), (48, 93)]), Some(48));
    assert_eq!(alert(&[(0, 109), (24, 94), (48, 93)]), None);
    assert_eq!(alert(&[(0, 150), (35, 50), (48, 50)]), None, "no lower than 12 hours ago");
    assert_eq!(alert(&[(0, 150), (11, 50)]), None, "there was no score 12 hours ago");
}

#[test]
fn an_error_counts_as_0_for_as_long_as_the_samples_after_it_count() {
    let mut bench = Bench::new();
    let mut with_errors = |file: &str, rewards: &[&str]| {
        let rows: String = rewards.iter().map(|reward| format!("t,m,{reward}\n")).collect();
        let table = format!("task,model,reward\n{rows}");
        offer(&mut bench, "b", (file, &table), EqualRows::New).unwrap();
        analysis::figures(&bench.ledger().tally(&reported()), None).remove(0).score_with_errors
    };
    assert_eq!(with_errors("first", &["1", "", "", "1", "1", "1"]), Some(90.into()));
    assert_eq!(with_errors("second", &["1"]), Some(150.into()));
}
