//! CSV and its kin: finds the header and the separator, then has polars read the body.

use std::cmp::Reverse;
use std::io::Cursor;

use itertools::Itertools;
use polars::prelude::{Arc, CsvReadOptions, PolarsResult, SerReader};

use crate::column::{Column, Table, check_size};
use crate::error::{Fault, Problem};
use crate::header::Header;
use crate::rows::{self, Body};

const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
/// The header is looked for in this many lines.
const HEADER_LINES: usize = 100;

pub(crate) fn read(bytes: Vec<u8>, wanted: &[&str]) -> Result<Table, Fault> {
    let (header, selected, body) = {
        let mut text = encoding_rs::UTF_8.decode(&bytes).0;
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n").into();
        }
        let Candidate { header, separator, rest, .. } = find_header(&text, wanted)?;
        let selected = header.select(wanted)?;
        let line = 1 + breaks(&text, rest);
        let body = take_rows(rest, line, separator, header.names.len())?;
        (header, selected, body)
    };
    drop(bytes);
    check_size(body.lines.len(), selected.len())?;
    let columns = parse(&body, &selected).map_err(|cause| Problem::damaged("CSV", cause))?;
    let columns = selected.into_iter().zip(columns).collect();
    Ok(Table { header, columns, height: body.lines.len(), lines: body.lines })
}

/// A line read as the header.
struct Candidate<'a> {
    header: Header,
    separator: char,
    /// The text below it.
    rest: &'a str,
    /// How many of the wanted names it holds.
    held: usize,
}

impl<'a> Candidate<'a> {
    fn new(text: &'a str, separator: char, wanted: &[&str]) -> Option<Self> {
        // numpy.savetxt writes its header as a comment.
        let hash_is_wanted = wanted.iter().any(|name| name.starts_with('#'));
        let text = text.strip_prefix('#').filter(|_| !hash_is_wanted).unwrap_or(text);
        let (cells, rest) = rows::split(text, separator).ok()?;
        let header = Header::of(cells);
        let held = wanted.iter().filter(|name| header.holds(name)).count();
        Some(Self { header, separator, rest, held })
    }

    fn words(&self) -> usize {
        self.header.names.iter().filter(|name| name.starts_with(char::is_alphabetic)).count()
    }
}

/// The first line that holds every wanted name, or else the likeliest, for the error to list.
fn find_header<'a>(text: &'a str, wanted: &[&str]) -> Result<Candidate<'a>, Problem> {
    let starts = std::iter::successors(Some(text), |text| Some(text.split_once('\n')?.1));
    let rank = |c: &Candidate| Reverse((c.held, c.words()));
    let mut likeliest = None;
    for start in starts.take(HEADER_LINES) {
        let readings = SEPARATORS.iter().filter_map(|&s| Candidate::new(start, s, wanted));
        match readings.min_by_key(rank) {
            Some(found) if found.held == wanted.len() => return Ok(found),
            other => likeliest = likeliest.into_iter().chain(other).min_by_key(rank),
        }
    }
    likeliest.ok_or(Problem::Empty)
}

/// The number of line breaks in `text` before its suffix `rest`.
fn breaks(text: &str, rest: &str) -> usize {
    text[..text.len() - rest.len()].matches('\n').count()
}

fn take_rows(
    mut text: &str,
    mut line: usize,
    separator: char,
    width: usize,
) -> Result<Body, Fault> {
    // Numbers stand in for the names, which may be empty or repeated.
    let mut names = (0..width).join(&separator.to_string()) + "\n";
    names.reserve(text.len() + 1);
    let mut body = Body { text: names, lines: Vec::new(), separator, width };
    while !text.is_empty() {
        let rest = body.take(text, line).map_err(|problem| problem.at(Some(line), None))?;
        line += breaks(text, rest);
        text = rest;
    }
    body.trim_foot()?;
    Ok(body)
}

/// The selected columns as text: what a cell means depends on the others, and on its use.
fn parse(body: &Body, selected: &[usize]) -> PolarsResult<Vec<Column>> {
    if selected.is_empty() {
        return Ok(Vec::new());
    }
    let frame = CsvReadOptions::default()
        .with_infer_schema_length(Some(0))
        .with_projection(Some(Arc::new(selected.to_vec())))
        .map_parse_options(|options| options.with_separator(body.separator as u8))
        .into_reader_with_file_handle(Cursor::new(&body.text))
        .finish()?;
    frame.columns().iter().map(|column| Ok(Column::Written(column.str()?.clone()))).collect()
}
