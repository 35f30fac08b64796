/// Unix seconds, in UTC.
pub fn timestamp(seconds: u64) -> String {
    let time = i64::try_from(seconds).ok().and_then(|it| jiff::Timestamp::from_second(it).ok());
    time.map_or_else(|| format!("@{seconds}"), |time| time.to_string())
}
