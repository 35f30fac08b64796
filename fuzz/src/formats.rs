use std::io::Write;

use benchproof_formats::atif::Trajectory;
use benchproof_formats::reported::{Collection, Keep, Options, Table};
use benchproof_formats::scrub::Scrubber;
use benchproof_formats::task::{TaskFolder, drift};
use benchproof_objects::Files;
use benchproof_rules::reports::{Edges, ReportFormat, StatedReward, TestLists};
use benchproof_rules::{Fraction, Ledger, ScorerVersion};
use serde_json::Value;

const TASK_FILES: [&str; 5] =
    ["task.toml", "tests/Dockerfile", "tests/config.json", ".gitignore", "tests/.harborignore"];

/// The input is the files of [`TASK_FILES`], parted by form feeds. The agent's share of a task
/// makes the same statement as the whole, since a volunteer gets no more.
pub fn task(input: &[u8]) -> bool {
    let mut files = Files::new();
    files.add_file("instruction.md", "Mend it.").unwrap();
    files.add_file("tests/test.sh", "exit").unwrap();
    for (path, content) in TASK_FILES.iter().zip(input.split(|byte| *byte == b'\x0c')) {
        files.add_file(path, content.to_vec()).unwrap();
    }
    let Ok(task) = TaskFolder::new("fuzzed", files) else { return false };
    let share = TaskFolder::new("fuzzed", task.agent_files()).unwrap();
    assert_eq!(drift(&task.statement(), &share.statement()), []);
    assert_eq!(task.dradar_digest(), share.dradar_digest());
    let _ = (task.harbor_digest(), task.tests_image(), task.check_replayable());
    true
}

/// Scrubbing keeps JSON valid, and a trajectory readable.
pub fn trajectory(input: &[u8]) -> bool {
    let scrubbed = Scrubber::default().document(input);
    assert_eq!(scrubbed.redacted.is_empty(), *scrubbed.bytes == *input);
    if serde_json::from_slice(input).is_ok_and(|it: Value| it.is_object() || it.is_array()) {
        serde_json::from_slice::<Value>(&scrubbed.bytes).unwrap();
    }
    Trajectory::read(input).map(|trajectory| trajectory.tokens()).is_ok()
}

/// All that scorers read.
pub fn report(input: &[u8]) -> bool {
    let results = |format: ReportFormat| {
        let named = |(id, _): &(String, _)| !id.is_empty();
        let read = ScorerVersion::ALL.into_iter().flat_map(|version| format.read(version, input));
        read.inspect(|results| assert!(results.iter().all(named))).count() > 0
    };
    let reward = |file| {
        let mut output = Files::new();
        output.add_file(file, input.to_vec()).unwrap();
        let read = ScorerVersion::ALL.into_iter().flat_map(|it| StatedReward::read(it, &output));
        read.inspect(|stated| assert!(stated.reward.is_reward())).count() > 0
    };
    let rereads =
        |edges: &Edges| assert_eq!(Edges::parse(edges.to_json().as_bytes()).unwrap(), *edges);
    let accepted = [
        results(ReportFormat::CtrfBySuite),
        results(ReportFormat::Junit),
        reward("reward.json"),
        reward("reward.txt"),
        Edges::parse(input).inspect(rereads).is_ok(),
        TestLists::parse(input).is_ok_and(|lists| lists.is_some()),
    ];
    accepted.contains(&true)
}

/// Scrubbing changes only added lines, and leaves nothing for a second pass.
pub fn patch(input: &[u8]) -> bool {
    let scrubber = Scrubber::with_credentials(["the-runs-own-credential"]);
    let Ok(scrubbed) = scrubber.patch(input) else { return false };
    let lines = |patch| <[u8]>::split(patch, |byte| *byte == b'\n').collect::<Vec<_>>();
    let (before, after) = (lines(input), lines(&scrubbed.bytes));
    assert_eq!(before.len(), after.len());
    for (before, after) in before.into_iter().zip(after) {
        assert!(before == after || before.starts_with(b"+") && after.starts_with(b"+"));
    }
    assert!(scrubber.patch(&scrubbed.bytes).unwrap().redacted.is_empty());
    true
}

/// Every reward is in range, and a row that is left out is named by a line that exists.
pub fn table(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let Ok(table) = Table::parse(text, &"fuzzed".parse().unwrap()) else { return false };
    assert!(table.trials.iter().flat_map(|trial| &trial.reward).all(Fraction::is_reward));
    let lines = 1..=text.split(['\n', '\r']).count() as u64;
    assert!(table.is_list || table.skipped.iter().all(|(line, _)| lines.contains(line)));
    true
}

/// Any file that `import` reads, packed or not. Every reward is in range.
pub fn results(input: &[u8]) -> bool {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(input).unwrap();
    let (ledger, options) = (Ledger::new("fuzzed"), Options::new(&"fuzzed".parse().unwrap()));
    let options = Options { model: "m".parse().ok(), ..options };
    let mut collection = Collection::new(&ledger, &options, Keep::InMemory, &|_| {});
    let read = collection.read(file.path()).and_then(|()| collection.finish());
    let Ok(collected) = read else { return false };
    let trials = collected.offers.iter().flat_map(|offer| &offer.trials);
    assert!(trials.flat_map(|trial| &trial.reward).all(Fraction::is_reward));
    collected.trial_count() > 0
}
