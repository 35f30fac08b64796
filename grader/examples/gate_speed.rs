//! What tracing adds to a render, and how the static scan's time grows with the source.
//! `bench/pixel-gate.sh` runs it.

use std::error::Error;
use std::time::Instant;

use benchproof_grader::gate::{Settings, scan};
use benchproof_objects::{Files, Id};
use benchproof_rules::gate::Verdict;
use benchproof_sandbox::{Calls, Command, Kind, Root, Session, Spec};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RENDER_SECONDS: f64 = 10.0;
const PAIRS: usize = 3;

/// Each draws `$1` layers.
const RENDERS: [(&str, &str); 2] = [
    (
        "NumPy and Pillow",
        r#"python3 -c '
import sys, numpy as np
from PIL import Image, ImageFilter
y, x = np.mgrid[:1024, :1024] / 1024
light = sum(np.sin(np.hypot(x - n / 97, y - n / 89) * 90) for n in range(int(sys.argv[1])))
Image.fromarray((light * 9).astype("u1")).filter(ImageFilter.SMOOTH).save("final.png")' "$1""#,
    ),
    (
        "an ImageMagick process for each layer",
        r#"convert -size 512x512 xc:navy final.png
for ((n = 0; n < $1; n++)); do
  convert final.png -fill gold -draw "circle $((n * 7 % 512)),99 99,99" -swirl 9 final.png
done"#,
    ),
];

fn main() -> Result<()> {
    scan_growth()?;
    let sandbox = benchproof_sandbox::connect(Kind::Builtin)?;
    let session = sandbox.start(&Spec::new(Root::Host(Files::new())))?;
    for (name, script) in RENDERS {
        let sample = 40;
        let layers =
            (RENDER_SECONDS / render(&session, script, sample, false)? * sample as f64) as usize;
        let layers =
            (RENDER_SECONDS / render(&session, script, layers, false)? * layers as f64) as usize;
        let (mut plain, mut traced) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..PAIRS {
            plain = plain.min(render(&session, script, layers, false)?);
            traced = traced.min(render(&session, script, layers, true)?);
        }
        println!("{name}: {plain:.2} s plain, {traced:.2} s traced, ratio {:.3}", traced / plain);
    }
    Ok(())
}

/// In seconds, with the tracer's own preparation.
fn render(session: &Session, script: &str, layers: usize, traced: bool) -> Result<f64> {
    let command = Command::new(["bash", "-ec", script, "render", &layers.to_string()]);
    let start = Instant::now();
    let output = match traced {
        true => session.exec_traced(&command, Calls::FilesAndNetwork)?.0,
        false => session.exec(&command)?,
    };
    match output.success() {
        true => Ok(start.elapsed().as_secs_f64()),
        false => Err(String::from_utf8_lossy(&output.stderr).into()),
    }
}

fn scan_growth() -> Result<()> {
    let noise: String = (0..4096u32).map(|n| Id::of(&n.to_le_bytes()).to_string()).collect();
    let settings = Settings::new("512x512".parse()?);
    // After the first two come texts that make a careless scan read the same bytes again and again.
    for (name, unit) in [
        ("code", include_str!("../src/gate/settings.rs")),
        ("hex", &noise),
        ("one-letter strings", "'A' + "),
        ("unclosed quotes", "\"\\"),
        ("unfinished imports", "from a import ("),
        ("dotted names", "a."),
        ("zlib headers", "eJzt"),
    ] {
        let mut nanoseconds_a_byte = Vec::new();
        for megabytes in [1, 4, 16] {
            let text = unit.repeat((megabytes << 20) / unit.len());
            let (bytes, mut workspace) = (text.len(), Files::new());
            workspace.add_file("src/draw.py", text)?;
            let timed = |_| {
                let start = Instant::now();
                scan(&workspace, &settings, &mut Verdict::default());
                start.elapsed().as_nanos()
            };
            nanoseconds_a_byte.push((0..2).map(timed).min().unwrap_or_default() / bytes as u128);
        }
        println!("scan of {name}, ns a byte at 1, 4 and 16 MiB: {nanoseconds_a_byte:?}");
    }
    Ok(())
}
