//! Ranks, provisional rows and corrected prices, on reported results.

use serde_json::{Value, json};

use crate::support::{User, assert_says};

fn columns(rows: &Value, names: &[&str]) -> Value {
    let picked = |row: &Value| names.iter().map(|name| row[name].clone()).collect::<Value>();
    rows.as_array().unwrap().iter().map(picked).collect()
}

/// Each model's rewards on the tasks `t0`, `t1` and so on.
fn import(user: &User, benchmark: &str, models: &[(&str, &str)]) {
    let mut table = "task,model,reward\n".to_owned();
    for (model, rewards) in models {
        table.extend(rewards.chars().enumerate().map(|(at, it)| format!("t{at},{model},{it}\n")));
    }
    user.write(&format!("{benchmark}.csv"), table);
    user.ok(&["import", &format!("{benchmark}.csv"), "--benchmark", benchmark]);
}

#[test]
fn equal_scores_share_a_rank_and_a_row_with_few_tasks_has_none() {
    let user = User::operator();
    // Only `wide` has more than five tasks, so the others are not held to those.
    let models = [
        ("a", "11110"),
        ("b", "11110"),
        ("four", "1000"),
        ("lucky", "111"),
        ("wide", "1111100000"),
    ];
    import(&user, "one", &models);
    import(&user, "two", &models.map(|(model, _)| (model, "1")));
    let board = user.json(&["board", "--tier", "reported", "--benchmark", "one"]);
    let expected = json!([
        ["a", 1, false],
        ["b", 1, false],
        ["wide", 3, false],
        ["four", 4, false],
        ["lucky", null, true]
    ]);
    let names = ["model", "rank", "provisional"];
    assert_eq!(columns(&board["rows"], &names), expected);
    let whole = user.json(&["board", "--tier", "reported"]);
    assert_eq!(columns(&whole["composite"], &names), expected);
    let exported = user.json(&["export", "board", "--tier", "reported", "--benchmark", "one"]);
    assert_eq!(columns(&exported, &names), expected);

    let text = user.ok(&["board", "--tier", "reported", "--benchmark", "one"]);
    let (ranked, apart) = text.split_once("provisional, so not ranked").unwrap();
    assert!(!ranked.contains("lucky"), "{text}");
    assert_says(apart, "3 of 5 tasks");
}

#[test]
fn only_a_correction_changes_past_costs_and_only_as_far_back_as_it_says() {
    let user = User::operator();
    let set = |dollars: u32, flags: &[&str]| {
        user.write("prices.toml", format!("[[model]]\nname = 'm'\ninput = {dollars}\noutput = 0"));
        user.json(&[&["prices", "set", "prices.toml"], flags].concat())
    };
    let costs = || columns(&user.json(&["export", "trials", "--tier", "reported"]), &["cost_usd"]);
    set(20, &[]);
    for task in ["t", "u"] {
        let table = format!("task,model,reward,input_tokens,output_tokens\n{task},m,1,1000000,0");
        user.write(&format!("{task}.csv"), table);
        user.ok(&["import", &format!("{task}.csv"), "--benchmark", "b"]);
    }
    let second = user.json(&["log", "--kind", "import"])[1]["index"].clone();
    set(2, &[]);
    assert_eq!(costs(), json!([["20"], ["20"]]));

    assert_eq!(set(2, &["--since", &second.to_string()])["corrected"], 1);
    assert_eq!(costs(), json!([["20"], ["2"]]));
    assert_eq!(user.json(&["prices", "show"])[0]["since"], second);
    assert_says(&user.ok(&["log"]), &format!("a correction from entry {second} on"));
    assert_eq!(set(2, &["--since", &second.to_string()])["index"], Value::Null);

    assert_eq!(set(2, &["--since", "0"])["corrected"], 1);
    assert_eq!(costs(), json!([["2"], ["2"]]));
    user.fails(2, &["prices", "set", "prices.toml", "--since", "99"]);
}
