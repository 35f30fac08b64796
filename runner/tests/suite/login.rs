//! A login that the agent holds itself, behind a sealed tunnel.

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use benchproof_formats::Bulk;
use benchproof_formats::layer::{Change, Layer};
use benchproof_objects::{Files, FilesLimit, Link, Source};
use benchproof_runner::Job;
use benchproof_signer::SecretKey;
use benchproof_store::{FilesIo, Store};
use serde_json::{Value, json};

use crate::support::*;

const SECRET: &str = "Dummy.of.no.known.shape";
const LOGIN_FILE: &str = "sealed = true\nlogin = [{file = ['$NOT_SET/auth.json', '~/auth.json'], to = 'auth.json', \
    only = 'oauth', refreshed = ['refresh', 'expires']}]";

fn holds_secret(bytes: &[u8]) -> bool {
    let mut inflated = Vec::new();
    let _ = flate2::read::ZlibDecoder::new(bytes).read_to_end(&mut inflated);
    [bytes, &inflated].iter().any(|it| String::from_utf8_lossy(it).contains(SECRET))
}

/// Only of processes that descend from this one, as the sandbox's do.
fn arguments_of_our_processes(process: &str) -> Vec<u8> {
    let mut arguments = fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default();
    for thread in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
        let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        arguments.extend(children.split_whitespace().flat_map(arguments_of_our_processes));
    }
    arguments
}

