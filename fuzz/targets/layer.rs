#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    benchproof_fuzz::containers::layer(input);
});
