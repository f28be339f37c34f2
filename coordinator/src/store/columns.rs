//! How values that SQLite does not know are kept in its columns.

use std::error::Error;
use std::fmt::Display;
use std::str::FromStr;

use odesweep_sweeps::Status;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Row, ToSql};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A value kept as JSON.
pub(super) struct Json<T>(pub(super) T);

impl<T: Serialize> Json<T> {
    pub(super) fn text(&self) -> String {
        serde_json::to_string(&self.0)
            .expect("the store's values are plain data with text for keys")
    }
}

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, parameter: Assign<'_>) -> rusqlite::Result<()> {
        self.text().to_sql(parameter)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// A value kept as it is displayed.
pub(super) struct Text<T>(pub(super) T);

impl<T: Display> ToSql for Text<T> {
    fn to_sql(&self, parameter: Assign<'_>) -> rusqlite::Result<()> {
        self.0.to_string().to_sql(parameter)
    }
}

impl<T: FromStr<Err: Error + Send + Sync + 'static>> FromSql for Text<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_str()?.parse().map(Self).map_err(FromSqlError::other)
    }
}

pub(super) struct StatusName(pub(super) Status);

impl FromSql for StatusName {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Status::from_name(value.as_str()?).map(Self).ok_or(FromSqlError::InvalidType)
    }
}

/// Reads such values from a row, by column name.
pub(super) trait Columns {
    fn json<T: DeserializeOwned>(&self, column: &str) -> rusqlite::Result<T>;
    fn parsed<T: FromStr<Err: Error + Send + Sync + 'static>>(
        &self,
        column: &str,
    ) -> rusqlite::Result<T>;
    fn status(&self) -> rusqlite::Result<Status>;
    fn unsigned(&self, column: &str) -> rusqlite::Result<u64>;
}

impl Columns for Row<'_> {
    fn json<T: DeserializeOwned>(&self, column: &str) -> rusqlite::Result<T> {
        self.get(column).map(|Json(value)| value)
    }

    fn parsed<T: FromStr<Err: Error + Send + Sync + 'static>>(
        &self,
        column: &str,
    ) -> rusqlite::Result<T> {
        self.get(column).map(|Text(value)| value)
    }

    fn status(&self) -> rusqlite::Result<Status> {
        self.get("status").map(|StatusName(status)| status)
    }

    fn unsigned(&self, column: &str) -> rusqlite::Result<u64> {
        self.get(column).map(i64::cast_unsigned)
    }
}
