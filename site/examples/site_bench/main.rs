//! Makes the log that `bench/whole-site.py` measures, or adds to it.
//!
//!     site_bench STORE TRIALS
#![allow(clippy::unwrap_used)]

mod crowd;

use std::error::Error;
use std::path::Path;

use benchproof_archive::Archive;

use self::crowd::Crowd;

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [store, trials] = &args[..] else { return Err("usage: site_bench STORE TRIALS".into()) };
    let (store, trials) = (Path::new(store), trials.parse::<usize>()?);
    let mut crowd = match store.exists() {
        true => Crowd::over(Archive::open(store)?),
        false => Crowd::create(store),
    };
    let logged = crowd.archive.ledger().submissions().len();
    crowd.run(logged..logged + trials);
    Ok(())
}
