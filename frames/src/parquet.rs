//! Parquet, through polars' decoder. Its data frames are passed over, because they refuse or panic
//! on small integers and decimals unless features that are slow to compile are turned on.

use std::io::Cursor;

use itertools::Itertools;
use polars::prelude::pf16;
use polars_arrow::array::{ArrayRef, BooleanArray, PrimitiveArray, StaticArray, Utf8ViewArray};
use polars_arrow::datatypes::{ArrowDataType as Type, Field, TimeUnit};
use polars_arrow::types::NativeType;
use polars_parquet::parquet::page::CompressedPage;
use polars_parquet::read::{self, BasicDecompressor, ColumnChunkMetadata, PageReader};

use crate::MAX_BYTES;
use crate::column::{Column, Table, check_size};
use crate::error::{Fault, Problem};
use crate::header::Header;

pub(crate) fn read(bytes: Vec<u8>, wanted: &[&str]) -> Result<Table, Fault> {
    // The decoder indexes by what the file says, so a damaged page can make it panic.
    std::panic::catch_unwind(|| decode(&bytes, wanted))
        .unwrap_or_else(|_| Err(damaged("its pages cannot be decoded").into()))
}

fn damaged(cause: impl ToString) -> Problem {
    Problem::damaged("Parquet", cause)
}

fn decode(bytes: &[u8], wanted: &[&str]) -> Result<Table, Fault> {
    let metadata = read::read_metadata(&mut Cursor::new(bytes)).map_err(damaged)?;
    // The schema that pyarrow embeds has the types before writing, such as seconds for what it
    // stored as milliseconds. But only it names durations and half floats.
    let stored = read::schema::parquet_to_arrow_schema(metadata.schema().fields());
    let embedded = read::infer_schema(&metadata).map_err(damaged)?;
    let fields = stored.iter_values().collect_vec();
    let header = Header::of(fields.iter().map(|field| field.name.as_str()));
    let (selected, height) = (header.select(wanted)?, metadata.num_rows);
    check_size(height, selected.len())?;
    let chunks = |column: usize| {
        let groups = metadata.row_groups.iter().filter(|group| group.num_rows() > 0);
        let name = fields[column].name.as_str();
        groups.filter_map(move |group| group.columns_under_root_iter(name)?.next())
    };
    let sizes = selected.iter().flat_map(|&column| chunks(column)).map(|c| c.uncompressed_size());
    if sizes.fold(0, i64::saturating_add) > MAX_BYTES as i64 {
        return Err(Problem::TooLarge("the wanted columns decode to").into());
    }
    let column = |index: usize| {
        let mut field = fields[index].clone();
        if let Some(dtype @ (Type::Duration(_) | Type::Float16)) =
            embedded.get(&field.name).map(Field::dtype)
        {
            field.dtype = dtype.clone();
        }
        if field.dtype.is_nested() {
            return Err(Problem::Unsupported("lists or records; give each value a column".into()));
        }
        let arrays: Vec<_> = chunks(index)
            .map(|chunk| pages(bytes, chunk, &field, height))
            .flatten_ok()
            .try_collect()?;
        if arrays.iter().map(|array| array.len()).sum::<usize>() != height {
            return Err(damaged("the column is not as long as the table"));
        }
        convert(&arrays, &field.dtype)
    };
    let located =
        |index| column(index).map_err(|problem| problem.at(None, Some(&header.names[index])));
    let columns =
        selected.iter().map(|&index| located(index).map(|column| (index, column))).try_collect()?;
    Ok(Table { header, columns, height, lines: Vec::new() })
}

fn pages(
    bytes: &[u8],
    chunk: &ColumnChunkMetadata,
    field: &Field,
    height: usize,
) -> Result<Vec<ArrayRef>, Problem> {
    let range = chunk.byte_range();
    let bytes = bytes
        .get(range.start as usize..range.end as usize)
        .ok_or_else(|| damaged("it is cut short"))?;
    let reader =
        || PageReader::new(Cursor::new(bytes.to_vec().into()), chunk, Vec::new(), usize::MAX);
    // The decoder allocates for as many values as a page claims, and a failed allocation aborts.
    let claimed = reader().try_fold(0_usize, |sum, page| match page.map_err(damaged)? {
        CompressedPage::Data(page) => Ok(sum.saturating_add(page.num_values())),
        CompressedPage::Dict(_) => Ok(sum),
    })?;
    if claimed > height {
        return Err(damaged("the column is longer than the table"));
    }
    let pages = BasicDecompressor::new(reader(), Vec::new());
    let stored = &chunk.descriptor().descriptor.primitive_type;
    let decoded = read::column_iter_to_arrays(vec![pages], vec![stored], field.clone(), None);
    Ok(decoded.map_err(damaged)?.0)
}

fn each<A: 'static>(arrays: &[ArrayRef]) -> impl Iterator<Item = &A> + Clone {
    arrays
        .iter()
        .map(|array| array.as_any().downcast_ref().expect("arrays have their field's type"))
}

fn values<T: NativeType>(arrays: &[ArrayRef]) -> impl Iterator<Item = Option<T>> + Clone {
    each::<PrimitiveArray<T>>(arrays).flat_map(|array| (0..array.len()).map(|row| array.get(row)))
}

fn convert(arrays: &[ArrayRef], dtype: &Type) -> Result<Column, Problem> {
    let per_second = |unit| match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    };
    let widened = |times| values::<i32>(arrays).map(move |value| Some(i64::from(value?) * times));
    Ok(match *dtype {
        Type::Null => Column::Typed(vec![f64::NAN; arrays.iter().map(|array| array.len()).sum()]),
        Type::Boolean => Column::of_booleans(each::<BooleanArray>(arrays).flatten()),
        Type::Utf8View => Column::Written(each::<Utf8ViewArray>(arrays).flatten().collect()),
        Type::Float16 => Column::of_floats(values::<pf16>(arrays)),
        Type::Float32 => Column::of_floats(values::<f32>(arrays)),
        Type::Float64 => Column::of_floats(values::<f64>(arrays)),
        Type::Int8 => Column::of_floats(values::<i8>(arrays)),
        Type::Int16 => Column::of_floats(values::<i16>(arrays)),
        Type::Int32 => Column::of_floats(values::<i32>(arrays)),
        Type::Int64 => Column::of_integers(values::<i64>(arrays)),
        Type::UInt8 => Column::of_floats(values::<u8>(arrays)),
        Type::UInt16 => Column::of_floats(values::<u16>(arrays)),
        Type::UInt32 => Column::of_floats(values::<u32>(arrays)),
        Type::UInt64 => Column::of_integers(values::<u64>(arrays)),
        Type::Decimal(_, 0) => Column::of_integers(values::<i128>(arrays)),
        Type::Decimal(_, scale) => Column::of_floats(
            values::<i128>(arrays).map(|value| Some(value? as f64 / 10_f64.powi(scale as i32))),
        ),
        Type::Date32 => Column::of_ticks(widened(86_400), 1).dated(),
        Type::Time32(unit) => Column::of_ticks(widened(1), per_second(unit)),
        Type::Timestamp(unit, _) => Column::of_ticks(values(arrays), per_second(unit)).dated(),
        Type::Time64(unit) | Type::Duration(unit) => {
            Column::of_ticks(values(arrays), per_second(unit))
        }
        _ => {
            return Err(Problem::Unsupported(format!(
                "values of type {dtype:?}; save them as numbers or text"
            )));
        }
    })
}
