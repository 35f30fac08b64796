//! The docs: their examples run, and their links lead somewhere.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::support::{User, assert_says, checkout, exits};

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(checkout("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|end| end == "md"));
    pages.chain([checkout("README.md")]).collect()
}

/// A page's prose, and its blocks of code with their languages.
fn parts(page: &Path) -> (String, Vec<(String, String)>) {
    let (text, mut prose, mut blocks) = (fs::read_to_string(page).unwrap(), String::new(), vec![]);
    for (position, part) in text.split("\n```").enumerate() {
        match part.split_once('\n').filter(|_| position % 2 == 1) {
            Some((language, code)) => blocks.push((language.to_owned(), format!("{code}\n"))),
            None => prose += part,
        }
    }
    (prose, blocks)
}

fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    parts(page).0.lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let (readme, _) = parts(&checkout("README.md"));
    for page in pages().iter().filter(|page| !page.ends_with("README.md")) {
        assert_says(&readme, &format!("(docs/{})", page.file_name().unwrap().display()));
    }
    for page in pages().iter().filter(|page| !page.ends_with("cli.md")) {
        let (prose, _) = parts(page);
        let links = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let found = target.exists()
                && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor));
            assert!(found, "{} links to {link}", page.display());
        }
    }
}

/// For the examples that no test can run, such as those that need a provider.
#[test]
fn every_example_uses_commands_and_flags_that_exist() {
    let user = User::new();
    let help = |words: &[&str]| user.command(&[words, &["--help"]].concat()).output().unwrap();
    for page in pages() {
        let blocks = parts(&page).1.into_iter().filter(|(language, _)| language.starts_with("sh"));
        let code = blocks.map(|(_, code)| code.replace("\\\n", " ")).collect::<String>();
        for line in code.lines().filter_map(|line| line.strip_prefix("benchproof ")) {
            let words = line.split(['#', '|', '&', ';', '>', '$']).next().unwrap();
            let mut words: Vec<&str> = words.split_whitespace().collect();
            while ["--store", "--key"].contains(&words[0]) {
                words.drain(..2);
            }
            let told = help(&words[..words.len().min(2)]);
            let told = if words.get(1).is_some_and(|it| it.starts_with('-')) {
                help(&words[..1])
            } else {
                told
            };
            assert!(told.status.success(), "{}: benchproof {line}", page.display());
            let told = String::from_utf8(told.stdout).unwrap();
            for flag in words.iter().filter(|word| word.starts_with("--")) {
                let flag = flag.split('=').next().unwrap();
                assert!(told.contains(flag), "{}: no {flag} in {line}", page.display());
            }
        }
    }
}

#[test]
fn completions_and_man_pages_cover_the_commands() {
    let user = User::new();
    user.write("completions", user.ok(&["completions", "bash"]));
    let ask = "source completions; COMP_WORDS=(benchproof veri); COMP_CWORD=1; \
               _benchproof benchproof veri benchproof; echo ${COMPREPLY[@]}";
    let offered = exits(0, Command::new("bash").args(["-c", ask]).current_dir(user.path("")));
    assert_eq!(offered.stdout, b"verify\n");

    assert_says(&user.ok(&["man"]), ".TH benchproof 1");
    user.ok(&["man", "-o", "man1"]);
    let page = fs::read_to_string(user.path("man1/benchproof-task-add.1")).unwrap();
    assert_says(&page, "withhold");
}

/// Runs a page's `sh` blocks in order, in an empty folder. `shell` blocks need the outside world.
fn follow(page: &str) {
    let blocks = parts(&checkout(page)).1.into_iter().filter(|(language, _)| language == "sh");
    let script: String = blocks.map(|(_, code)| code).collect();
    assert_says(&script, "benchproof ");
    let user = User::new();
    let programs = Path::new(env!("CARGO_BIN_EXE_benchproof")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    fs::create_dir(user.path("work")).unwrap();
    // A file, since a server left running would hold a pipe open.
    let output = File::create(user.path("output")).unwrap();
    let script = format!("trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n{script}");
    let mut bash = Command::new("bash");
    bash.args(["-euxo", "pipefail", "-c", &script]).current_dir(user.path("work")).env_clear();
    bash.env("PATH", path).env("HOME", user.path("")).stdin(Stdio::null());
    let status = bash.stdout(output.try_clone().unwrap()).stderr(output).status().unwrap();
    assert!(status.success(), "{}", fs::read_to_string(user.path("output")).unwrap());
}

mod with_tools {
    macro_rules! follow {
        ($($guide:ident),+) => {$(
            #[test]
            #[ignore = "needs the tools that the guides use"]
            fn $guide() {
                super::follow(concat!("docs/", stringify!($guide), ".md"));
            }
        )+};
    }

    follow!(auditing, evaluating, operating, research, volunteering);
}
