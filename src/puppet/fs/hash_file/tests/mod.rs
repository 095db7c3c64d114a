mod damage;
mod store;
mod table;

use super::{Row, Table, TableError};

const VERSION: u32 = 7;

type Entries = Vec<Row>;

fn sample(count: usize) -> Entries {
    (0..count).map(|n| (format!("key/{n}").into_bytes(), vec![n as u8; n % 23])).collect()
}

fn build(entries: &Entries) -> Vec<u8> {
    super::build(VERSION, entries).unwrap()
}

fn open(bytes: &[u8]) -> Result<Table, TableError> {
    let mut map = memmap2::MmapMut::map_anon(bytes.len())?;
    map.copy_from_slice(bytes);
    Table::new(map.make_read_only()?)
}

fn contents(table: &Table) -> Entries {
    table.iter().map(Result::unwrap).map(|(key, value)| (key.to_vec(), value.to_vec())).collect()
}
