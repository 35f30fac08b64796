//! Grades, reviews and disputes.

use super::transcript::Transcript;
use super::{TASK, prepare, text, with_task};
use crate::support::User;

const ADD: &str = "task add task --benchmark b --skip-self-check";

fn submit(user: &User, name: &str, script: &str) -> String {
    user.write("agent.sh", format!("{script}\ngit add -A\ngit commit -qm work --allow-empty\n"));
    prepare(user, &format!("run task --agent command --script agent.sh --name {name} -o {name}"));
    text(&prepare(user, &format!("push {name}"))[0]["id"])
}

#[test]
fn grades_and_reviews() {
    let (user, mut transcript) = (with_task(), Transcript::default());
    transcript.vary("bytes");
    prepare(&user, ADD);
    submit(&user, "solver", &crate::chain::solution());
    let hooked = submit(&user, "hook", "echo 'import sys' >conftest.py");
    submit(&user, "quitter", "echo 'import os; os._exit(0)' >versions.py");
    transcript.run_all(
        &user,
        &format!(
            "grade
            grade
            review
            review {hooked}
            review --volunteer home/key.pub
            review --probation
            review {hooked} --restore --reason honest
            review {hooked} --void
            review {hooked} --cheating --reason copied
            key list
            points
            verify home/store --trust trust.txt --rescore --replay 9 --seed fixed"
        ),
    );
    transcript.check("grades_and_reviews");
}

#[test]
fn faulty_tests() {
    let (user, mut transcript) = (with_task(), Transcript::default());
    prepare(&user, "key new second");
    prepare(&user, "key grant second.pub --role grader");
    user.write("two.toml", "graders = 2");
    prepare(&user, "policy set two.toml");
    std::fs::remove_file(user.path("task/tests/config.json")).unwrap();
    user.write("task/tests/test.sh", "#!/bin/bash\necho 0.$(date +%N) >/logs/verifier/reward.txt");
    prepare(&user, ADD);
    submit(&user, "idler", "");
    transcript.vary("reward");
    transcript.run_all(&user, "grade\ngrade --key second\ntask flaky");
    prepare(&user, &format!("task quarantine {TASK} --benchmark b --reason clock"));
    transcript.run(&user, "task flaky");

    user.write("task/tests/test.sh", "#!/bin/bash\n");
    prepare(&user, ADD);
    transcript.run(&user, "grade");
    transcript.check("faulty_tests");
}
