//! Whether some text looks generated, rather than written.

/// Random text changes between digits, capitals and small letters far more often than names do.
pub(super) fn is_opaque(value: &[u8]) -> bool {
    let pairs = || value.windows(2).filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
    let changes = |class: fn(&u8) -> bool| pairs().filter(|p| class(&p[0]) != class(&p[1])).count();
    let has_number = value.windows(4).any(|run| run.iter().all(u8::is_ascii_digit));
    value.len() >= 16
        && value.iter().any(u8::is_ascii_digit)
        && (changes(u8::is_ascii_digit) >= 4
            || changes(u8::is_ascii_lowercase) * 2 >= value.len()
            || has_number && longest_word(value) >= 16)
}

pub(super) fn longest_word(value: &[u8]) -> usize {
    value.split(|byte| !byte.is_ascii_alphanumeric()).map(<[u8]>::len).max().unwrap_or(0)
}

/// Stricter than [`is_opaque`]: no name, date or count from 1 to 9 passes for a key.
pub(super) fn has_random_word(value: &[u8]) -> bool {
    value.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| word.len() >= 16).any(|word| {
        let changes = |class: fn(&u8) -> bool| {
            word.windows(2).filter(|p| class(&p[0]) != class(&p[1])).count()
        };
        let in_order = word.windows(2).filter(|pair| pair[0].abs_diff(pair[1]) <= 1).count();
        (changes(u8::is_ascii_digit) >= 4 || changes(u8::is_ascii_lowercase) * 3 >= word.len())
            && in_order * 2 < word.len()
    })
}

/// Passwords are short, so it is enough that one mixes letters, digits, and signs or capitals.
pub(super) fn is_password(value: &[u8]) -> bool {
    let has = |class: fn(&u8) -> bool| value.iter().any(class);
    let has_sign =
        value.iter().any(|byte| !byte.is_ascii_alphanumeric() && !b"._-/".contains(byte));
    let is_code = value.starts_with(b"$") || value.iter().any(|byte| b"([{<.".contains(byte));
    value.len() >= 8
        && !is_code
        && has(u8::is_ascii_digit)
        && has(u8::is_ascii_lowercase)
        && (has_sign || has(u8::is_ascii_uppercase))
}
