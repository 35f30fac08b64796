//! Whether a board holds: ranks, tasks, versions, trajectories, and tables for a paper.

use serde_json::{Value, json};

use crate::support::{User, assert_says};

/// An operator whose policy counts every reported trial.
fn with_table(table: &str) -> User {
    let user = User::operator();
    user.write("policy.toml", "tier = 'reported'\nwindow = 'all'");
    user.ok(&["policy", "set", "policy.toml"]);
    user.write("table.csv", table);
    user.ok(&["import", "table.csv", "--benchmark", "b"]);
    user
}

/// Each model passes the first so many of its tasks.
fn ladder(models: &[(&str, usize, usize)]) -> String {
    let rows = models.iter().flat_map(|&(model, passes, tasks)| {
        (0..tasks).map(move |task| format!("t{task},{model},{}\n", u8::from(task < passes)))
    });
    format!("task,model,reward\n{}", rows.collect::<String>())
}

fn fields(list: &Value, names: &[&str]) -> Value {
    let of = |item: &Value| Value::from_iter(names.iter().map(|name| item[name].clone()));
    list.as_array().unwrap().iter().map(of).collect()
}

#[test]
fn rank_ranges_are_corrected_for_the_number_of_pairs() {
    // SciPy's ttest_rel gives p = 0.044 for 4 tasks in 40. Alone that differs, but not as one of two such pairs.
    let user = with_table(&ladder(&[
        ("a", 36, 40),
        ("b", 32, 40),
        ("c", 28, 40),
        ("d", 5, 40),
        ("few", 3, 3),
    ]));
    let board = user.json(&["board"]);
    let mut rows = fields(&board["rows"], &["model", "rank", "rank_best", "rank_worst"]);
    rows.as_array_mut().unwrap().sort_by_key(ToString::to_string);
    let expected = json!([
        ["a", 1, 1, 2],
        ["b", 2, 1, 3],
        ["c", 3, 2, 3],
        ["d", 4, 4, 4],
        ["few", null, null, null]
    ]);
    assert_eq!(rows, expected);
    assert_says(&user.ok(&["board"]), "4 of 6 pairs");

    let two = user.json(&["board", "--row", "a", "--row", "b"]);
    assert_eq!(fields(&two["rows"], &["rank_best", "rank_worst"]), json!([[1, 1], [2, 2]]));
    assert_eq!(two["id"], board["id"]);
    assert_says(&user.fails(2, &["board", "--row", "e"]), "\"e\"");
}

#[test]
fn rows_on_different_tasks_are_warned_of_and_can_be_cut_to_common_or_named_ones() {
    let user = with_table(&ladder(&[("a", 9, 20), ("b", 9, 18)]));
    assert_says(&user.fails(0, &["board"]), "18 of 20 are common to all");
    let scores = |flags: &[&str]| {
        fields(&user.json(&[&["board"], flags].concat())["rows"], &["iq", "tasks"])
    };
    assert_eq!(scores(&["--common-tasks"]), json!([["75", 18], ["75", 18]]));
    user.write("tasks.txt", "\u{feff}t0\r\n\r\n t10 \r\n");
    assert_eq!(
        scores(&["--tasks-from", "tasks.txt", "--task", "t11"]),
        json!([["50", 3], ["50", 3]])
    );
    assert_says(&user.fails(2, &["board", "--task", "t99"]), "t99");
    user.write("tasks.txt", "\n");
    assert_says(&user.fails(2, &["board", "--tasks-from", "tasks.txt"]), "is empty");
}

#[test]
fn the_view_by_task_marks_those_that_say_little() {
    let mut table = ladder(&[("a", 9, 10), ("b", 7, 10), ("c", 3, 10), ("d", 1, 10)]);
    table += "odd,a,0\nodd,b,0\nodd,c,1\nodd,d,1\nt2,a,0\n";
    let user = with_table(&table);
    for (kind, task) in
        [("unsolved", "t9"), ("saturated", "t0"), ("flaky", "t2"), ("inverted", "odd")]
    {
        assert_eq!(
            fields(&user.json(&["board", "tasks", "--only", kind]), &["task"]),
            json!([[task]]),
            "{kind}"
        );
    }
    assert_says(
        &user.ok(&["board", "tasks"]),
        "11 tasks: 1 unsolved, 1 saturated, 1 flaky, 1 inverted",
    );
}

#[test]
fn a_fall_is_told_from_noise_and_set_beside_the_agents_version() {
    let mut table = "task,agent,agent_version,model,reward,finished_at\n".to_owned();
    for (day, task) in (1..=4).flat_map(|day| (0..12).map(move |task| (day, task))) {
        let (is_last, time) = (day == 4, format!("2026-05-0{day}T12:00Z"));
        table +=
            &format!("t{task},x,{},broken,{},{time}\n", 1 + u8::from(is_last), u8::from(!is_last));
        table += &format!("t{task},x,1,unlucky,{},{time}\n", u8::from(!is_last || task > 1));
    }
    let user = with_table(&table);
    user.write("latest.toml", "tier = 'reported'\nwindow = 1");
    let said = user.ok(&["board", "--policy", "latest.toml"]);
    assert_says(&said, "The fall is beyond noise. The agent's version changed from 1 to 2.");
    assert_says(&said, "The fall may be noise. The agent's version stayed 1.");

    let split = user.json(&["board", "--by-version", "--row", "broken"]);
    assert_eq!(fields(&split["rows"], &["agent", "iq"]), json!([["x@1", "150"], ["x@2", "0"]]));
    assert_eq!(user.json(&["compare", "x@2/broken", "x@1/broken"])[0]["difference"], -150.0);
}

