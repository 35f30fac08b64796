//! The commands that pages give, pasted into a shell.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use super::{between, full_store, pages};
use crate::chain::{solution, submit, with_task};
use crate::hub::serve;
use crate::support::{User, assert_says, exits, printed};

/// Each block of commands, as a visitor would copy it.
fn commands(page: &str) -> Vec<String> {
    let plain = |html: &str| {
        let text: String =
            html.split('<').map(|it| it.split_once('>').map_or(it, |it| it.1)).collect();
        let escapes =
            [("&#39;", "'"), ("&#34;", "\""), ("&#60;", "<"), ("&#62;", ">"), ("&#38;", "&")];
        escapes.into_iter().fold(text, |text, (escape, plain)| text.replace(escape, plain))
    };
    between(page, "<pre class=\"command\">", "</pre>").map(plain).collect()
}

#[track_caller]
fn paste(user: &User, script: &str) -> String {
    let binaries = Path::new(env!("CARGO_BIN_EXE_benchproof")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("bash");
    shell.args(["-ec", script]).current_dir(user.path("")).env_clear().env("PATH", path);
    printed(&exits(0, shell.env("HOME", user.path("")).env("BENCHPROOF_HOME", user.path("home"))))
}

#[test]
fn every_kind_of_page_is_checked_by_its_foot_also_once_the_log_has_grown() {
    let (user, visitor) = (full_store(), User::new());
    visitor.write("trust.txt", std::fs::read(user.path("trust.txt")).unwrap());
    let (hub, url) = serve(&user, &[]);
    drop(hub);
    user.ok(&["site", "site", "--copy", &url]);
    user.write("later.csv", "task,model,reward\nt0,m8,0\n");
    user.ok(&["import", "later.csv", "--benchmark", "old"]);
    submit(&user, "later", "true");
    let _hub = serve(&user, &["--listen", url.trim_start_matches("http://")]);

    // Pages of one kind differ only in their ids and names.
    let kind = |script: &str| script.replace(|it: char| it.is_ascii_hexdigit(), "");
    let all = pages(&user, "site");
    let feet = all.values().filter_map(|page| Some((commands(page).pop()?, page)));
    let kinds: BTreeMap<_, _> = feet.map(|foot| (kind(&foot.0), foot)).collect();
    assert!(kinds.len() >= 8);
    for (script, page) in kinds.values() {
        let (said, mut ids) =
            (paste(&visitor, script), between(page, "class=\"prints\">", "<").peekable());
        assert!(ids.peek().is_some(), "{script}");
        ids.for_each(|id| assert!(said.contains(id), "{script}\nlacks {id}:\n{said}"));
    }
}

#[test]
fn a_newcomer_needs_only_the_hubs_address() {
    let (operator, newcomer) = (with_task(&["--skip-self-check"]), User::new());
    let lineup = "[[agents]]\nname = 'own'\nmodels = ['m', \"it's $(touch pwned)\"]";
    let incentives = "[incentives]\nfallback_usd = 0.25\ndaily = 5";
    operator.write("b.toml", format!("name = 'b'\ntasks = ['task']\n{lineup}\n{incentives}"));
    operator.ok(&["benchmark", "apply", "b.toml", "--skip-self-check"]);
    let (_hub, url) = serve(&operator, &[]);
    benchproof_archive::install_tls();
    let http = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    let get = |path: &str| http.get(format!("{url}/{path}")).send().unwrap().text().unwrap();

    let (join, cells) = (get("join.html"), get("cells.html"));
    for words in ["Who pays", "Probation", "saved as agent.sh"] {
        assert_says(&join, words);
    }
    assert_says(&cells, "needs a script");
    newcomer.write("agent.sh", solution());
    paste(&newcomer, &commands(&join)[0]);
    let taken = newcomer.json(&["cells", "--state", "queued"])[0]["model"] == "m";
    let is_open = |it: &String| it.contains("--pick") && it.contains("pwned") == taken;
    paste(&newcomer, &commands(&cells).into_iter().find(is_open).unwrap());
    assert!(!newcomer.path("pwned").exists());

    operator.ok(&["login", &url, "--trust", "trust.txt"]);
    operator.ok(&["key", "grant", newcomer.ok(&["key", "show"]).trim(), "--role", "volunteer"]);
    operator.ok(&["grade"]);
    operator.ok(&["logout"]);
    assert_eq!(operator.json(&["points"])["rows"][0]["points"], "5.500000");
    operator.ok(&["site", "site"]);
    let all = pages(&operator, "site");
    let own = all.values().find(|page| page.contains("Points by cause") && page.contains("Total"));
    for figure in [">0.50<", ">5.00<", ">5.50<", "In good standing"] {
        assert_says(own.unwrap(), figure);
    }
}
