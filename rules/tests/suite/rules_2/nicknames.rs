use super::*;

fn called(nickname: &str) -> Profile {
    Profile { nickname: Some(label(nickname)), ..Profile::default() }
}

fn nickname(bench: &Bench, who: u8) -> Option<&str> {
    bench.ledger().nickname(key(who).public()).map(|it| &**it)
}

#[test]
fn nicknames_that_look_alike_are_one() {
    let mut bench = bench();
    bench.say(VOLUNTEER, called("Wilmos"));
    bench.say(VOLUNTEER, called("renamed"));
    for twin in ["wilmos", "W1lm0s", "WiImo5", "vvilrnos", "wil-mos.", "w!|mos"] {
        bench.refuses(STRANGER, bare(called(twin)), "is taken");
    }
    for twin in ["Wilm\u{43e}s", "Ｗilmos", "Wílmos"] {
        bench.refuses(STRANGER, bare(called(twin)), "until someone vouches for you");
    }
    bench.say(STRANGER, called("雷达 Wilma"));
    bench.say(VOLUNTEER, called("Аня"));
}

#[test]
fn a_key_on_probation_keeps_no_nickname_for_good() {
    let mut bench = bench();
    bench.say(STRANGER, called("ann"));
    bench.refuses(STRANGER + 9, bare(called("ann")), "is taken");
    bench.say(STRANGER, called("bob"));
    bench.say(STRANGER + 9, called("ann"));

    bench.say(VOLUNTEER, called("Bob"));
    assert_eq!([nickname(&bench, STRANGER), nickname(&bench, VOLUNTEER)], [None, Some("Bob")]);
    assert_eq!(bench.ledger().volunteer_called("bob"), Some(key(VOLUNTEER).public()));
    bench.refuses(STRANGER, bare(called("bob")), "is taken");

    bench.vouch_for(STRANGER + 9);
    bench.refuses(VOLUNTEER, bare(called("ann")), "is taken");
    bench.say(STRANGER + 9, called("anna"));
    bench.refuses(VOLUNTEER, bare(called("ann")), "is taken");
}
