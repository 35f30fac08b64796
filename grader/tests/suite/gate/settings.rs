use benchproof_grader::gate::{Settings, Size};

use super::{files, settings};

fn refusal(rest: &str) -> String {
    settings(rest).unwrap_err().to_string()
}

#[test]
fn a_task_without_the_file_is_not_gated() {
    assert!(Settings::of_tests(&files(&[("test.sh", b"")])).unwrap().is_none());
}

#[test]
fn the_file_may_be_saved_on_windows() {
    let tests = files(&[("gate.toml", b"\xef\xbb\xbfsize = \"640 X 480\"\r\n\r\n[regen]\r\n")]);
    assert_eq!(Settings::of_tests(&tests).unwrap().unwrap().size.to_string(), "640x480");
}

#[test]
fn sizes_have_limits() {
    for bad in ["", "512", "0x5", "5x8193", "-1x5", "5x5x5"] {
        assert!(bad.parse::<Size>().is_err(), "{bad}");
    }
    assert!("8192x8192".parse::<Size>().is_ok());
}

#[test]
fn each_mistake_is_named() {
    let color = "[[constraint]]\nkind = \"region_color\"\ncolor = [0, 0, 0]\n";
    let edit = "[[constraint]]\nkind = \"unchanged_region\"\nedit_box = [0, 0, 9, 9]\n";
    for (text, expected) in [
        ("[source]\nmax_number = 5", "max_number"),
        ("[regen]\nmin_psnr_db = nan", "regen.min_psnr_db"),
        ("[regen]\nmax_off_percent = 101", "regen.max_off_percent"),
        ("[trace]\nallowed_paths = [\"usr\"]", "absolute"),
        ("[trace]\nallowed_addresses = [\"example\"]", "socket address"),
        ("[[constraint]]\nkind = \"symmetry\"", "symmetry"),
        (&format!("{color}tolerance = 5\nbox = [0, 0, 129, 9]"), "constraint 1: [0, 0, 129, 9]"),
        (&format!("{color}tolerance = 5\nbox = [9, 0, 9, 9]"), "within 128x128"),
        (&format!("{color}tolerance = -1\nbox = [0, 0, 9, 9]"), "tolerance"),
        (&format!("{edit}reference = \"before.png\""), "tests/before.png is missing"),
    ] {
        assert!(refusal(text).contains(expected), "{text}: {}", refusal(text));
    }
}
