use benchproof_formats::reported::Table;
use benchproof_formats::settings::{PolicyFile, PricesFile};
use benchproof_rules::records::{Policy, Tokens};

fn read(text: &str) -> Table {
    Table::parse(text, &"b".parse().unwrap()).unwrap()
}

fn refused(text: &str) -> String {
    Table::parse(text, &"b".parse().unwrap()).unwrap_err().to_string()
}

#[test]
fn a_table_as_people_save_it_reads_like_a_clean_one() {
    let clean = "task,model,reward,finished_at,minutes,input_tokens,output_tokens\n\
        t,m,0.5,2026-05-13T10:00:00Z,1.5,12000,7\nu,m,,2026-05-02T10:00:00Z,2,3,4\n";
    let expected = read(clean).trials;
    assert_eq!((expected[0].duration_ms, &expected[1].reward), (Some(90_000), &None));
    for saved in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace(',', "\t"),
        format!("Results, by task, model\n\n{}", clean.replace('\n', "\n,,,\n\n")),
        "sep=;\n Task ;MODEL;Reward;Finished At;Minutes;Input Tokens;Output-Tokens;\n\
         t ; m;0,5;13.05.2026 10:00;1,5;12.000;7;\nu;m;NA;02.05.2026 10:00;2;3;4"
            .to_owned(),
        "model,task,reward,finished_at,minutes,n_input_tokens,n_output_tokens\n\
         m,t,50%,5/13/2026 10:00 AM,1.5,\"12,000\",7\nm,u,-1,5/2/2026 10:00 AM,2,3.0,4"
            .to_owned(),
        r#"{"task":"t","model":"m","reward":0.5,"finished_at":1778666400,"minutes":1.5,"input_tokens":12000,"output_tokens":7}

           {"task":"u","model":"m","reward":NaN,"finished_at":"2026-05-02 10:00","minutes":2,"input_tokens":3,"output_tokens":4}"#
            .to_owned(),
    ] {
        let table = read(&saved);
        assert_eq!((&table.trials, table.skipped), (&expected, vec![]), "{saved}");
    }
}

#[test]
fn an_unreadable_row_is_named_by_its_line_and_skipped() {
    let table = read("task,model,reward\r\n\r\nt,m,60\r\nt,m,0,5\r\nt,m\r\n,m,1\r\nt,m,1\r\n");
    let said: Vec<_> = table.skipped.iter().map(|(line, why)| format!("{line}: {why}")).collect();
    let expected = [
        "3: `reward` is \"60\", which is not from 0 to 1",
        "4: it has 4 cells, and the header 3",
        "5: it has 2 cells, and the header 3",
        "6: `task` is empty",
    ];
    assert_eq!((said, table.trials.len()), (expected.map(String::from).to_vec(), 1));
}

#[test]
fn names_that_differ_only_in_case_stay_apart_with_a_warning() {
    let table = read("task,model,reward\nt,opus,1\nt,Opus,0");
    assert_ne!(table.trials[0].contestant, table.trials[1].contestant);
    assert_eq!(table.warnings.first().unwrap(), "\"Opus\" and \"opus\" count as different names");
}

#[test]
fn what_cannot_be_read_without_a_guess_is_refused() {
    for (text, cause) in [
        ("", "it is empty"),
        ("task,model,verdict\nt,m,1", "no column `reward`"),
        ("task,reward\nt,1", "no column `model`"),
        ("task,model,Reward,reward\n", "two of its columns are `reward`"),
        ("task,model,reward,finished_at\nt,m,1,01/02/2026", "line 2: \"01/02/2026\" may have"),
        ("task,model,reward,note\nt,m,1,\"open\nu,m,0,x\n", "line 2 opens a quotation"),
        ("task,model,passed,attempted\nt,m,0,9999999999", "limit of 1000000 trials"),
        ("[\n{\"task\": \"t\"},\n{}\n]", "no column `model`"),
        ("{\n\"task\": \"t\"\n}", "not a list of objects"),
    ] {
        assert!(refused(text).contains(cause), "{}", refused(text));
    }
}

#[test]
fn counts_stand_for_trials_and_cached_tokens_are_part_of_the_input() {
    let counted = read("task,model,passed,attempted\nt,m,2,4\nu,m,0,0").trials;
    let rewards: Vec<_> =
        counted.iter().map(|it| it.reward.as_ref().unwrap().to_string()).collect();
    assert_eq!(rewards, ["1", "0", "1", "0"]);

    let table = read(
        "task,model,reward,input_tokens,cached_tokens,output_tokens\nt,m,1,9,7,1\nt,m,1,2,7,1",
    );
    let tokens: Vec<_> = table.trials.iter().map(|it| Some(it.usage?.total)).collect();
    assert_eq!(tokens, [Some(Tokens { input: 2, cache_read: 7, cache_write: 0, output: 1 }), None]);
    assert!(table.warnings.first().unwrap().contains("uncached_input_tokens"));
}

#[test]
fn a_policy_file_reads_back_as_it_prints_and_refuses_what_it_would_ignore() {
    let policy = |text: &str| toml::from_str::<PolicyFile>(text).map(|file| file.0);
    assert_eq!(policy("\u{feff}# empty\r\n").unwrap(), Policy::default());
    let custom = policy("window = 'all'\nscale = 0.1\ncomposite_of = ['b', 'a\"']").unwrap();
    assert_eq!(
        (&*custom.name, custom.window, custom.scale.to_string()),
        ("custom", None, "1/10".into())
    );
    assert_eq!(policy(&PolicyFile(custom.clone()).to_string()).unwrap(), custom);
    for (text, cause) in [
        ("windw = 3", "unknown field `windw`"),
        ("window = 0", "at least 1"),
        ("window = -1", "a number of samples"),
        ("scale = nan", "not a decimal number"),
        ("average = 'median'", "`pooled` or `per-task`"),
    ] {
        assert!(policy(text).unwrap_err().to_string().contains(cause), "{text}");
    }
}

#[test]
fn a_price_table_names_what_is_wrong_with_it() {
    let model = "[[model]]\nname = 'm'\ninput = 1\noutput = 2\n";
    let peak = |hours| {
        format!("{model}peak = {{utc_offset = '-03:30', off_peak = 0.5, hours = [{hours:?}]}}")
    };
    let good = toml::from_str::<PricesFile>(&peak("9-24:00")).unwrap().0;
    assert_eq!(good.models[0].peak.as_ref().unwrap().utc_offset_minutes, -210);
    for (text, cause) in [
        (model.repeat(2), "m is listed twice"),
        (model.replace("1", "-1"), "0 or more"),
        (format!("{model}cached = 1"), "unknown field `cached`"),
        (peak("22:00-02:00"), "passes midnight"),
        (peak("09:10-12:00"), "quarter of an hour"),
    ] {
        let said = toml::from_str::<PricesFile>(&text).unwrap_err().to_string();
        assert!(said.contains(cause), "{said}");
    }
}
