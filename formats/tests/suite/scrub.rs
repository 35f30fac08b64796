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
fn a_secret_in_context_a_removed_line_or_a_binary_file_is_refused() {
    let (before, kind) = (format!("{}\n", key()), Sensitive::Token);
    let refused = Err(PatchRefused::OutsideAddedLines { line: 6, kind });
    assert_eq!(scrub_diff(before.as_bytes(), format!("{before}more\n").as_bytes()), refused);
    assert_eq!(scrub_diff(before.as_bytes(), b"other\n"), refused);

    let refused = Err(PatchRefused::InBinaryFile { line: 5, kind: Sensitive::RunCredential });
    assert_eq!(scrub_diff(b"", format!("\0\0{OWN}").as_bytes()), refused);
    assert_eq!(scrub_diff(b"", b"\0\0clean").unwrap(), b"\0\0clean");
}
