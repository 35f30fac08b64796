use std::process::Command;

use base64::Engine;
use benchproof_formats::scrub::{PatchRefused, Scrubber, Sensitive};
use serde_json::json;

/// Joined here, so that this file holds nothing that looks like a key.
fn key() -> String {
    ["sk", "ant", "api03", "Zx81kQw7Lm20pRt5Vb93nHs4"].join("-")
}

const OWN: &str = "plain words/of no \"known\" shape";

fn scrubbed(text: &str) -> String {
    let scrubber = Scrubber::with_credentials([OWN]);
    let once = scrubber.document(text.as_bytes()).bytes.into_owned();
    assert!(scrubber.document(&once).redacted.is_empty(), "a second pass changes {text:?}");
    String::from_utf8(once).unwrap()
}

#[test]
fn ordinary_code_is_unchanged() {
    for text in [
        "task-content-mismatch-error",
        "api_key = settings.provider.api_key",
        "+@pytest.mark.asyncio",
        r"pass\n@pytest.mark.skip",
        "token = getOAuth2AccessTokenForUser(request)",
        "secret=k8s_client.V1SecretVolumeSource(name), token = toXmlIdByUrlOrKey;",
        "Authorization: Bearer your-token-goes-right-here",
        "git@github.com:a/b.git left-pad@1.3.0 icon@2x.png a@b.T",
        "postgres://user:password@localhost/db npm_config_registry_for_the_build",
        r#"{"max_token": 4096, "n": 1.50, "api_key": "", "token": "a whole sentence of words"}"#,
    ] {
        assert_eq!(scrubbed(text), text);
    }
}

