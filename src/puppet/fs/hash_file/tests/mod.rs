mod damage;
mod store;
mod table;

use super::{Table, TableBuilder};

const VERSION: u32 = 7;

type Entries = Vec<(Vec<u8>, Vec<u8>)>;

fn sample(count: usize) -> Entries {
    (0..count).map(|n| (format!("key/{n}").into_bytes(), vec![n as u8; n % 23])).collect()
}

fn build(entries: &Entries) -> Vec<u8> {
    let mut builder = TableBuilder::new(VERSION);
    for (key, value) in entries {
        builder.insert(key, value);
    }
    builder.finish().unwrap()
}

fn contents(table: &Table) -> Entries {
    table.iter().map(Result::unwrap).map(|(key, value)| (key.to_vec(), value.to_vec())).collect()
}
