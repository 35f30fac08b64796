//! A cheat and a stranger each try to move a row.

use serde_json::Value;

use crate::error::{Error, Result};
use crate::person::Person;

const TASK: &str = "tasks/programming/semver-precedence";

pub(crate) fn move_no_row(operator: &Person<'_>, grader: &Person<'_>) -> Result {
    let [cheat, stranger] =
        ["cheat", "stranger"].map(|name| Person { name, home: name, ..operator.clone() });
    let before = scores(operator)?;

    operator.says("The cheat, who has been vouched for, switches the tests off to lift a row");
    cheat.does(&["key", "new"])?;
    operator.does(&["key", "grant", "cheat/key.pub", "--role", "volunteer"])?;
    let forged = submit(&cheat, "cheat", "scripted-skip")?;
    operator.says("The stranger, with a new key, sends broken code to sink another");
    submit(&stranger, "break", "scripted-solve")?;
    grader.shows(&["grade"])?;
    operator.shows(&["review"])?;
    if scores(operator)? != before {
        return Err(Error::Unexpected("the cheat or the stranger has moved a row".into()));
    }
    operator
        .says("The cheat's pass is frozen, and the stranger is on probation: no score has moved.");
    let forged = forged.get(..12).unwrap_or(&forged);
    operator.shows(&["review", forged, "--cheating", "--reason", "it switches the tests off"])
}

/// Runs a script under another agent's name. Returns the submission's id.
fn submit(who: &Person<'_>, script: &str, name: &str) -> Result<String> {
    let (script, bundle) =
        (format!("tasks/agents/{script}.sh"), format!("{}/run.bundle", who.home));
    let run =
        ["run", TASK, "--agent", "command", "--script", &script, "--name", name, "-o", &bundle];
    let id = who.asks(&run, "id")?;
    who.shows(&["push", &bundle]).map(|()| id)
}

fn scores(operator: &Person<'_>) -> Result<Vec<[Value; 4]>> {
    let board: Value = serde_json::from_str(&operator.does(&["board", "--json"])?)?;
    let rows = board["rows"].as_array().into_iter().flatten();
    Ok(rows.map(|row| ["benchmark", "agent", "iq", "samples"].map(|it| row[it].clone())).collect())
}
