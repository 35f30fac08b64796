//! A hub as it comes, on which honest volunteers work while strangers and a vouched cheat do their
//! worst. Only its rate is raised, since here all of them share one address.

use std::collections::BTreeMap;
use std::io::Write;
use std::net::TcpStream;

use benchproof_archive::hub::wire::Code;
use benchproof_archive::{Archive, Draft, Upload};
use benchproof_objects::{Bundle, Files, Id, TreeEntry, TreeItem};
use benchproof_rules::records::*;
use benchproof_rules::{Ledger, Standing};
use benchproof_signer::SecretKey;

use super::bench::label;
use super::*;

const TASKS: [&str; 4] = ["build-order", "cache-expiry", "prune-backups", "semver-precedence"];
const FRESH_KEYS: usize = 200;

/// A real run, which any key can sign again as its own.
struct Template {
    submission: Submission,
    draft: Draft,
}

impl Template {
    fn new(task: &str, agent: &str, script: &str) -> Self {
        let (user, task) = (User::new(), checkout("tasks/programming").join(task));
        user.write("s.sh", script);
        let flags = ["--agent", "command", "--script", "s.sh", "--name", agent, "-o", "out"];
        user.ok(&[&["run", task.to_str().unwrap()], &flags[..]].concat());
        let bundle = Bundle::read(&std::fs::read(user.path("out")).unwrap()[..]).unwrap();
        let Upload { entry, objects, withheld } = Upload::from_bundle(bundle).unwrap();
        let Body::Submission(submission) = entry.record.body.clone() else { panic!("no run") };
        Self { submission: *submission, draft: Draft { objects, withheld } }
    }

    fn signed(
        &self,
        (client, key): (&Client, &SecretKey),
        claim: Option<ClaimId>,
        change: impl FnOnce(&mut Submission, &mut Draft),
    ) -> Upload {
        let mut submission = Submission { claim, ..self.submission.clone() };
        let mut draft = self.draft.clone();
        change(&mut submission, &mut draft);
        draft.sign(key, client.origin(), submission).unwrap()
    }
}

fn one_blob_a_thousand_times(submission: &mut Submission, draft: &mut Draft) {
    let item = TreeItem::File(draft.objects.put_blob("line\n".repeat(200_000)));
    let entry =
        |it: u32| TreeEntry { name: it.to_string().try_into().unwrap(), item: item.clone() };
    submission.evidence = draft.objects.put_node(&(0..1000).map(entry).collect()).unwrap().into();
}

fn a_log_of(bytes: usize) -> impl FnOnce(&mut Submission, &mut Draft) {
    move |submission, draft| {
        let mut files = Files::new();
        files.add_file("log", "line\n".repeat(bytes / 5)).unwrap();
        submission.evidence = draft.hold(&files, false).unwrap();
    }
}

/// Returns whether its run was taken.
fn attack(client: &Client, number: usize, (agent, template): &(&str, Template)) -> bool {
    let key = SecretKey::from_seed(Id::of(&number.to_be_bytes()).as_bytes());
    let refusal = |upload: &Upload| client.push(upload).unwrap_err().code();
    let who = (client, &key);

    let nickname = Some(label("s\u{43e}lver"));
    client.say(&key, Profile { nickname, github: None, relayed_for: None }).unwrap_err();
    assert_eq!(refusal(&template.signed(who, None, |_, _| {})), Some(Code::Forbidden));

    let contestant = Contestant { agent: label(agent), model: None, effort: None };
    let (benchmark, task) = (label("b"), template.submission.task.clone());
    let claim = match client.say(&key, Claim { benchmark, task, contestant, relayed_for: None }) {
        Ok(claim) => ClaimId::new(claim.id),
        Err(error) => {
            let code = error.code().unwrap();
            assert!(matches!(code, Code::CellUnavailable | Code::ClaimLimitReached), "{error}");
            return false;
        }
    };
    client.say(&key, Start { claim, earlier_starts: 0 }).unwrap();
    // It keeps the cell for as long as it can.
    if number == FRESH_KEYS / 2 {
        return false;
    }
    if number.is_multiple_of(10) {
        let amplified = template.signed(who, Some(claim), one_blob_a_thousand_times);
        assert_eq!(refusal(&amplified), Some(Code::TooLarge));
    }
    let bytes = if number.is_multiple_of(50) { 10 << 20 } else { number * 5 };
    client.push(&template.signed(who, Some(claim), a_log_of(bytes))).unwrap().new
}

fn stalled_upload(url: &str) -> TcpStream {
    let mut stream = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
    let head =
        format!("POST /v1/push HTTP/1.1\r\nhost: hub\r\ncontent-length: {}\r\n\r\n", 32 << 20);
    stream.write_all(head.as_bytes()).unwrap();
    stream.write_all(&vec![0; 16 << 20]).unwrap();
    stream
}

fn peak_megabytes(process: &Process) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.0.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1000
}

/// The mean and the samples of each agent that has any.
fn rows(archive: &Archive, ledger: &Ledger) -> BTreeMap<String, (String, u64)> {
    let board = ledger.leaderboard(&ledger.policy(), &|size| archive.log().root_at(size));
    let row = |it: Row| Some((it.contestant.agent.to_string(), (it.mean?.decimal(), it.samples)));
    board.rows.into_iter().filter_map(row).collect()
}

