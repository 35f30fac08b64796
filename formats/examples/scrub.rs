//! Scrubs the files named on the command line, in memory, and prints the time taken and what was
//! found, as JSON. Files ending in `.patch` are scrubbed as patches. `bench/scrub.py` runs this.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use benchproof_formats::scrub::Scrubber;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (scrubber, mut taken) = (Scrubber::default(), Duration::ZERO);
    let (mut altered, mut counts) = (Vec::new(), BTreeMap::<&str, u64>::new());
    for path in std::env::args().skip(1) {
        let bytes = std::fs::read(&path)?;
        let started = Instant::now();
        let scrubbed = match path.ends_with(".patch") {
            true => scrubber.patch(&bytes).map_err(|refused| format!("{path}: {refused}"))?,
            false => scrubber.document(&bytes),
        };
        taken += started.elapsed();
        for (kind, count) in &scrubbed.redacted {
            *counts.entry(kind.name()).or_default() += count;
        }
        if *scrubbed.bytes != *bytes {
            altered.push(path);
        }
    }
    let seconds = taken.as_secs_f64();
    println!("{}", serde_json::json!({"seconds": seconds, "altered": altered, "redacted": counts}));
    Ok(())
}