#[test]
fn a_lent_credential_planted_everywhere_is_in_no_bundle_checkpoint_or_argument_list() {
    let model = Server::new(|_, stream| {
        let arguments = arguments_of_our_processes("self");
        let sees_agent = String::from_utf8_lossy(&arguments).contains("/benchproof/home/state");
        reply(
            stream,
            200,
            format!("seen={sees_agent} leaked={}", holds_secret(&arguments)).as_bytes(),
        );
    });
    let plant = r#"
mkdir -p /benchproof/home/state /logs/agent/$KEY built
for file in kept untracked built/ignored /tmp/file /benchproof/home/state/log /logs/agent/log \
  /logs/agent/$KEY/file /logs/artifacts/extra; do echo "key $KEY" >> $file; done
git commit -qam "with $KEY"; git tag "$KEY"; echo more $KEY >> kept; touch "name-$KEY"; ln -s "$KEY" link
gzip <<< "$KEY" > /logs/agent/packed.gz; echo $KEY; echo $KEY >&2; base64 <<< "x$KEY"
echo '{"agent": {"version": "'$KEY'", "model_name": "'$KEY'"}, "steps": [], "'$KEY'": 1}' > /logs/agent/trajectory.json
exec 3<> /dev/tcp/127.0.0.1/${HTTPS_PROXY##*:}; printf 'CONNECT %s.invalid:443 HTTP/1.1\r\n\r\n' $KEY >&3; read -r <&3
"#;
    let mut volunteer = Volunteer::new();
    volunteer.set("MY_KEY", SECRET);
    volunteer.set("UNRELATED", "stays-on-the-host");
    let settings = format!(
        "{}sealed = true\nstate = ['state']\nlogin = [{{variable = 'MY_KEY', to = 'KEY'}}]",
        model.hosts()
    );
    let agent =
        volunteer.agent(&format!("{plant}env\n{}\nsleep 1000; true", model.get()), &settings);
    let (task, folder) = (task(), volunteer.begin());
    let evidence =
        run_until_called(&Job { folder: Some(&folder), ..Job::new(&task, &agent) }, &model);
    let printed = text(&evidence.files, "stdout.txt");
    assert_says(&printed, SECRET);
    assert!(
        !printed.contains("stays-on-the-host")
            && !printed.contains("leaked=true")
            && !printed.contains("seen=false")
    );

    let sealed = folder.seal(&evidence, &SecretKey::from_seed(&[1; 32])).unwrap();
    assert!(!sealed.bundle.objects.iter().any(|(_, bytes)| holds_secret(bytes)));
    let redacted: Vec<&str> =
        sealed.submission.redactions.iter().map(|it| it.file.as_str()).collect();
    for file in ["logs/artifacts/model.patch", "egress.jsonl", "stderr.txt", "trajectory.json"] {
        assert!(redacted.contains(&file), "{file} is not in {redacted:?}");
    }

    let run_folder = volunteer.path("home/runs").join(&folder.id);
    let head: Value =
        serde_json::from_slice(&fs::read(run_folder.join("checkpoint.json")).unwrap()).unwrap();
    let (store, mut saved) = (Store::open(run_folder.join("store")).unwrap(), Files::new());
    for tree in serde_json::from_value::<Vec<Link<_>>>(head["layers"].clone()).unwrap() {
        let bulk = Bulk::of(tree.into(), &store, &store).unwrap();
        assert!(!bulk.ids().into_iter().any(|id| holds_secret(&store.get(id).unwrap())));
        let keep = |it: &Change, bytes| saved.add_file(&it.path.lossy(), bytes).unwrap();
        Layer::read(&bulk, "main").unwrap().unwrap().read_files(|_| true, keep).unwrap();
    }
    assert_eq!(text(&saved, "app/untracked"), format!("key {}\n", "*".repeat(SECRET.len())));
    for files in [saved, Files::read_folder(&run_folder, FilesLimit::default()).unwrap()] {
        assert!(!holds_secret(&files.to_tar().unwrap()));
        assert!(!files.regular_files().any(|(_, bytes)| holds_secret(bytes)));
    }
}

#[test]
fn a_patch_that_cannot_be_cleaned_is_kept_and_not_signed() {
    let mut volunteer = Volunteer::new();
    volunteer.set("KEY", SECRET);
    let agent = volunteer.agent(
        r"printf '\0%s' $KEY > kept; git commit -qam key",
        "sealed = true\nlogin = [{variable = 'KEY'}]",
    );
    let (evidence, folder) = (run(&Job::new(&task(), &agent)).unwrap(), volunteer.begin());
    let message = failure(folder.seal(&evidence, &SecretKey::from_seed(&[1; 32])));
    assert_says(&message, "model.patch may not be uploaded: the binary file at line 5");
    let kept = format!("home/runs/{}/original/artifacts/logs/artifacts/model.patch", folder.id);
    assert_eq!(fs::read_to_string(volunteer.path(&kept)).unwrap(), patch(&evidence));
}

fn login(refresh: &str) -> Value {
    let oauth = json!({"refresh": refresh, "expires": 1, "account_id": "mine", "server": "https://a.invalid/"});
    json!({"oauth": oauth, "other": {"token": "another service's token"}})
}

fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn only_a_refresh_is_written_back() {
    let volunteer = Volunteer::new();
    assert_says(
        failure(run(&Job::new(&task(), &volunteer.agent("true", LOGIN_FILE)))),
        "it needs ~/auth.json",
    );
    for (offered, expected) in [
        (json!({"oauth": {"refresh": SECRET, "server": "https://b.invalid/", "new": 1}}), SECRET),
        (json!({"oauth": {"refresh": SECRET, "account_id": "someone else's"}}), "old"),
        (json!({"oauth": {"refresh": "", "expires": "never"}}), "old"),
        (json!("not a login"), "old"),
    ] {
        let path = volunteer.write("auth.json", login("old").to_string());
        let agent = volunteer.agent(
            "cat /benchproof/home/auth.json; tee /benchproof/home/auth.json <<< $NEW",
            &format!("{LOGIN_FILE}\nenv.NEW = {}", json!(offered.to_string())),
        );
        let evidence = run(&Job::new(&task(), &agent)).unwrap();
        assert_eq!(read(&path), login(expected));
        assert!(!text(&evidence.files, "stdout.txt").contains("another service"));
        let sealed = evidence.sign(&SecretKey::from_seed(&[1; 32]), &Default::default()).unwrap();
        assert!(!sealed.bundle.objects.iter().any(|(_, bytes)| holds_secret(bytes)));
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(read(&volunteer.path("auth.json.before-benchproof")), login("old"));
    }
}

#[test]
fn a_login_that_changed_on_the_host_is_never_overwritten() {
    let volunteer = Volunteer::new();
    let path = volunteer.write("auth.json", login("old").to_string());
    let on_host = path.clone();
    let model = Server::new(move |_, stream| {
        fs::write(&on_host, login("newer").to_string()).unwrap();
        reply(stream, 200, b"");
    });
    let command = format!("{}; sed -i s/old/stale/ /benchproof/home/auth.json", model.get());
    run(&Job::new(&task(), &volunteer.agent(&command, &(model.hosts() + LOGIN_FILE)))).unwrap();
    assert_eq!(read(&path), login("newer"));
}
