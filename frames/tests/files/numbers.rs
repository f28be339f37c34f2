use odesweep_frames::{Conventions, Decimal, FrameError};

use crate::{all, assert_refused, column, csv};

fn numbers(cells: &[&str], decimal: Option<Decimal>) -> Result<Vec<Option<f64>>, FrameError> {
    column(cells, Conventions { decimal, dates: None })?.numbers("x")
}

fn texts(cells: &[&str]) -> Result<Vec<Option<String>>, FrameError> {
    column(cells, Conventions::default())?.texts("x")
}

#[test]
fn other_cells_decide_the_decimal_mark() {
    assert_eq!(all(numbers(&["1,234", "0,5", "1.000"], None)), [1.234, 0.5, 1000.0]);
    assert_eq!(all(numbers(&["1,234", "0.5", "1.000"], None)), [1234.0, 0.5, 1.0]);
    assert_eq!(all(numbers(&["1,234", "0,125"], None)), [1.234, 0.125]);
    assert_eq!(all(numbers(&["1.234", "1.234.567"], None)), [1234.0, 1_234_567.0]);
    assert_eq!(all(numbers(&["1.234"], None)), [1.234]);
    assert_eq!(all(csv("a;b\n1,234;2,5\n", &["a", "b"]).unwrap().numbers("a")), [1.234]);
}

#[test]
fn signs_groups_exponents_and_booleans_are_read() {
    let cells = ["\u{2212}1\u{a0}234,5", "+1'000", "1,5E-3", ",5", "TRUE", "false"];
    assert_eq!(all(numbers(&cells, None)), [-1234.5, 1000.0, 0.0015, 0.5, 1.0, 0.0]);
}

#[test]
fn lone_comma_before_three_digits_needs_the_convention() {
    assert_refused(numbers(&["7", "1,234"], None), "row 3, column `x`: `1,234` may have");
    assert_refused(numbers(&["1.234", "1,234"], None), "`decimal: comma` or `decimal: point`");
    assert_eq!(all(numbers(&["1,234"], Some(Decimal::Comma))), [1.234]);
    assert_eq!(all(numbers(&["1,234"], Some(Decimal::Point))), [1234.0]);
    assert_refused(numbers(&["1,5"], Some(Decimal::Point)), "`1,5` does not fit `decimal: point`");
}

#[test]
fn conflicting_marks_name_both_cells() {
    assert_refused(
        csv("a;b\n1;1.5\n2,5;2\n", &["a", "b"]),
        "row 3, column `a`: `2,5` is written for a decimal comma, but `1.5` in row 2, column `b`",
    );
}

#[test]
fn missing_values_are_none() {
    let cells = ["", " ", "NA", "n/a", "NaN", "NAN", "null", "#N/A", "None", "-", "?"];
    assert_eq!(numbers(&cells, None).unwrap(), [None; 11]);
}

#[test]
fn anything_else_is_refused_with_the_cell() {
    for cell in ["5 kg", "$5", "5%", "(5)", "<0.1", "1 2", "1,2,3", "0x10", "#DIV/0!", "e", "+"] {
        assert_refused(
            numbers(&["1", cell], None),
            &format!("row 3, column `x`: `{cell}` is not a number"),
        );
    }
    for cell in ["inf", "-Infinity", "1e999"] {
        assert_refused(numbers(&[cell], None), "is not a finite number");
    }
}

#[test]
fn equal_labels_have_one_spelling_and_others_keep_theirs() {
    let same = ["1", " 1.0 ", "+1", "1.000000000000000000e+00"];
    assert_eq!(all(texts(&same)), ["1"; 4]);
    assert_eq!(all(texts(&["1,0", "2,5", "-0,0", "True"])), ["1", "2.5", "0", "true"]);
    let kept = ["007", "12345678901234567890123", "1.1", "1.10", "1E5", "a b"];
    assert_eq!(all(texts(&kept)), kept);
}

#[test]
fn id_that_a_spreadsheet_rounded_is_refused() {
    assert_refused(texts(&["1.23457E+15"]), "has lost digits");
}

#[test]
fn none_is_a_class_in_a_category() {
    let labels = texts(&["none", "mild", "NA"]).unwrap();
    assert_eq!(labels, [Some("none".to_owned()), Some("mild".to_owned()), None]);
}

#[test]
fn only_a_column_without_numbers_is_text() {
    let is_text = |cells| column(cells, Conventions::default()).unwrap().is_text("x");
    assert!(is_text(&["SUS", "INF", ""]));
    assert!(!is_text(&["1,5", "cat"]) && !is_text(&["true", "false"]) && !is_text(&["NA", "-"]));
}
