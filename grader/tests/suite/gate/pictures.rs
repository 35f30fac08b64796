//! The `output` and `constraint` rules. With no run.sh, the gate starts no sandbox.

use std::io::Cursor;

use benchproof_grader::gate::Gate;
use benchproof_objects::Files;
use benchproof_rules::gate::Rule;
use benchproof_rules::records::Rerun;
use benchproof_sandbox::{Kind, Root};
use image::{ImageFormat, Rgba, RgbaImage};

use super::{asset, files, settings};

fn png(picture: &RgbaImage) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    picture.write_to(&mut bytes, ImageFormat::Png).unwrap();
    bytes.into_inner()
}

fn violations(constraints: &str, picture: Option<&[u8]>) -> String {
    let settings = settings(constraints).unwrap();
    let sandbox = benchproof_sandbox::connect(Kind::Builtin).unwrap();
    let gate = Gate::new(&settings, &*sandbox, Root::Host(Files::new()), &Rerun::default());
    let workspace = files(picture.map(|png| ("out/final.png", png)).as_slice());
    let found = gate.judge(&workspace, None).unwrap().verdict.violations.into_iter();
    let found = found.filter(|found| found.rule != Rule::Regen);
    found.map(|found| format!("{}: {}\n", found.rule, found.detail)).collect()
}

#[test]
fn the_output_is_a_whole_png_of_the_right_size() {
    let good = asset("hills.png");
    assert_eq!(violations("", Some(&good)), "");
    for (picture, expected) in [
        (None, "output: out/final.png is missing"),
        (Some(&good[..good.len() / 2]), "output: out/final.png is not a readable PNG"),
        (Some(&asset("swatch.jpg")), "output: out/final.png is not a readable PNG"),
        (Some(&asset("swatch.png")), "output: out/final.png is 8x8, not 128x128"),
    ] {
        assert!(violations("", picture).starts_with(expected), "{expected}");
    }
}

#[test]
fn a_regions_mean_colour_is_held_to_its_tolerance() {
    let constraint = r#"[[constraint]]
        kind = "region_color"
        box = [0, 0, 64, 10]
        color = [100, 0, 0]
        tolerance = 5"#;
    let striped = |green, blue, alpha| {
        let pixel = |x, y| match (x < 64 && y < 10, x % 2) {
            (true, stripe) => Rgba([stripe as u8 * 200, green, blue, alpha]),
            (false, _) => Rgba([255; 4]),
        };
        violations(constraint, Some(&png(&RgbaImage::from_fn(128, 128, pixel))))
    };
    assert_eq!(striped(3, 4, 255), "");
    assert!(striped(4, 4, 255).contains("constraint: region_color"));
    assert!(striped(0, 0, 0).contains("[255.0, 255.0, 255.0]"));
}

#[test]
fn only_the_edit_box_may_change() {
    let constraint = r#"[[constraint]]
        kind = "unchanged_region"
        edit_box = [10, 10, 20, 20]
        reference = "hills.png""#;
    let changed_at = |x, y, rest: &str| {
        let mut picture = image::load_from_memory(&asset("hills.png")).unwrap().into_rgba8();
        picture.get_pixel_mut(x, y)[1] ^= 1;
        violations(&format!("{constraint}\n{rest}"), Some(&png(&picture)))
    };
    assert_eq!(changed_at(10, 10, "") + &changed_at(19, 19, ""), "");
    assert!(changed_at(20, 19, "").contains("constraint: unchanged_region: 1 of"));
    assert_eq!(changed_at(20, 19, "tolerance = 1"), "");
}
