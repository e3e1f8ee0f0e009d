//! Describes the LIBSVM file that the first argument names, or a small built-in one.

use std::collections::BTreeMap;

use widemargin_io::{Error, Reader};

fn main() -> Result<(), Error> {
    let data = match std::env::args_os().nth(1) {
        Some(path) => Reader::new().open(path)?,
        None => Reader::new().read("+1 1:0.5 4:2\n-1 2:1\n+1 3:7\n".as_bytes(), "built-in")?,
    };
    let x = data.features();
    let non_zeros: usize = x.iter().map(|row| row.stored()).sum();
    println!("{} rows, {} columns, {non_zeros} non-zeros", x.rows(), x.columns());

    let mut sizes = BTreeMap::new();
    data.class_labels()?.into_iter().for_each(|label| *sizes.entry(label).or_insert(0) += 1);
    sizes.iter().for_each(|(label, rows)| println!("class {label}: {rows} rows"));
    Ok(())
}
