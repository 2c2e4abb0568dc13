//! The time by which snapshots and records are dated and aged.

use jiff::{SignedDuration, Timestamp};

/// The time, moved by `GUARD_TEST_CLOCK_OFFSET` seconds so that tests can let days pass.
pub fn now() -> Timestamp {
    let offset = std::env::var("GUARD_TEST_CLOCK_OFFSET").ok();
    let seconds = offset.and_then(|text| text.parse().ok()).unwrap_or(0);
    let now = Timestamp::now();
    now.checked_add(SignedDuration::from_secs(seconds))
        .unwrap_or(now)
}

/// [`now`], for a file's modification time.
pub fn system_now() -> std::time::SystemTime {
    std::time::UNIX_EPOCH + now().as_duration().unsigned_abs()
}

pub fn since(time: Timestamp) -> SignedDuration {
    now().duration_since(time)
}

/// "just now", "5 min ago", "3 days ago".
pub fn ago(time: Timestamp) -> String {
    match since(time).as_mins() {
        ..1 => "just now".to_owned(),
        minutes @ 1..60 => format!("{minutes} min ago"),
        minutes @ 60..1440 => format!("{} ago", crate::text::count(minutes as usize / 60, "hour")),
        minutes => format!("{} ago", crate::text::count(minutes as usize / 1440, "day")),
    }
}
