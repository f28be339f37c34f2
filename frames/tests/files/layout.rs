use odesweep_frames::{Conventions, Frame};

use crate::{all, assert_refused, csv, read_as};

#[test]
fn every_way_of_saving_gives_the_clean_values() {
    let clean = "mass,kind\n1.5,cat\n2,dog\n";
    let utf16 = [0xfeff].into_iter().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes);
    let texts = [
        clean,
        "\u{feff}mass,kind\r\n1.5,cat\r\n2,dog",
        "mass,kind\r1.5,cat\r2,dog\r",
        "sep=;\nmass;kind\n1,5;cat\n2;dog\n",
        "mass\tkind\n1.5\tcat\n2\tdog\n",
        "mass,kind\n-,\n1.5,cat\nNA,NA\n2,dog\n\nSource: the lab\n",
        "kind|mass\ncat|1.5\ndog|2\n",
        "\"Mass, by kind\n\n,\nmass,kind\n\n1.5,cat\n,\n\"\",\"\"\n2,dog\n \n",
        " Mass , KIND \n 1.5 , \"cat\" \n2, dog\n",
        "\"mass\",\"kind\"\n\"1,5\",\"cat\"\n\"2\",\"dog\"\n",
        "# mass,kind\n1.5e+00,cat,\n2.0e+00,dog,,\n",
        ",note,mass,note,kind\n0,5\" disk,1.5,,cat\n1,\"a \"\"b\"\",\nc\",2,,dog\n",
    ];
    for bytes in texts.map(Vec::from).into_iter().chain([utf16.collect()]) {
        let frame = csv(&bytes, &["mass", "kind"]).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        assert_eq!(frame.height(), 2, "{text}");
        assert_eq!(all(frame.numbers("mass")), [1.5, 2.0], "{text}");
        assert_eq!(all(frame.texts("kind")), ["cat", "dog"], "{text}");
    }
}

#[test]
fn rows_keep_the_numbers_of_their_lines() {
    let text = "Title\n\nnote,mass\n\"two\nlines\",1\n\n,n/a kg\n";
    let frame = csv(text, &["mass"]).unwrap();
    assert_eq!([frame.row_number(0), frame.row_number(1)], [4, 7]);
    assert_refused(
        frame.numbers("mass"),
        "data.csv: row 7, column `mass`: `n/a kg` is not a number",
    );
    assert_refused::<()>(
        Err(frame.error_at(0, "mass", "is odd")),
        "data.csv: row 4, column `mass`: is odd",
    );
    assert_refused::<()>(Err(frame.error("is short")), "data.csv: is short");
}

#[test]
fn rows_stay_aligned_through_a_long_file() {
    let rows = (0..20_000).map(|i| match i % 3 {
        0 => format!("{i},5\" disk,{i}\n\n"),
        1 => format!("{i},\"a,\nb\",{i}\n"),
        _ => format!("{i}\n"),
    });
    let frame = csv(format!("a,note,b\n{}", String::from_iter(rows)), &["a", "b"]).unwrap();
    assert!(all(frame.numbers("a")).into_iter().eq((0..20_000).map(f64::from)));
    let expected = (0..20_000).map(|i| (i % 3 < 2).then_some(f64::from(i)));
    assert!(frame.numbers("b").unwrap().into_iter().eq(expected));
}

#[test]
fn pattern_sorts_naturally_and_skips_a_nameless_index() {
    let frame = csv(";x10;y;x2\n0;1;2;3\n", &["*"]).unwrap();
    assert_eq!(frame.names("x*").unwrap(), ["x2", "x10"]);
    assert_eq!(frame.names("*").unwrap(), ["x2", "x10", "y"]);
    assert_eq!(all(frame.numbers("x2")), [3.0]);
}

#[test]
fn exact_name_wins_over_another_case() {
    assert_eq!(all(csv("T,t\n1,2\n", &["t"]).unwrap().numbers("t")), [2.0]);
    assert_eq!(csv("Mass\n1\n", &["mass"]).unwrap().names("mass").unwrap(), ["Mass"]);
}

#[test]
fn wanted_name_given_twice_is_refused() {
    assert_refused(csv("x,x\n1,2\n", &["x"]), "two columns are named `x`");
    assert_refused(csv("x1,x1\n1,2\n", &["x*"]), "two columns are named `x1`");
}

#[test]
fn absent_name_is_refused_with_the_nearest() {
    let result = csv("Results\ntime;weight\n1,5;2,5\n", &["wieght"]);
    assert_refused(
        result,
        "no column matches `wieght`; the nearest is `weight`, of: `time`, `weight`",
    );
}

#[test]
fn malformed_row_is_refused_with_its_number() {
    assert_refused(
        csv("a,b\n1,2\n1,5,2\n", &["a"]),
        "row 3: the row has 3 cells, but the header has 2",
    );
    assert_refused(csv("a,b\n1,\"x\n2,y\n", &["a"]), "row 2: a quote opens");
    assert_refused(csv("a,b\n1,\"x\n2,\"y\"\n", &["a"]), "row 2: a quote opens");
}

#[test]
fn row_of_totals_is_refused_but_a_class_is_not() {
    assert_refused(
        csv("id,x\n1,2\n2,3\nTotal,5\nA note\n", &["x"]),
        "row 4: `Total` looks like a summary",
    );
    assert_eq!(csv("grade,x\naverage,2\naverage,3\n", &["x"]).unwrap().height(), 2);
}

#[test]
fn accents_match_however_they_are_composed() {
    let frame = csv("espe\u{300}ce\nche\u{300}vre\nchèvre\n", &["espèce"]).unwrap();
    assert_eq!(all(frame.texts("espèce")), ["chèvre"; 2]);
}

#[test]
fn file_without_data_is_refused() {
    for text in ["", "\n\n", "a,b", "a,b\n,\n"] {
        assert_refused(csv(text, &["a"]), "there are no rows of data");
    }
}

#[test]
fn other_encoding_is_refused_only_where_it_matters() {
    let frame = csv(b"x,kind\n1,caf\xe9\n", &["x", "kind"]).unwrap();
    assert_eq!(all(frame.numbers("x")), [1.0]);
    assert_refused(frame.texts("kind"), "save the file as UTF-8");
    assert_refused(csv(b"gr\xf6sse\n1\n", &["grösse"]), "save the file as UTF-8");
}

#[test]
fn spreadsheet_is_refused_with_advice() {
    assert_refused(
        read_as("data.XLSX", "PK", &["a"], Conventions::default()),
        "save the sheet as CSV",
    );
}

#[test]
fn file_over_the_limit_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((2 << 30) + 1).unwrap();
    assert_refused(Frame::read(file.path(), &["a"], Conventions::default()), "more than 2 GiB");
}
