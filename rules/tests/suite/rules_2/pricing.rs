use super::*;
use crate::costs::{MILLION_OUT, cost, price};

fn spend_on(bench: &mut Bench, requests: &[Request]) -> Option<String> {
    let id = bench.submit_changed("t", "patch", |run, draft| {
        let total = requests.iter().map(|it| it.tokens).sum();
        let requests = draft.objects.put_node(&Requests { requests: requests.to_vec() }).ok();
        run.usage = Some(Usage { total, complete: true, requests });
    });
    cost(bench, id)
}

#[test]
fn a_write_to_the_one_hour_cache_costs_twice_the_input_unless_it_has_a_price() {
    let mut bench = Bench::under(RulesVersion::V2, |_| {});
    let tokens = Tokens { cache_write: 3_000_000, ..Tokens::default() };
    let request = [Request { tokens, cache_write_1h: 1_000_000, ..Request::default() }];
    price(&mut bench, "model", "input = 4\ncache_write = 5\noutput = 20");
    assert_eq!(spend_on(&mut bench, &request).unwrap(), "18");
    price(&mut bench, "model", "input = 4\ncache_write = 5\ncache_write_1h = 7\noutput = 20");
    assert_eq!(spend_on(&mut bench, &request).unwrap(), "17");
}

#[test]
fn a_long_prompt_puts_its_whole_request_at_the_higher_rates() {
    let mut bench = Bench::under(RulesVersion::V2, |_| {});
    let long = "[model.long_context]\nabove = 200_000\ninput = 20\noutput = 3";
    price(&mut bench, "model", &format!("input = 10\ncache_read = 5\noutput = 2\n{long}"));
    let request = |cache_read| {
        let tokens = Tokens { input: 100_000, cache_read, ..MILLION_OUT };
        Request { tokens, ..Request::default() }
    };
    assert_eq!(spend_on(&mut bench, &[request(100_000)]).unwrap(), "7/2");
    assert_eq!(spend_on(&mut bench, &[request(100_001)]).unwrap(), "600001/100000");
    assert_eq!(spend_on(&mut bench, &[request(100_000), request(100_000)]).unwrap(), "7");
    let of_short_calls = Request { context: Some(0), ..request(200_000) };
    assert_eq!(spend_on(&mut bench, &[of_short_calls]).unwrap(), "4");
}

#[test]
fn each_model_of_a_run_takes_its_own_price() {
    let mut bench = Bench::under(RulesVersion::V2, |_| {});
    price(&mut bench, "model", "input = 1\noutput = 25");
    let by = |model: Option<&str>| Request {
        tokens: MILLION_OUT,
        model: model.map(label),
        ..Request::default()
    };
    assert_eq!(spend_on(&mut bench, &[by(None), by(Some("small"))]), None);
    price(&mut bench, "small", "input = 1\noutput = 5");
    assert_eq!(spend_on(&mut bench, &[by(None), by(Some("small"))]).unwrap(), "30");
}

#[test]
fn the_first_rules_take_no_request_that_only_the_second_can_price() {
    let (mut run, mut draft) = Bench::submission("t", "patch");
    let requests =
        vec![Request { tokens: MILLION_OUT, model: Some(label("small")), ..Request::default() }];
    let requests = draft.objects.put_node(&Requests { requests }).ok();
    run.usage = Some(Usage { total: MILLION_OUT, complete: true, requests });
    Bench::under(RulesVersion::V1, |_| {}).refuses(VOLUNTEER, (run, draft), "upgrade");
}
