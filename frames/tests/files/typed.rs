//! Parquet and NPZ. `fixtures/write.py` wrote the files.

use odesweep_frames::{Conventions, Frame, FrameError, zip_members};

use crate::{all, assert_refused, read_as};

type Fixture = (&'static str, &'static [u8]);

const PANDAS: Fixture = ("data.parquet", include_bytes!("fixtures/pandas.parquet"));
const ARROW: Fixture = ("data.pq", include_bytes!("fixtures/arrow.parquet"));
const COMPRESSED: Fixture = ("data.npz", include_bytes!("fixtures/compressed.npz"));
const STORED: Fixture = ("data.npz", include_bytes!("fixtures/stored.npz"));
const MOMENTS: [Option<f64>; 3] = [Some(1_704_164_645.25), None, Some(-1.0)];

fn read((name, bytes): (&str, &[u8]), wanted: &[&str]) -> Result<Frame, FrameError> {
    read_as(name, bytes, wanted, Conventions::default())
}

fn times(fixture: Fixture, name: &str) -> Vec<Option<f64>> {
    read(fixture, &[name]).unwrap().times(name).unwrap()
}

#[test]
fn every_width_of_number_is_read() {
    let shared = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"];
    for (fixture, own) in [(PANDAS, "f2"), (COMPRESSED, "big_endian")] {
        for name in shared.into_iter().chain([own]) {
            let frame = read(fixture, &[name]).unwrap();
            assert_eq!(all(frame.numbers(name)), [1.0, 2.0, 100.0], "{name}");
            assert_eq!(all(frame.texts(name)), ["1", "2", "100"], "{name}");
        }
    }
    assert_eq!(times(ARROW, "price"), [Some(1.25), None, Some(-3.1)]);
    assert_eq!(times(ARROW, "nothing"), [None; 3]);
}

#[test]
fn ids_booleans_and_categories_are_read() {
    for (fixture, last) in [(PANDAS, "dog"), (COMPRESSED, "chèvre")] {
        let frame = read(fixture, &["id", "flag", "kind"]).unwrap();
        assert_eq!(all(frame.texts("id")), ["9223372036854775809", "9223372036854775810", "7"]);
        assert_eq!(all(frame.numbers("flag")), [1.0, 0.0, 1.0]);
        assert_eq!(frame.texts("kind").unwrap(), [Some("cat".into()), None, Some(last.into())]);
        assert!(frame.is_text("kind") && !frame.is_text("flag") && !frame.is_text("id"));
    }
}

#[test]
fn times_are_seconds_whatever_their_unit() {
    assert_eq!(times(PANDAS, "zoned"), MOMENTS);
    assert_eq!(times(PANDAS, "span"), [Some(90.0), Some(0.5), None]);
    assert_eq!(times(ARROW, "day"), [Some(86_400.0), None, Some(1_704_153_600.0)]);
    assert_eq!(times(ARROW, "clock"), [Some(90.0), Some(43_200.0), None]);
    assert_eq!(times(ARROW, "stamp"), [1.0, 2.0, 3.0].map(Some));
    assert_eq!(times(ARROW, "span"), [1.0, 2.0, 3.0].map(Some));
    assert_eq!(times(COMPRESSED, "moment"), MOMENTS);
    assert_eq!(times(COMPRESSED, "month"), [2_678_400.0, -2_678_400.0, 1_704_067_200.0].map(Some));
    assert_eq!(times(COMPRESSED, "span"), [3600.0, 7200.0, 10_800.0].map(Some));
}

#[test]
fn infinity_is_refused_with_its_row() {
    let frame = read(PANDAS, &["gaps"]).unwrap();
    assert_refused(frame.numbers("gaps"), "row 3, column `gaps`: `inf` is not a finite number");
}

#[test]
fn further_axes_are_flattened_alike_in_either_order() {
    for array in ["c", "fortran"] {
        let frame = read(COMPRESSED, &[array]).unwrap();
        let names = frame.names(array).unwrap();
        assert_eq!(names, Vec::from_iter((0..12).map(|column| format!("{array}.{column}"))));
        for (name, column) in names.iter().zip(0..) {
            assert_eq!(all(frame.numbers(name)), [0, 12, 24].map(|row| f64::from(row + column)));
        }
    }
    assert_eq!(all(read(STORED, &["x.1", "y"]).unwrap().numbers("x.1")), [2.0, 4.0]);
    assert_eq!(read(STORED, &["*"]).unwrap().names("*").unwrap(), ["x.0", "x.1", "y"]);
}

#[test]
fn unusable_column_is_refused_with_the_cause() {
    assert_refused(
        read(COMPRESSED, &["objects"]),
        "column `objects`: holds pickled Python objects",
    );
    assert_refused(read(COMPRESSED, &["scalar"]), "a single value");
    assert_refused(read(COMPRESSED, &["f2"]), "`.astype(float)`");
    assert_refused(
        read(COMPRESSED, &["id", "short"]),
        "column `short`: has 2 rows, but `id` has 3",
    );
    assert_refused(read(ARROW, &["lists"]), "column `lists`: holds lists");
    assert_refused(read(STORED, &["z"]), "of: `x`, `y`");
}

#[test]
fn file_that_is_cut_short_is_refused() {
    for (name, bytes) in [PANDAS, STORED] {
        for length in [0, 3, bytes.len() / 2] {
            assert_refused(read((name, &bytes[..length]), &["*"]), "is not a valid");
        }
    }
}

#[test]
fn damaged_page_does_not_panic() {
    for position in 0..300 {
        let mut bytes = PANDAS.1.to_vec();
        bytes[position] ^= 0x55;
        if let Ok(frame) = read((PANDAS.0, &bytes), &["i*"]) {
            assert_eq!(frame.height(), 3);
        }
    }
}

#[test]
fn zip_members_come_with_their_paths() {
    let members = zip_members(STORED.1).unwrap();
    assert_eq!(Vec::from_iter(members.iter().map(|(path, _)| path)), ["x.npy", "y.npy"]);
    assert!(members[0].1.ends_with(&4.0_f64.to_le_bytes()));
}

#[test]
fn archive_over_the_limit_is_refused_before_it_is_inflated() {
    let mut bytes = STORED.1.to_vec();
    let size = bytes.windows(4).position(|window| window == b"PK\x01\x02").unwrap() + 24;
    bytes[size..size + 4].copy_from_slice(&(3_u32 << 30).to_le_bytes());
    assert_refused(read((STORED.0, &bytes), &["y"]), "the archive inflates to more than 2 GiB");
}

#[test]
fn dates_are_told_from_durations_and_spelled_as_dates() {
    let arrow = read(ARROW, &["day", "span"]).unwrap();
    let numpy = read(COMPRESSED, &["moment", "span"]).unwrap();
    assert!(arrow.has_dates("day") && numpy.has_dates("moment"));
    assert!(!arrow.has_dates("span") && !numpy.has_dates("span"));
    assert_eq!(arrow.texts("day").unwrap()[2].as_deref(), Some("2024-01-02"));
    assert_eq!(numpy.texts("moment").unwrap()[0].as_deref(), Some("2024-01-02 03:04:05.250"));
}
