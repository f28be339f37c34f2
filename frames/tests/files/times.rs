use odesweep_frames::{Conventions, DateOrder, FrameError};

use crate::{all, assert_refused, column};

const JANUARY_2: f64 = 1_704_153_600.0;
const DAY: f64 = 86_400.0;

fn times(cells: &[&str], dates: Option<DateOrder>) -> Result<Vec<Option<f64>>, FrameError> {
    column(cells, Conventions { decimal: None, dates })?.times("x")
}

#[test]
fn numbers_are_as_they_are() {
    assert_eq!(times(&["0,5", "", "2024"], None).unwrap(), [Some(0.5), None, Some(2024.0)]);
}

#[test]
fn every_spelling_of_a_date_is_the_same_time() {
    let cells = [
        "2024-01-02",
        "2024/1/2",
        "2 Jan 2024",
        "Jan 2, 2024",
        "02-Jan-24",
        "Tuesday, January 2nd, 2024",
        "2024-01-02T00:00:00",
        "2024-01-02 12:00 AM",
    ];
    assert_eq!(all(times(&cells, None)), [JANUARY_2; 8]);
    assert_eq!(all(times(&["2024-01", "Jan 2024"], None)), [JANUARY_2 - DAY; 2]);
}

#[test]
fn offsets_are_taken_away() {
    let cells = [
        "2024-01-02T00:00:00.25Z",
        "2024-01-02 01:00:00.25+01:00",
        "2024-01-01T18:30:00,25-0530",
        "2024-01-02 00:00:00.250 UTC",
    ];
    assert_eq!(all(times(&cells, None)), [JANUARY_2 + 0.25; 4]);
}

#[test]
fn clocks_and_durations_are_seconds() {
    let cells =
        ["0:01", "12:30:15.5", "1:00 pm", "36:00:00", "1 days 00:00:01", "-1 day, 23:00:00"];
    assert_eq!(all(times(&cells, None)), [60.0, 45_015.5, 46_800.0, 129_600.0, 86_401.0, -3600.0]);
}

#[test]
fn other_cells_decide_the_order_of_day_and_month() {
    let expected = [JANUARY_2, JANUARY_2 + 11.0 * DAY];
    assert_eq!(all(times(&["02.01.2024", "13.01.2024"], None)), expected);
    assert_eq!(all(times(&["1/2/24", "1/13/24 12:00:00 AM"], None)), expected);
}

#[test]
fn date_that_reads_both_ways_needs_the_convention() {
    let advice = "row 3, column `x`: `1/2/2024` may have the day or the month first; write `dates: day_first`";
    assert_refused(times(&["1/1/2024", "1/2/2024"], None), advice);
    assert_refused(times(&["24-01-02"], None), "`dates: day_first`");
    assert_eq!(all(times(&["1/2/2024"], Some(DateOrder::MonthFirst))), [JANUARY_2]);
    assert_eq!(all(times(&["2/1/2024"], Some(DateOrder::DayFirst))), [JANUARY_2]);
    assert_refused(
        times(&["1/13/2024"], Some(DateOrder::DayFirst)),
        "does not fit `dates: day_first`",
    );
}

#[test]
fn cells_that_disagree_are_both_named() {
    assert_refused(
        times(&["13/1/2024", "1/13/2024"], None),
        "has the month first, but `13/1/2024` in row 2",
    );
    assert_refused(
        times(&["2024-01-02", "45294"], None),
        "`45294` is a number, but `2024-01-02` in row 2",
    );
    assert_refused(times(&["2024-01-02 00:00", "2024-01-02 01:00Z"], None), "without a time zone");
}

#[test]
fn impossible_time_is_refused() {
    for cell in [
        "2023-02-29",
        "2024-01-02 25:00",
        "10:61",
        "13:00 PM",
        "04:05.2",
        "2024-01-02 10:00 EST",
        "Jan-24",
        "é:é",
    ] {
        assert_refused(
            times(&[cell], None),
            &format!("`{cell}` is not a number, a date or a time"),
        );
    }
}
