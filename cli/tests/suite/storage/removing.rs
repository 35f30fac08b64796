//! A removed blob, and the pages that showed it.

use std::fs;

use super::{copy, files_in, operator, submit};
use crate::hub::serve;
use crate::support::{User, assert_says};

const WORD: &str = "my-leaked-word";

fn shows(user: &User, folder: &str, text: &str) -> bool {
    let files = files_in(&user.path(folder));
    files.regular_files().any(|(_, bytes)| String::from_utf8_lossy(bytes).contains(text))
}

#[test]
fn publishing_takes_removed_text_off_each_site() {
    let user = operator();
    let patch = submit(&user, WORD);
    user.ok(&["publish", "public"]);
    user.ok(&["site", "www"]);
    copy(&user.path("www"), &user.path("public/unmarked"));
    fs::remove_file(user.path("public/unmarked/.benchproof-site")).unwrap();
    user.ok(&["site", "public"]);
    let sites = ["www", "public/runs", "public/unmarked"];
    assert!(sites.iter().all(|site| shows(&user, site, WORD) && shows(&user, site, &patch[..12])));

    user.ok(&["remove", &patch[..12]]);
    user.ok(&["publish", "public"]);
    assert!(!shows(&user, "public", WORD) && !shows(&user, "www", WORD));
    user.ok(&["verify", "public", "--trust", "trust.txt"]);
}

#[test]
fn a_logged_in_operator_removes_by_the_id_on_the_page() {
    let (server, remote) = (operator(), User::new());
    let patch = submit(&server, WORD);
    let (_hub, url) = serve(&server, &[]);
    remote.write("home/.keep", "");
    fs::copy(server.path("home/key"), remote.path("home/key")).unwrap();
    remote.ok(&["login", &url]);
    assert_eq!(remote.json(&["remove", &patch[..12]])["blob"], patch);
    assert_says(&remote.ok(&["remove", &patch[..12]]), "removed already");
}

#[test]
fn a_site_that_was_cut_short_is_written_again() {
    let user = operator();
    submit(&user, WORD);
    for name in [".benchproof-site", "index.html", "runs/old.html.part"] {
        user.write(&format!("www/{name}"), "");
    }
    user.ok(&["site", "www"]);
    assert!(shows(&user, "www/runs", WORD) && !user.path("www/runs/old.html.part").exists());
    assert_says(&fs::read_to_string(user.path("www/index.html")).unwrap(), "</html>");
}
