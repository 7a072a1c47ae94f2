//! When a schedule fires.

use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::{Timestamp, tz::TimeZone};

/// The first moment after `now`, both in seconds since 1970. As in Vixie cron, a fixed time that the clock skips fires
/// just after the gap, and one that it repeats fires once.
pub fn next_moment(cron: &str, timezone: &str, now: i64) -> Result<i64, String> {
    const LONGEST: usize = 200;
    if cron.len() > LONGEST {
        return Err(format!("`cron` has {LONGEST} characters at most"));
    }
    let zone = TimeZone::get(timezone.trim()).ok().filter(|zone| !zone.is_unknown());
    let zone = zone.ok_or("`timezone` is a name such as Europe/Oslo or UTC")?;
    let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
    let parsed = parser.fixed_time_rule(FixedTimeRule::NoWildcard).build().parse(cron);
    let parsed =
        parsed.map_err(|why| format!("`cron` is minute, hour, day, month and weekday, as in `0 6 * * 1-5`: {why}"))?;
    let now = Timestamp::from_second(now).map_err(|why| why.to_string())?.to_zoned_datetime(zone);
    let next = parsed.find_next_occurrence(&now, false).map_err(|_| "that moment never comes")?;
    Ok(next.timestamp().as_second())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moments(cron: &str, after: &str) -> [String; 3] {
        let mut now = after.parse::<Timestamp>().unwrap().as_second();
        [(); 3].map(|()| {
            now = next_moment(cron, "Europe/Oslo", now).unwrap();
            Timestamp::from_second(now).unwrap().strftime("%d %H:%M").to_string()
        })
    }

    #[test]
    fn each_day_has_one_moment_when_the_clock_changes() {
        assert_eq!(moments("30 2 * * *", "2031-03-29T00:00Z"), ["29 01:30", "30 01:00", "31 00:30"]);
        assert_eq!(moments("30 2 * * *", "2031-10-25T00:00Z"), ["25 00:30", "26 00:30", "27 01:30"]);
        assert_eq!(moments("30 2,14 * * *", "2031-10-26T00:00Z"), ["26 00:30", "26 13:30", "27 01:30"]);
        assert_eq!(moments("0 * * * *", "2031-10-25T23:30Z"), ["26 00:00", "26 01:00", "26 02:00"]);
    }

    #[test]
    fn what_cannot_fire_is_refused() {
        for (cron, zone) in
            [("61 * * * *", "UTC"), ("* * * * * *", "UTC"), ("0 0 30 2 *", "UTC"), ("", "UTC"), ("0 6 * * *", "Oslo")]
        {
            assert!(next_moment(cron, zone, 1_900_000_000).is_err(), "{cron} in {zone}");
        }
    }
}