#[test]
fn each_kind_is_replaced_and_its_surroundings_kept() {
    let hex = "9f86d081884c7d659a2feaa0c55ad015";
    for (text, expected) in [
        (format!("KEY={}.", key()), "KEY=[REDACTED:token]."),
        (format!("\x1b[32m{}", key()), "\x1b[32m[REDACTED:token]"),
        (format!(r"a\nsk-{hex}"), r"a\n[REDACTED:token]"),
        (format!("API_KEY: '{hex}'"), "API_KEY: '[REDACTED:token]'"),
        (format!("secret: api_key={hex}"), "secret: api_key=[REDACTED:token]"),
        (format!("/home/{}", key()), "/home/[REDACTED:token]"),
        (format!("Authorization: Bearer {hex}"), "Authorization: Bearer [REDACTED:token]"),
        (format!("eyJ{hex}.{hex}.{hex}"), "[REDACTED:token]"),
        (format!("https://me:{hex}@host/"), "https://me:[REDACTED:password]@host/"),
        ("<ada.l+x@mail.example.org>".into(), "<[REDACTED:email]>"),
        (
            r"/home/ada/x C:\Users\Zoë\y".into(),
            r"/home/[REDACTED:home_path]/x C:\Users\[REDACTED:home_path]\y",
        ),
        ("(data:image/png;base64,AAAA)".into(), "(data:image/png;base64,[REDACTED:image])"),
        (
            format!(r#"{{"refresh_token": "{}"}}"#, "a".repeat(20)),
            r#"{"refresh_token": "[REDACTED:token]"}"#,
        ),
    ] {
        assert_eq!(scrubbed(&text), expected);
    }
}

#[test]
fn the_runs_own_credential_is_found_in_any_spelling() {
    let in_json = json!({ "out": format!("is {OWN}!") }).to_string().replace('/', r"\/");
    assert_eq!(scrubbed(&in_json), r#"{"out":"is [REDACTED:run_credential]!"}"#);
    let nested = json!([json!([OWN]).to_string()]).to_string();
    assert_eq!(scrubbed(&nested), r#"["[\"[REDACTED:run_credential]\"]"]"#);
    for prefix in ["", "a", "ab"] {
        let encoded = base64::engine::general_purpose::STANDARD.encode(format!("{prefix}{OWN}\n"));
        assert!(scrubbed(&encoded).contains("[REDACTED:run_credential]"), "{encoded}");
    }
}

#[test]
fn json_stays_valid_around_awkward_escapes() {
    let hidden = key().replace('s', r"\u0073");
    let text = format!(r#"{{"a": "\ud83d \"{}\"\u0000é\u00e9{hidden}\\"}}"#, key());
    let expected = r#"{"a": "\ud83d \"[REDACTED:token]\"\u0000é\u00e9[REDACTED:token]\\"}"#;
    assert_eq!(scrubbed(&format!("{text}\n{text}\n")), format!("{expected}\n{expected}\n"));
}

/// A search that started over after each of these would be quadratic.
#[test]
fn a_long_run_of_near_misses_is_unchanged() {
    for near_miss in ["a.AKIAX.", "eyJ-AKIAX-", "token=", "x@"] {
        let text = near_miss.repeat(20_000);
        assert!(Scrubber::default().document(text.as_bytes()).redacted.is_empty());
    }
}

/// The diff between two states of one file, made by git and checked by `git apply` once scrubbed.
fn scrub_diff(before: &[u8], after: &[u8]) -> Result<Vec<u8>, PatchRefused> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("file");
    let git = |arguments: &[&str]| {
        let output = Command::new("git").args(arguments).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        output.stdout
    };
    git(&["init", "-q"]);
    std::fs::write(&file, before).unwrap();
    git(&["add", "."]);
    std::fs::write(&file, after).unwrap();
    let patch = git(&["diff", "--binary"]);
    let scrubbed = Scrubber::with_credentials([OWN]).patch(&patch)?.bytes.into_owned();
    std::fs::write(&file, before).unwrap();
    std::fs::write(folder.path().join("patch"), scrubbed).unwrap();
    git(&["apply", "patch"]);
    Ok(std::fs::read(&file).unwrap())
}

#[test]
fn only_credentials_in_added_lines_change() {
    let after = [b"caf\xe9\r\n++ ", key().as_bytes(), b" ada@example.org /home/ada"].concat();
    let expected = b"caf\xe9\r\n++ [REDACTED:token] ada@example.org /home/ada";
    assert_eq!(scrub_diff(b"caf\xe9\r\n", &after).unwrap(), expected);
}

#[test]
fn a_private_key_keeps_its_lines() {
    let pem = |line: &str| {
        format!("-----BEGIN {0}-----\n{line}\n{line}\n-----END {0}-----\n", "PRIVATE KEY")
    };
    let applied = scrub_diff(b"", pem(&"MIIE+/v9".repeat(8)).as_bytes()).unwrap();
    assert_eq!(String::from_utf8(applied).unwrap(), pem("[REDACTED:private_key]"));
}

#[test]
fn graded_content_is_not_changed_on_a_guess() {
    let jwt = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0.dBjftJeZ4CVPmB92K27uhbUJU1p1rwW1gFWFOEjXk";
    let text = format!(
        "secret = x25519SharedSecret\npassword = \"Tr0ub4dor&3\"\ntoken: '9f86d081884c7d659a2feaa0c55ad015'\n\
         postgres://app:S3cr3tPassw0rd@db/test\nAuthorization: Bearer {jwt}\nhf_GPT2LMHeadModelV2WrapperClass\n\
         {}_1234567890abcdefghijklmnopqrstuvwxyz sk-ant-api03-{}\ntask-9f86d081884c7d659a2feaa0c55ad015\n",
        "ghp",
        "x".repeat(40)
    );
    assert_eq!(scrub_diff(b"", text.as_bytes()).unwrap(), text.as_bytes());
    let json = json!({"api_key": "9f86d081884c7d659a2feaa0c55ad015"}).to_string();
    for file in [text, json] {
        assert!(Scrubber::default().artifact(file.as_bytes()).redacted.is_empty(), "{file}");
    }
}

#[test]
fn a_key_that_the_task_holds_is_public() {
    let before = format!("{}\n", key());
    for after in [
        format!("{before}more\n"),
        "other\n".into(),
        format!("moved {before}"),
        format!("\0{before}"),
    ] {
        assert_eq!(scrub_diff(before.as_bytes(), after.as_bytes()).unwrap(), after.as_bytes());
    }
    let mut scrubber = Scrubber::default();
    scrubber.note_public(key().as_bytes());
    let on_the_hub = Scrubber::with_public_keys(scrubber.public_keys().as_bytes());
    assert!(on_the_hub.artifact(before.as_bytes()).redacted.is_empty());
    assert!(!Scrubber::default().artifact(before.as_bytes()).redacted.is_empty());
}

#[test]
fn a_secret_in_a_log_is_found_whatever_stands_before_or_inside_it() {
    let (first, second) = ("Zq7Lm2Xv9Rt4Kp8W", "n3Bc6Yd1Hf5Gj0Sa");
    let (green, plain, indent) = ("\x1b[01;32m\x1b[K", "\x1b[m", " ".repeat(70));
    let mut texts = vec![
        format!("{green}sk-{first}{second}{plain}"),
        format!("{green}sk-{plain}{first}{green}{second}"),
        format!(r"\u001b[32mhf_{first}{second}\u001b[0m"),
        format!(r"\x1b[1mxai-{first}\x1b[0m{second}"),
        format!("?next=%2F%3Fkey%3DAIza{first}{second}"),
        format!("OLD_sk-{first}{second}"),
        format!("{green}\"api_key\"{plain}: {green}\"{first}{second}\"{plain}"),
        format!("tool --api-key {first}{second}"),
        format!("curl -u ada:{first}!{second} https://example.org"),
        format!("PGPASSWORD='{first}$#{second}' psql"),
        format!("{indent}sk-{first}\r\n{second} and so on"),
        format!("smtp://ada@example.org:{first}{second}@mail.example.org"),
    ];
    let in_url = |sign| format!("cannot reach postgres://app:{first}{sign}{second}@db:5432/main");
    texts.extend("-$&,;:/#?^@!*()|".chars().map(in_url));
    for text in texts.iter().flat_map(|text| [text.clone(), json!({"out": text}).to_string()]) {
        let left = scrubbed(&text);
        assert!(!left.contains(first) && !left.contains(second), "{left:?}");
    }
    assert_eq!(
        scrubbed(&in_url('@')),
        "cannot reach postgres://app:[REDACTED:password]@db:5432/main"
    );
    let (start, end) = OWN.split_at(9);
    for gap in ["\n", "\r\n", green, r"\n"] {
        assert_eq!(scrubbed(&format!("a {start}{gap}{end} b")), "a [REDACTED:run_credential] b");
    }
    for text in [
        "http://localhost:3000/@vite/client",
        "https://u:${PASSWORD}@host",
        "password = args.password2",
    ] {
        assert_eq!(scrubbed(text), text);
    }
}

#[test]
fn the_runs_credential_where_it_cannot_be_replaced_is_refused() {
    let refused = Err(PatchRefused::OutsideAddedLines { line: 6, kind: Sensitive::RunCredential });
    assert_eq!(scrub_diff(format!("{OWN}\n").as_bytes(), b"other\n"), refused);

    let refused = Err(PatchRefused::InBinaryFile { line: 5, kind: Sensitive::RunCredential });
    assert_eq!(scrub_diff(b"", format!("\0\0{OWN}").as_bytes()), refused);
    assert_eq!(scrub_diff(b"", b"\0\0clean").unwrap(), b"\0\0clean");
}
