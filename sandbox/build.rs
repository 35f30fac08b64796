//! Compiles the helper as a Linux program, to be carried inside the library.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=helper");
    println!("cargo::rerun-if-changed=src/forward/frame.rs");
    println!("cargo::rerun-if-changed=src/inside/record.rs");
    let program = Path::new(&env::var("OUT_DIR")?).join("helper");
    let target = env::var("TARGET")?;
    let musl = format!("{}-unknown-linux-musl", env::var("CARGO_CFG_TARGET_ARCH")?);
    let linker = env::var("RUSTC_LINKER").ok().map(|linker| format!("-Clinker={linker}"));
    let attempts = [
        (&musl, "-Ctarget-feature=+crt-static", Some("-Clinker=rust-lld".to_owned())),
        (&target, "-Ctarget-feature=+crt-static", linker.clone()),
        // Without a static C library, it still serves the built-in sandbox and similar images.
        (&target, "-Ctarget-feature=-crt-static", linker),
    ];
    let mut complaints = Vec::new();
    for (target, linking, linker) in attempts.iter().filter(|(target, ..)| target.contains("linux"))
    {
        let mut rustc = Command::new(env::var("RUSTC")?);
        rustc.args(["helper/main.rs", "--edition=2024", "--target", target, linking]).args(linker);
        rustc.args(["-Copt-level=s", "-Cpanic=abort", "-Cstrip=symbols", "-o"]).arg(&program);
        let compiled = rustc.output()?;
        if compiled.status.success() {
            return Ok(());
        }
        complaints = compiled.stderr;
    }
    // A missing target is only the usual cause.
    for line in String::from_utf8_lossy(&complaints).lines().take(5).filter(|it| !it.is_empty()) {
        println!("cargo::warning=the helper: {line}");
    }
    println!(
        "cargo::warning=sandboxes will have no network and no layers: run `rustup target add {musl}`"
    );
    // A missing file is always out of date, so the next build tries again.
    println!("cargo::rerun-if-changed=helper/missing");
    Ok(fs::write(program, [])?)
}
