//! `backup` and `restore`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use benchproof_images::{Config, Shelf};
use serde_json::json;

use super::{add_task, files_in, operator, submit};
use crate::hub::serve;
use crate::support::{User, assert_says, checkout};

fn mode(user: &User, path: &str) -> u32 {
    fs::metadata(user.path(path)).unwrap().permissions().mode() & 0o777
}

fn lose_store(user: &User) {
    fs::rename(user.path("home/store"), user.path("old")).unwrap();
}

fn can_sign(user: &User) -> bool {
    user.path("home/store/log/key").exists()
}

#[test]
fn a_backup_beside_a_hub_restores_with_its_keys_and_withheld_content() {
    let user = operator();
    user.ok(&["key", "new", "home/store/hub/gateway"]);
    user.ok(&["key", "grant", "home/store/hub/gateway.pub", "--role", "gateway,volunteer"]);
    user.ok(&["backup", "backup"]);
    submit(&user, "one");
    let (hub, _) = serve(&user, &[]);
    let made = user.json(&["backup", "backup"]);
    assert_eq!([&made["ok"], &made["gateway_key"]], [true; 2]);
    assert_eq!([mode(&user, "backup"), mode(&user, "backup/keys/log")], [0o700, 0o600]);
    assert_says(&user.fails(2, &["serve", "--store", "backup"]), "without the log's key");
    assert_says(&user.fails(2, &["restore", "backup"]), "holds another store");
    assert_says(&user.fails(1, &["restore", "backup", "--store", "drill"]), "still has it");
    assert!(!user.path("drill/log/key").exists());

    drop(hub);
    let withheld = || user.json(&["store", "stats"])["withheld"]["objects"].as_u64().unwrap();
    let before = withheld();
    lose_store(&user);
    assert_eq!(user.json(&["restore", "backup"]), made);
    assert!(before > 0 && withheld() == before);
    let private = ["withheld", "hub", "log/key", "hub/gateway"];
    let modes = private.map(|path| mode(&user, &format!("home/store/{path}")));
    assert_eq!(modes, [0o700, 0o700, 0o600, 0o600]);
    submit(&user, "two");
    serve(&user, &[]);
}

#[test]
fn an_old_backup_gets_no_key_until_it_has_caught_up_and_names_what_is_lost() {
    let user = operator();
    user.ok(&["backup", "backup"]);
    user.write("task/solution/notes", "written after the backup");
    add_task(&user);
    user.ok(&["publish", "public"]);
    lose_store(&user);

    assert_says(&user.fails(1, &["restore", "backup", "--nothing-newer"]), "would fork the log");
    assert!(!can_sign(&user));
    let said = user.fails(1, &["restore", "backup", "--from", "public"]);
    assert_says(&said, "(withheld, of the task at entry");
    assert!(can_sign(&user));

    fs::remove_dir_all(user.path("home/store")).unwrap();
    assert_eq!(user.json(&["restore", "backup", "--from", "old"])["ok"], true);
}

#[test]
fn with_no_note_of_the_last_checkpoint_the_operator_must_vouch() {
    let user = operator();
    user.ok(&["publish", "public"]);
    submit(&user, "one");
    user.ok(&["backup", "backup"]);
    lose_store(&user);
    assert_says(&user.fails(1, &["restore", "backup"]), "--nothing-newer");
    fs::remove_dir_all(user.path("home/published")).unwrap();
    assert_says(&user.fails(1, &["restore", "backup", "--from", "public"]), "--nothing-newer");
    assert!(!can_sign(&user));
    user.ok(&["restore", "backup", "--nothing-newer"]);
    assert!(can_sign(&user));
}

#[test]
fn a_backup_mends_itself_keeps_what_the_store_lost_and_follows_removals() {
    let user = operator();
    let patch = submit(&user, "one");
    user.ok(&["backup", "backup"]);
    super::change_a_byte(&super::packs_in(&user.path("backup/packs"))[0]);
    fs::remove_dir_all(user.path("home/store/withheld/packs")).unwrap();
    user.ok(&["remove", &patch]);
    user.ok(&["backup", "backup"]);
    user.ok(&["store", "check", "--store", "backup"]);
    assert_says(&user.fails(2, &["store", "cat", &patch, "--store", "backup"]), "removed");
    assert_says(&user.fails(1, &["backup", "second"]), "(withheld, of the task");
}

#[test]
fn a_backup_overwrites_nothing_else() {
    let (user, other) = (operator(), User::operator());
    user.ok(&["backup", "backup"]);
    let (backup, before) = (user.path("backup"), files_in(&user.path("backup")));
    assert_says(&other.fails(1, &["backup", backup.to_str().unwrap()]), "does not extend");
    assert_eq!(files_in(&backup), before);
    assert_says(&user.fails(2, &["backup", "home/store"]), "holds another store");
    assert_says(&user.fails(2, &["backup", "task"]), "empty");
    assert_says(&user.fails(2, &["restore", "task", "--store", "new"]), "not a backup");
}

#[test]
fn a_damaged_image_is_named_and_stops_no_restore_and_the_next_backup_mends_it() {
    let user = operator();
    let mut layer = tar::Builder::new(Vec::new());
    layer.append_path_with_name(checkout("Cargo.lock"), "file").unwrap();
    let shelf = Shelf::shared_in(&user.path("home/store"));
    let mut writer = shelf.writer(false).unwrap();
    let root = json!({"diff_ids": [writer.add_layer(&layer.into_inner().unwrap()[..]).unwrap()]});
    let config = json!({"os": "linux", "architecture": "amd64", "rootfs": root});
    writer.add_config(&Config::parse(config.to_string().into()).unwrap()).unwrap();
    drop(writer);

    let copy = Shelf::shared_in(&user.path("backup"));
    let damage = || {
        let files = user.path("backup/images").read_dir().unwrap().map(|it| it.unwrap().path());
        let largest = files.max_by_key(|path| path.metadata().unwrap().len()).unwrap();
        let mut bytes = fs::read(&largest).unwrap();
        bytes[100] ^= 1;
        fs::remove_file(&largest).and_then(|()| fs::write(&largest, bytes)).unwrap();
        assert_eq!(copy.check().unwrap().len(), 1);
    };
    user.ok(&["backup", "backup"]);
    damage();
    user.ok(&["backup", "backup"]);
    assert_eq!((copy.images().unwrap().len(), copy.check().unwrap().len()), (1, 0));

    damage();
    let image = shelf.images().unwrap()[0];
    lose_store(&user);
    let said = user.fails(1, &["restore", "backup", "--nothing-newer"]);
    assert_says(&said, &format!("lost: the image {image}"));
    assert!(can_sign(&user));
}
