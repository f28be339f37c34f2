//! One written date, time of day or duration.

use chrono::{DateTime, Month, NaiveDate, NaiveTime, Weekday};
use itertools::Itertools;

use crate::DateOrder;

/// Times of different kinds have different origins, so one column cannot mix them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Number,
    /// A time of day or a duration.
    Clock,
    /// A date, with or without a time, that has no offset. It is taken as UTC.
    Local,
    Zoned,
}

/// Seconds since 1970 for a date, and since zero on the clock for the rest.
pub(crate) fn parse(cell: &str, order: DateOrder) -> Option<(Kind, f64)> {
    let Some((before, _)) = cell.split_once(':') else {
        return match days(cell) {
            Some(seconds) => Some((Kind::Clock, seconds as f64)),
            None => Some((Kind::Local, date(cell, order)? as f64)),
        };
    };
    let (day, time) = cell.split_at(before.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let (time, suffix) = time.split_at(
        time.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(time.len()),
    );
    let (seconds, fraction) = clock(time)?;
    let suffix = suffix.trim().to_ascii_uppercase().replace('.', "");
    let (seconds, zone) = match suffix.split_at_checked(2) {
        Some(("AM" | "PM", _)) if seconds >= 13 * 3600 => return None,
        Some(("AM", zone)) => (seconds % 43_200, zone.trim()),
        Some(("PM", zone)) => (seconds % 43_200 + 43_200, zone.trim()),
        _ => (seconds, suffix.as_str()),
    };
    let day = day.trim_end_matches(|c: char| c.is_whitespace() || "T,+".contains(c));
    let (kind, start) = match (if day.is_empty() { Some(0) } else { days(day) }, zone) {
        (Some(start), "") => (Kind::Clock, start),
        (None, _) if seconds > 86_400 => return None,
        (None, "") => (Kind::Local, date(day, order)?),
        (_, zone) => (Kind::Zoned, date(day, order)? - offset(zone)?),
    };
    Some((kind, (start + seconds) as f64 + fraction))
}

fn digits(text: &str) -> Option<u32> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

/// `H:MM[:SS[.fff]]`, as whole seconds and their fraction.
fn clock(text: &str) -> Option<(i64, f64)> {
    let (whole, fraction) = text.split_once(['.', ',']).unzip();
    let parts: Vec<_> = whole.unwrap_or(text).split(':').map(digits).collect::<Option<_>>()?;
    let (hours, minutes, seconds) = match parts[..] {
        [hours, minutes @ ..60, seconds @ ..=60] => (hours, minutes, seconds),
        // Only seconds have a fraction: Excel saves a time with one as `MM:SS.f`, without its hour.
        [hours, minutes @ ..60] if fraction.is_none() => (hours, minutes, 0),
        _ => return None,
    };
    let fraction = fraction.map_or(Some(0.0), |digits| format!("0.{digits}").parse().ok())?;
    Some((i64::from(hours) * 3600 + i64::from(minutes * 60 + seconds), fraction))
}

/// `3 days`, as Python and pandas begin a duration, in seconds.
fn days(text: &str) -> Option<i64> {
    let count = text.strip_suffix(" days").or(text.strip_suffix(" day"))?;
    Some(i64::from(count.parse::<i32>().ok()?) * 86_400)
}

/// Seconds east of UTC.
fn offset(zone: &str) -> Option<i64> {
    let zone = ["Z", "UTC", "GMT"].iter().find_map(|utc| zone.strip_prefix(utc)).unwrap_or(zone);
    let Some(size) = zone.strip_prefix(['+', '-']) else { return zone.is_empty().then_some(0) };
    let size = size.replace(':', "");
    let size = digits(&size)? * if size.len() <= 2 { 100 } else { 1 };
    let seconds =
        (size < 2400 && size % 100 < 60).then(|| i64::from(size / 100 * 3600 + size % 100 * 60))?;
    Some(if zone.starts_with('-') { -seconds } else { seconds })
}

#[derive(Clone, Copy)]
enum Field {
    /// Four digits.
    Year(u32),
    /// One or two digits.
    Short(u32),
    Name(u32),
}

impl Field {
    fn of(word: &str) -> Option<Self> {
        let bare =
            ["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end)).unwrap_or(word);
        match (digits(bare), bare.len()) {
            (Some(year), 4) => Some(Self::Year(year)),
            (Some(short), ..=2) => Some(Self::Short(short)),
            _ if word.eq_ignore_ascii_case("sept") => Some(Self::Name(9)),
            _ => Some(Self::Name(word.parse::<Month>().ok()?.number_from_month())),
        }
    }

    fn year(self) -> Option<u32> {
        match self {
            Self::Year(year) => Some(year),
            // The pivot of POSIX's strptime.
            Self::Short(year) => Some(year + if year < 69 { 2000 } else { 1900 }),
            Self::Name(_) => None,
        }
    }
}

/// The date's midnight, in seconds since 1970.
fn date(text: &str, order: DateOrder) -> Option<i64> {
    use Field::{Name, Short, Year};
    let words = text.split(|c: char| c.is_whitespace() || "-/.,".contains(c));
    let words = words.filter(|word| !word.is_empty() && word.parse::<Weekday>().is_err());
    let fields: Vec<_> = words.map(Field::of).collect::<Option<_>>()?;
    let (year, month, day) = match (&fields[..], order) {
        (&[Year(year), Short(month) | Name(month), Short(day)], _) => (year, month, day),
        (
            &[Year(year), Short(month) | Name(month)] | &[Short(month) | Name(month), Year(year)],
            _,
        ) => (year, month, 1),
        (&[Short(day), Name(month), year] | &[Name(month), Short(day), year], _)
        | (&[Short(day), Short(month), year], DateOrder::DayFirst)
        | (&[Short(month), Short(day), year], DateOrder::MonthFirst) => (year.year()?, month, day),
        _ => return None,
    };
    midnight(year as i32, month, day)
}

pub(crate) fn midnight(year: i32, month: u32, day: u32) -> Option<i64> {
    let date = NaiveDate::from_ymd_opt(year, month, day)?;
    Some(date.and_time(NaiveTime::MIN).and_utc().timestamp())
}

/// Seconds since 1970 as a date in UTC, to the microsecond.
pub(crate) fn spell(seconds: f64, with_time: bool) -> String {
    match DateTime::from_timestamp_micros((seconds * 1e6).round() as i64) {
        Some(moment) if with_time => moment.naive_utc().to_string(),
        Some(moment) => moment.date_naive().to_string(),
        None => seconds.to_string(),
    }
}

/// Whether the date is like `24-01-02`, which begins with the year as often as with the day.
pub(crate) fn may_begin_with_year(cell: &str) -> bool {
    let day = cell.split([' ', 'T']).next().unwrap_or(cell);
    day.split('-').map(str::len).collect_tuple() == Some((2, 2, 2))
}
