//! The pages in real browsers. The steps are in `browser/`.

use std::process::Command;

use super::{MARKUP, full_store};
use crate::support::{User, checkout, exits};

#[allow(dead_code)]
#[path = "../../../../site/examples/site_bench/crowd.rs"]
mod crowd;

fn browse(script: &str, args: &[&str]) {
    let script = checkout("cli/tests/suite/site/browser").join(script);
    exits(0, Command::new("python3").arg("-B").arg(script).args(args));
}

fn address_of(user: &User, folder: &str) -> String {
    format!("file://{}", user.path(folder).display())
}

#[test]
#[ignore = "needs Chromium, Firefox and Playwright"]
fn strangers_runs_are_read_from_a_folder_and_from_a_hub() {
    let user = full_store();
    user.ok(&["site", "site"]);
    let (_hub, url) = crate::hub::serve(&user, &[]);
    browse("runs.py", &[MARKUP, &address_of(&user, "site"), &url]);
}

#[test]
#[ignore = "needs Chromium, Firefox and Playwright"]
fn a_hub_of_3200_cells_can_be_found_ones_way_around() {
    let user = User::new();
    crowd::Crowd::create(&user.path("store")).run(0..3400);
    user.ok(&["--store", "store", "site", "site"]);
    let entry = &user.json(&["--store", "store", "log"])[4321];
    browse("crowd.py", &[&address_of(&user, "site"), entry["id"].as_str().unwrap()]);
}

#[test]
#[ignore = "needs Chromium, Firefox and Playwright"]
fn the_demo_shows_its_pictures_and_what_it_leaves_out() {
    let user = User::new();
    user.ok(&["demo", "--dir", "demo"]);
    browse("demo.py", &[&address_of(&user, "demo/site")]);
}
