//! An agent with no events of its own, whose provider fails in each way.

use std::sync::atomic::{AtomicUsize, Ordering};

use benchproof_rules::records::Ending;
use benchproof_runner::{Budget, Evidence, Job};

use crate::support::*;

const ANSWER: &str =
    r#"{"type": "message", "model": "m", "usage": {"input_tokens": 900, "output_tokens": 100}}"#;

/// The last status repeats.
fn provider(statuses: &'static [u16]) -> Server {
    let next = AtomicUsize::new(0);
    Server::new(move |_, stream| {
        let status = statuses[next.fetch_add(1, Ordering::Relaxed).min(statuses.len() - 1)];
        reply(stream, status, if status == 200 { ANSWER.as_bytes() } else { b"{}" });
    })
}

fn run_against(
    provider: &Server,
    path: &str,
    script: &str,
    timeout: u64,
    budget: Budget,
) -> Evidence {
    let url = format!("http://{}{path}", provider.address);
    let call = format!(
        "call() {{ python3 -c \"import urllib.request as u; u.urlopen('{url}', b'').read()\"; }}"
    );
    let agent =
        Volunteer::new().agent(&format!("{call}\n{script}"), &(provider.hosts() + "log = 'none'"));
    run(&Job { budget, ..Job::new(&task_with(timeout, &[]), &agent) }).unwrap()
}

#[test]
fn the_providers_last_word_decides_and_not_the_exit_code() {
    for (statuses, script, timeout, ending) in [
        (&[200][..], "call; exit 0", 60, Ending::Finished),
        (&[200], "call; exit 1", 60, Ending::Crashed),
        (&[200], "call; sleep 1000", 4, Ending::TimeLimit),
        (&[503, 200], "call; call", 60, Ending::Finished),
        (&[401], "call; exit 0", 60, Ending::LoginFailed),
        (&[200, 429], "call; call; exit 0", 60, Ending::QuotaSpent),
        (&[200, 503], "call; call", 60, Ending::ProviderFailed),
        (&[200, 503], "call; call; sleep 1000", 8, Ending::ProviderFailed),
        (&[200], "echo 'Please log in'", 60, Ending::ProviderFailed),
    ] {
        let evidence =
            run_against(&provider(statuses), "/v1/messages", script, timeout, Budget::default());
        assert_eq!(evidence.ending, ending, "{statuses:?} {script}");
    }
}

#[test]
fn in_an_unknown_protocol_a_failure_that_nothing_explains_is_no_sample() {
    for (statuses, script, ending) in [
        (&[200][..], "call", Ending::Finished),
        (&[200], "call; exit 1", Ending::ProviderFailed),
        (&[200, 401], "call; call; exit 0", Ending::LoginFailed),
    ] {
        assert_eq!(
            run_against(&provider(statuses), "/think", script, 60, Budget::default()).ending,
            ending,
            "{script}"
        );
    }
}

#[test]
fn an_agent_that_retries_in_vain_is_stopped_and_the_cause_is_named() {
    let evidence = run_against(
        &provider(&[401]),
        "/v1/messages",
        "until call; do :; done",
        3000,
        Budget::default(),
    );
    assert_eq!(evidence.ending, Ending::LoginFailed);
    assert_says(&evidence.warnings[0], "the provider answered 401");
}

#[test]
fn an_agent_with_no_log_has_a_budget_and_a_trajectory() {
    let budget = Budget { tokens: Some(2500), ..Budget::default() };
    let evidence = run_against(
        &provider(&[200]),
        "/v1/messages",
        "while call; do sleep 1; done",
        3000,
        budget,
    );
    assert_eq!(
        (evidence.ending, evidence.tokens.unwrap().all(), evidence.steps),
        (Ending::BudgetSpent, 3000, Some(3))
    );
    assert_eq!(evidence.observed.model.as_deref(), Some("m"));
}

#[test]
fn a_server_whose_tls_is_broken_gives_no_sample() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || listener.incoming().flatten().for_each(|it| reply(it, 200, b"")));
    let call = format!(
        "python3 -c \"import urllib.request as u; u.urlopen('https://{address}/v1/messages', b'')\"; true"
    );
    let agent = Volunteer::new().agent(&call, &format!("hosts = ['{address}']"));
    let evidence = run(&Job::new(&task(), &agent)).unwrap();
    assert_eq!(evidence.ending, Ending::ProviderFailed);
    assert_says(&evidence.warnings[0], &format!("cannot reach {address}"));
}
