//! What an operator does with no sandbox: keys, rules, imports and publishing.

use super::fixture::heir;
use super::server::Server;
use super::text;
use super::transcript::Transcript;
use crate::support::User;

const PRICES: &str = "[[model]]\nname = 'small'\ninput = 1\noutput = 4
[[model]]\nname = 'large'\ninput = 2\ncache_read = 0.2\noutput = 8
[model.peak]\nutc_offset = '+08:00'\nhours = ['09:00-12:00']\ndays = ['mon']\noff_peak = 1\n";

#[test]
fn setting_up() {
    let (user, mut transcript) = (User::new(), Transcript::default());
    user.write("policy.toml", "window = 'all'\ncomposite = 'geometric'\ncomposite_of = ['a']");
    user.write("prices.toml", PRICES);
    transcript.run(&user, "board");
    user.write("trust.txt", text(&transcript.run(&user, "init --origin example.org/log")["trust"]));
    transcript.run_all(
        &user,
        "init
        board --no-such-flag
        key new second
        key grant second.pub --role grader,reviewer
        key revoke second.pub --role reviewer
        key enrolment
        key enrolment closed
        policy set policy.toml --key second
        policy set policy.toml
        policy set policy.toml
        policy show
        prices set prices.toml
        prices set prices.toml
        prices set prices.toml --since 1
        prices show
        trust add trust.txt
        trust remove example.org/log
        man -o pages",
    );
    // These two are made of the help.
    transcript.vary("page script");
    transcript.run_all(&user, "man\ncompletions bash");
    transcript.check("setting_up");
}

#[test]
fn importing_and_comparing() {
    let (user, mut transcript) = (User::operator(), Transcript::default());
    let table = "task,model,effort,reward\nt,a,high,1\nu,a,high,1\nv,a,high,0.5\nw,a,high,\n\
        t,b,,0.5\nu,b,,0\nv,b,,0.5\nt,c,,0\n";
    user.write("one.csv", format!("{table}t,b,,high\n"));
    user.write("two.csv", format!("{table}t,a,high,0\n"));
    user.write("all.toml", "window = 'all'\ntier = 'reported'\nscale = 100");
    transcript.run_all(
        &user,
        "import one.csv --benchmark one --dry-run
        import one.csv --benchmark one
        import one.csv --benchmark one
        import two.csv --benchmark two
        import absent.csv --benchmark two
        compare a b --tier reported --tasks
        compare a c --tier reported --benchmark one
        compare a absent --tier reported
        policy set all.toml
        board
        board diff 3",
    );
    transcript.check("importing_and_comparing");
}

#[test]
fn publishing() {
    let (user, mut transcript) = (heir(), Transcript::default());
    transcript.vary("bytes_written");
    transcript.run_all(
        &user,
        "push unsent.bundle
        push unsent.bundle
        push trust.txt
        publish public
        publish public",
    );
    transcript.check("publishing");
}

#[test]
fn witnessing() {
    let (user, mut transcript) = (User::operator(), Transcript::default());
    let witness = Server::start(&mut transcript, &user, "witness --name w --log trust.txt");
    let log = std::fs::read_to_string(user.path("trust.txt")).unwrap();
    let (key, url) = (text(&witness.greeting["key"]), &witness.url);
    user.write("policy.txt", format!("log {log}\nwitness w {key} {url}\nquorum w\n"));
    transcript.vary("bytes bytes_written");
    transcript.run(&user, "publish public --witnesses policy.txt");
    transcript.run(&user, "verify public --trust policy.txt");
    transcript.check("witnessing");
}

#[test]
fn the_demo() {
    let (user, mut transcript) = (User::new(), Transcript::default());
    transcript.run(&user, "demo --dir demo");
    transcript.check("demo");
}