#[test]
fn a_search_names_the_run_and_the_step() {
    let user = with_table(&ladder(&[("tabled", 1, 1)]));
    for (task, model, reward) in [("t", "a", 1), ("u", "a", 0), ("t", "b", 0)] {
        let result = json!({
            "task_name": task, "agent_info": {"name": "x", "model_info": {"name": model}},
            "verifier_result": {"rewards": {"reward": reward}},
        });
        // As real agents write them: JSON within a string, and all but ASCII escaped.
        let arguments = json!({"command": format!("cd /app\ngit log \"{task}\"")}).to_string();
        let steps = json!([
            {"step_id": 1, "source": "user", "message": "Mend the café, without Git."},
            {
                "step_id": 2, "source": "agent", "message": "",
                "tool_calls": [{"tool_call_id": "1", "function_name": "bash", "arguments": arguments}],
                "observation": {"results": [{"source_call_id": "1", "content": "fatal: a/b"}]},
            },
        ]);
        let trajectory =
            json!({"steps": steps}).to_string().replace('é', "\\u00e9").replace("a/b", "a\\/b");
        user.write(&format!("job/{task}{model}/result.json"), result.to_string());
        user.write(&format!("job/{task}{model}/agent/trajectory.json"), trajectory);
    }
    user.ok(&["import", "job", "--benchmark", "b"]);
    let search = |args: &[&str]| user.json(&[&["search"], args].concat());
    for (args, steps) in [
        (&["git"][..], 3),
        (&["-i", "git"], 6),
        (&["-i", "git", "--tool", "bash"], 3),
        (&["--tool", "edit"], 0),
        (&["café"], 3),
        (&["a/b"], 3),
        (&["^git log \"t\"$"], 2),
        (&["-F", "g.t"], 0),
        (&["step_id"], 0),
        (&["git", "--model", "b"], 1),
        (&["git", "--task", "u"], 1),
        (&["git", "--reward", "0..0.5"], 2),
    ] {
        assert_eq!(search(args)["matching_steps"], steps, "{args:?}");
    }
    assert_says(&user.fails(2, &["search", "("]), "unclosed group");

    let hits = &search(&["git", "--reward", "1"])["hits"];
    assert_eq!(
        fields(hits, &["task", "model", "step", "within", "tool"]),
        json!([["t", "a", "2", "call", "bash"]])
    );
    let id = hits[0]["id"].as_str().unwrap();
    assert!(user.ok(&["export", "trials"]).contains(id));
    assert_eq!(user.json(&["show", id])["contestant"]["model"], "a");
    user.ok(&["store", "checkout", id, "run"]);
    assert!(user.path("run/agent/trajectory.json").is_file());
}

#[test]
fn a_table_for_a_paper_names_its_board_and_keeps_names_as_text() {
    let user = with_table(&ladder(&[(r"a_1|<b>&\input{x}$%", 9, 10), ("b", 2, 10)]));
    let id = user.json(&["board"])["id"].as_str().unwrap().to_owned();
    for (file, name) in [
        ("board.md", r"a\_1\|\<b\>\&\\input{x}\$%"),
        ("board.tex", r"\&\textbackslash{}input\{x\}\$\%"),
        ("board.svg", r"a_1|&lt;b&gt;&amp;\input{x}$%"),
    ] {
        user.ok(&["export", "board", "-o", file]);
        let written = std::fs::read_to_string(user.path(file)).unwrap();
        for expected in [&id, name, "135.0"] {
            assert_says(&written, expected);
        }
    }
    assert_says(
        &user.ok(&["export", "board", "--format", "markdown", "--task", "t0"]),
        "on 1 named task",
    );
    assert_says(
        &user.fails(2, &["export", "board", "-o", "board.xlsx"]),
        "no export is a .xlsx file",
    );
}

#[test]
fn a_question_that_cannot_be_answered_as_it_is_put_gets_no_misleading_answer() {
    let user = with_table("task,model,reward\nt,a,1\nt,a,0\n");
    assert_eq!(user.json(&["board", "--pass-at", "3"])["rows"][0]["k"], 2);
    assert_says(&user.fails(0, &["board", "--pass-at", "3"]), "so this is pass@2");
    assert_says(&user.fails(2, &["show", "1"]), "could be a position in the log");
    assert_says(&User::operator().fails(2, &["export", "board", "-o", "board.md"]), "no rows");
}
