//! Making and adding tasks, and the scorers.

use super::transcript::Transcript;
use super::{TASK, copy, prepare, text, with_task};
use crate::support::User;

#[test]
fn life_of_a_task() {
    let (user, mut transcript) = (with_task(), Transcript::default());
    copy(&user, "tasks/programming/build-order", "other");
    // The digest of a NAR depends on the checkout's executable bits.
    transcript.vary("nar");
    transcript.run_all(
        &user,
        "task id task other
        task id absent
        task check task
        task add task --benchmark b
        task add task --benchmark b
        task add other --benchmark b --withhold --skip-self-check
        task check task",
    );
    user.write("task/instruction.md", "Something else.");
    transcript.run_all(
        &user,
        &format!(
            "task check task
            task add task --benchmark b --skip-self-check
            task quarantine {TASK} --benchmark b --reason flaky
            task list
            task quarantine {TASK} --benchmark b --lift
            reveal build-order
            reveal build-order
            task retire {TASK} --benchmark b"
        ),
    );
    let blob = text(&transcript.run(&user, "store add task/instruction.md")["id"]);
    transcript.run_all(&user, &format!("remove {blob} --reason private\nremove {blob}"));
    transcript.check("life_of_a_task");
}

#[test]
fn applying_a_benchmark() {
    let (user, mut transcript) = (with_task(), Transcript::default());
    let file = "name = 'b'\ntasks = ['task']\n[[agents]]\nname = 'solve'\n\
        [incentives]\ndaily = 5\n[policy]\ngraders = 2\n";
    user.write("b.toml", file);
    for _ in 0..2 {
        transcript.run(&user, "benchmark apply b.toml --skip-self-check");
    }
    user.write("results.csv", "task,model,reward\nt,m,1\n");
    let index = prepare(&user, "import results.csv --benchmark b")["entries"][0]["index"].clone();
    user.write("b.toml", format!("measure = 'pass_rate'\n{file}"));
    transcript.run(&user, "benchmark apply b.toml --skip-self-check");
    transcript.run(&user, &format!("board diff {} --tier reported", index.as_u64().unwrap() + 1));
    transcript.run(&user, "board history --tier reported");
    transcript.check("applying_a_benchmark");
}

#[test]
fn puzzles() {
    let (user, mut transcript) = (User::new(), Transcript::default());
    transcript.run(&user, "task generate --count 2 --fragments 3 --seed fixed -o made");
    user.write("pictures/wall.json", r#"{"edges": [{"a": "A", "b": "B"}]}"#);
    copy(&user, "tasks/adjacency/synthetic-1/environment/question.png", "pictures/wall.png");
    transcript.run(&user, "task from-pictures pictures --seed fixed -o taken");
    transcript.check("puzzles");
}

#[test]
fn scorers() {
    let (user, mut transcript) = (User::new(), Transcript::fixed());
    copy(&user, "tasks/programming/build-order/tests/config.json", "config.json");
    user.write("out/reports/graphs.xml", "<s><testcase classname='order' name='chain'/></s>");
    user.write("truth", r#"{"edges": [{"a": "A", "b": "B"}, {"a": "B", "b": "C"}]}"#);
    user.write("answer", r#"{"edges": [{"a": "B", "b": "A"}]}"#);
    transcript.run_all(
        &user,
        "score tests --config config.json --reports out
        score edges --answer answer --truth truth
        score edges --answer out/reports/graphs.xml --truth truth
        score edges --answer answer --truth config.json",
    );
    transcript.check("scorers");
}
