/// A seed that nobody can guess.
pub fn random_seed() -> Result<String, benchproof_objects::Error> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(benchproof_objects::Error::Random)?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// Random numbers from BLAKE3's endless output, which no upgrade of a library can change.
pub(super) struct Dice(blake3::OutputReader);

impl Dice {
    pub(super) fn new(seed: &[u8]) -> Self {
        Self(blake3::Hasher::new_derive_key("benchproof puzzles 1").update(seed).finalize_xof())
    }

    /// At least `low`, and less than `high`.
    pub(super) fn between(&mut self, low: f64, high: f64) -> f64 {
        let mut bytes = [0; 4];
        self.0.fill(&mut bytes);
        low + (high - low) * f64::from(u32::from_le_bytes(bytes)) / (f64::from(u32::MAX) + 1.0)
    }

    pub(super) fn angle(&mut self) -> f64 {
        self.between(0.0, std::f64::consts::TAU)
    }

    pub(super) fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.between(0.0, last as f64 + 1.0) as usize);
        }
    }
}
