//! Times as people type them.

use anyhow::{Context, Result};
use jiff::{Span, Timestamp, civil, tz::TimeZone};

use crate::platform::clock;

/// `20m`, `2h`, `3 days ago`, `yesterday`, `today`, `14:30`, `2026-03-01` or a full timestamp.
pub fn parse(text: &str) -> Result<Timestamp> {
    let now = clock::now().to_zoned_datetime(TimeZone::system());
    let text = text.trim();
    let local = |time: civil::DateTime| time.to_zoned_datetime(now.time_zone().clone()).ok();
    let ago = |text: &str| now.checked_sub(text.parse::<Span>().ok()?.abs()).ok();
    let zoned = match text.to_lowercase().as_str() {
        // As in git, this is 24 hours ago.
        "yesterday" => ago("24h"),
        "today" => now.start_of_day().ok(),
        _ if let Ok(time) = text.parse::<Timestamp>() => return Ok(time),
        _ if let Ok(time) = text.parse::<civil::DateTime>() => local(time),
        _ if let Ok(time) = civil::Time::strptime("%H:%M", text) => {
            local(now.date().to_datetime(time)).and_then(|time| {
                if time > now {
                    time.yesterday().ok()
                } else {
                    Some(time)
                }
            })
        }
        words => ago(words).or_else(|| ago(&words.replace('.', " "))),
    };
    zoned
        .map(|time| time.timestamp())
        .context("write a time as 20m, 2h, 3d, yesterday, 14:30 or 2026-03-01")
}

#[cfg(test)]
mod tests {
    use super::{clock, parse};

    #[test]
    fn spans_count_back_from_now() {
        let spans = [
            ("20m", 20),
            ("2h", 120),
            ("1h30m", 90),
            ("2 hours ago", 120),
            ("2.hours.ago", 120),
            ("Yesterday", 1440),
        ];
        for (text, minutes) in spans {
            assert_eq!(
                clock::since(parse(text).unwrap()).as_mins(),
                minutes,
                "{text}"
            );
        }
        assert_eq!(parse("1970-01-01T00:01:00Z").unwrap().as_second(), 60);
        for text in ["today", "23:59", "0:00"] {
            assert!(
                (0..=25).contains(&clock::since(parse(text).unwrap()).as_hours()),
                "{text}"
            );
        }
        for text in ["", "20", "soon", "99999999999d"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