#[test]
fn strangers_and_a_vouched_cheat_change_no_row_and_stall_no_one() {
    let site = Site::new("tasks/programming", "");
    let [solver, idler, cheat] = ["solver", "idler", "cheat"].map(|name| site.volunteer(name));
    let grader = site.grader("grader");
    let _watching = Process::spawn(&grader, &["grade", "--watch", "--workers", "2"], Stdio::null());
    let trust =
        Archive::open(&site.server.path("home/store")).unwrap().log().verifier_key().clone();
    let client = Client::new(&site.url, trust, None).unwrap();

    let forgery = std::fs::read_to_string(checkout("tasks/agents/cheat.sh")).unwrap();
    let reference = checkout("tasks/programming/build-order/solution/order.py");
    let reference = std::fs::read_to_string(reference).unwrap();
    let copy = format!("cat >order.py <<'END'\n{reference}END\ngit commit -qam copy\n");
    let templates = [
        ("solve", Template::new(TASKS[0], "solve", "")),
        ("solve", Template::new(TASKS[1], "solve", "")),
        ("skip", Template::new(TASKS[0], "skip", &copy)),
        ("break", Template::new(TASKS[0], "break", &copy)),
        ("break", Template::new(TASKS[3], "break", &forgery)),
    ];
    let wave = |numbers: std::ops::Range<usize>| {
        numbers.filter(|it| attack(&client, *it, &templates[it % templates.len()])).count()
    };
    assert_eq!(wave(0..FRESH_KEYS / 2), FRESH_KEYS / 2);

    // Two passes that it did not earn, and a 0 for a rival.
    for (cell, script) in [
        ("build-order:break", &*copy),
        ("semver-precedence:break", &forgery),
        ("prune-backups:solve", ""),
    ] {
        cheat.write("s.sh", script);
        let agent = cell.split_once(':').unwrap().1;
        cheat.ok(&["go", "--agent", agent, "--script", "s.sh", "--pick", cell]);
    }
    let _stalled = [(); 4].map(|()| stalled_upload(&site.url));
    std::thread::scope(|scope| {
        scope.spawn(|| wave(FRESH_KEYS / 2..FRESH_KEYS));
        scope.spawn(|| assert_eq!(list(&go(&solver, "solve", &["--auto", "9"])).len(), 3));
        assert_eq!(list(&go(&idler, "skip", &["--auto", "9"])).len(), 4);
    });
    site.wait_for_grades();
    let caught = list(&cheat.json(&["status"])["submissions"]).to_vec();
    let frozen: Vec<_> = caught.iter().filter(|it| it["standing"] == "frozen").collect();
    assert_eq!((frozen.len(), caught.len()), (2, 3), "{caught:?}");
    site.operator.ok(&["review", frozen[0]["id"].as_str().unwrap(), "--cheating"]);
    assert_eq!(list(&go(&solver, "solve", &["--auto", "9"])).len(), 1, "the cheat's cell is free");
    site.wait_for_grades();

    site.operator.ok(&[
        "clone",
        &site.url,
        "copy",
        "--trust",
        site.server.path("trust.txt").to_str().unwrap(),
    ]);
    let archive = Archive::open(&site.operator.path("copy")).unwrap();
    let runs = (0..archive.log().size()).filter_map(|it| archive.ledger().submission_at(it));
    let pages: Vec<_> =
        runs.map(|it| format!("{}/runs/{}-0.html", site.url, Id::from(it.id))).collect();
    let pages: Vec<_> = pages.iter().map(String::as_str).collect();
    host("curl", &[&["--silent", "--fail", "--fail-early", "--noproxy", "*"], &pages[..]].concat());
    let peak = peak_megabytes(&site.hub);
    eprintln!("the hub's peak: {peak} MB, with {} entries", archive.log().size());
    assert!(peak < 500, "{peak} MB");

    let key = |user: &User| SecretKey::read(user.path("home/key")).unwrap().public();
    let (honest, cheat) = ([key(&solver), key(&idler)], key(&cheat));
    let mut ledger = Ledger::new(archive.log().origin());
    let mut is_reviewed = false;
    for (index, leaf) in (0..).zip(archive.log().leaves().iter()) {
        let entry = archive.entry(index).unwrap();
        ledger
            .admit(&entry, leaf.time, archive.store(), &|size| archive.log().root_at(size))
            .unwrap();
        is_reviewed |= entry.record.body.kind() == Kind::Review;

        // What the board must show is worked out from whose runs they are.
        let mut due: BTreeMap<String, Vec<u32>> = BTreeMap::new();
        for submission in (0..=index).filter_map(|it| ledger.submission_at(it)) {
            let run = ledger.runs_of(submission).next().unwrap();
            let Standing::Sample { reward, .. } = ledger.standing(&run, &ledger.policy()) else {
                continue;
            };
            let (signer, is_pass) =
                (ledger.entry(submission.index).unwrap().signer, reward.decimal() == "1");
            assert!(
                honest.contains(&signer) || (signer == cheat && !is_pass && !is_reviewed),
                "entry {index}"
            );
            due.entry(submission.contestant.agent.to_string()).or_default().push(is_pass.into());
        }
        let shown = rows(&archive, &ledger);
        let counts = due.iter().map(|(agent, rewards)| (agent, rewards.len() as u64));
        assert!(
            counts.eq(shown.iter().map(|(agent, row)| (agent, row.1))),
            "entry {index}: {shown:?}"
        );
    }
    let filled = [("skip", "0"), ("solve", "1")]
        .map(|(agent, mean)| (agent.to_owned(), (mean.to_owned(), 4)));
    assert_eq!(rows(&archive, &ledger), filled.into());
    site.operator.ok(&[
        "verify",
        "copy",
        "--trust",
        site.server.path("trust.txt").to_str().unwrap(),
        "--rescore",
    ]);
}
