use benchproof_analysis as analysis;
use benchproof_formats::settings::{self, PricesFile};
use benchproof_rules::records::*;

use crate::bench::*;
use crate::reported::{import, reported};

/// Friday 15 May 2026, 00:00 in Beijing.
const FRIDAY: u64 = 1_778_774_400;
const HOUR: u64 = 3600;
pub(crate) const MILLION_OUT: Tokens =
    Tokens { input: 0, cache_read: 0, cache_write: 0, output: 1_000_000 };
const PEAK: &str = r#"[model.peak]
utc_offset = "+08:00"
hours = ["09:00-12:00", "14:00-18:00"]
days = ["mon", "tue", "wed", "thu", "fri"]
off_peak = 0.5"#;

pub(crate) fn price(bench: &mut Bench, model: &str, rates: &str) {
    let path = bench.dir.path().join("prices.toml");
    std::fs::write(&path, format!("[[model]]\nname = {model:?}\n{rates}")).unwrap();
    bench.say(OPERATOR, settings::read::<PricesFile>(&path).unwrap().0);
}

fn spend(bench: &mut Bench, total: Tokens, times: &[u64]) -> SubmissionId {
    bench.submit_changed("t", "patch", |run, draft| {
        let requests = times.iter().map(|time| Request {
            time: Some(*time),
            tokens: MILLION_OUT,
            ..Request::default()
        });
        let requests = draft.objects.put_node(&Requests { requests: requests.collect() }).ok();
        run.usage = Some(Usage { total, complete: true, requests });
        run.started_at = Some(FRIDAY + 10 * HOUR);
    })
}

pub(crate) fn cost(bench: &Bench, id: SubmissionId) -> Option<String> {
    Some(bench.ledger().cost(bench.ledger().submission(id).unwrap())?.usd.to_string())
}

#[test]
fn each_counter_has_its_own_rate() {
    let mut bench = Bench::new();
    price(&mut bench, "model", "input = 3\ncache_read = 0.3\ncache_write = 3.75\noutput = 15");
    let tokens = Tokens { input: 1000, cache_read: 100_000, cache_write: 4000, output: 2000 };
    let id = spend(&mut bench, tokens, &[]);
    // 0.003 + 0.03 + 0.015 + 0.03
    assert_eq!(cost(&bench, id).unwrap(), "39/500");
}

#[test]
fn each_request_is_priced_at_its_own_hour() {
    let mut bench = Bench::new();
    price(&mut bench, "model", &format!("input = 1\noutput = 2\n{PEAK}"));
    let (nine, noon, saturday) = (FRIDAY + 9 * HOUR, FRIDAY + 12 * HOUR, FRIDAY + 34 * HOUR);
    for (time, usd) in [(nine - 1, "1"), (nine, "2"), (noon - 1, "2"), (noon, "1"), (saturday, "1")]
    {
        let id = spend(&mut bench, MILLION_OUT, &[time]);
        assert_eq!(cost(&bench, id).unwrap(), usd, "at {time}");
    }
    let across = spend(&mut bench, MILLION_OUT + MILLION_OUT, &[noon - 1, noon]);
    assert_eq!(cost(&bench, across).unwrap(), "3");
    let not_adding_up = spend(&mut bench, MILLION_OUT + MILLION_OUT, &[noon]);
    assert_eq!(cost(&bench, not_adding_up).unwrap(), "4");
}

#[test]
fn a_later_price_does_not_rewrite_the_past() {
    let mut bench = Bench::new();
    let before_any = spend(&mut bench, MILLION_OUT, &[]);
    assert_eq!(cost(&bench, before_any), None);
    price(&mut bench, "model", "input = 1\noutput = 2");
    let under_first = spend(&mut bench, MILLION_OUT, &[]);
    price(&mut bench, "model", "input = 1\noutput = 8");
    price(&mut bench, "another", "input = 1\noutput = 99");
    let under_second = spend(&mut bench, MILLION_OUT, &[]);
    let costs = [before_any, under_first, under_second].map(|id| cost(&bench, id).unwrap());
    assert_eq!(costs, ["2", "2", "8"]);

    bench.grade(GRADER, before_any, scored("1"));
    let tally = bench.ledger().tally(&Policy::default());
    assert_eq!(analysis::figures(&tally, None)[0].spending.usd, Some(4.into()));
}

#[test]
fn the_cost_index_is_the_published_one_and_the_frontier_drops_dearer_rows() {
    let mut bench = Bench::new();
    for model in ["best", "twin", "dear", "cheap"] {
        price(&mut bench, model, "input = 0\noutput = 1");
    }
    let table = "task,model,reward,minutes,input_tokens,cached_tokens,output_tokens
        t,best,1,8.70,100,75,1978303\nt,twin,1,9,0,0,2000000\nt,dear,0.5,9,0,0,1978303
        t,cheap,0,9,0,0,5\nt,unpriced,1,9,0,0,5";
    import(&mut bench, "b", table);
    let tally = bench.ledger().tally(&reported());
    let figures = analysis::figures(&tally, None);
    // Published: $1.978303 and 8.70 minutes give 129.37. The minutes are rounded, by up to 0.23.
    assert!((figures[0].spending.cost_index.unwrap() - 129.37).abs() < 0.1);
    assert_eq!(figures[0].spending.cache_hit_rate, Some(0.75));
    let frontier = figures.iter().filter(|it| it.on_frontier);
    let frontier: Vec<_> = frontier.map(|it| it.row.contestant.to_string()).collect();
    assert_eq!(frontier, ["unknown/best", "unknown/cheap"]);
}
