//! Results on their way to numpy.

use anyhow::Result;
use aoi_core::Error;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;

pub type Ids<'py> = Bound<'py, PyArray1<i64>>;
pub type Rows<'py> = Bound<'py, PyArray2<i64>>;

pub fn ids(py: Python<'_>, ids: Vec<u64>) -> Ids<'_> {
    bytemuck::cast_vec(ids).into_pyarray(py)
}

/// Unlike `collect`, it gives an error if the allocator refuses.
pub fn gather<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>, Error> {
    let mut all = Vec::new();
    all.try_reserve_exact(items.len()).map_err(|_| Error::OutOfMemory)?;
    all.extend(items);
    Ok(all)
}

pub fn rows<const N: usize>(
    py: Python<'_>,
    rows: impl ExactSizeIterator<Item = [u64; N]>,
) -> Result<Rows<'_>> {
    let count = rows.len();
    Ok(ids(py, gather(rows)?.into_flattened()).reshape([count, N])?)
}
