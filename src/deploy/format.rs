//! A snapshot's bytes, as `docs/deployments.md` describes them.
//!
//! The reader takes no byte after the end marker, and allocates only for bytes that have arrived.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Read, Write};

use xxhash_rust::xxh3::Xxh3Default;

use super::{Release, Snapshot, SnapshotError, Warning, path_bytes};

const MAGIC: [u8; 8] = *b"ONCESNP\n";
pub(super) const VERSION: u32 = 1;

const END: u8 = 0;
const RELEASE: u8 = 1;
const IGNORABLE: u8 = 1;

/// The longest name, code id or directory.
pub(super) const MAX_FIELD_LEN: usize = 1 << 20;
const MAX_RELEASE_LEN: usize = size_of::<u64>() + 3 * (size_of::<u32>() + MAX_FIELD_LEN);

/// A reader or a writer that hashes what passes through it.
struct Summed<S> {
    stream: S,
    sum: Box<Xxh3Default>,
}

impl<S> Summed<S> {
    fn new(stream: S) -> Self {
        Self { stream, sum: Box::new(Xxh3Default::new()) }
    }
}

impl<W: Write> Summed<W> {
    fn put(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        parts.iter().try_for_each(|part| {
            self.sum.update(part);
            self.stream.write_all(part)
        })
    }
}

impl<R: Read> Read for Summed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.stream.read(buffer)?;
        self.sum.update(&buffer[..len]);
        Ok(len)
    }
}

pub(super) fn write(snapshot: &Snapshot, writer: impl Write) -> io::Result<()> {
    let mut output = Summed::new(BufWriter::new(writer));
    output.put(&[&MAGIC, &VERSION.to_le_bytes(), &snapshot.index.to_le_bytes()])?;
    let mut body = Vec::new();
    for release in snapshot.releases() {
        let path = path_bytes::to_bytes(release.path()).ok_or(io::ErrorKind::InvalidFilename)?;
        body.clear();
        body.extend(release.index.to_le_bytes());
        // No field of a release exceeds `MAX_FIELD_LEN`, so the casts lose nothing.
        for field in [release.name.as_bytes(), release.code_id.as_bytes(), path] {
            body.extend((field.len() as u32).to_le_bytes());
            body.extend(field);
        }
        output.put(&[&[RELEASE, 0], &(body.len() as u32).to_le_bytes(), &body])?;
    }
    output.put(&[&[END, 0], &8_u32.to_le_bytes()])?;
    output.put(&[&output.sum.digest().to_le_bytes()])?;
    output.stream.flush()
}

pub(super) fn read(reader: impl Read) -> Result<(Snapshot, Vec<Warning>), SnapshotError> {
    let mut input = Summed::new(reader);
    let mut snapshot = Snapshot::empty(read_header(&mut input)?);
    let mut skipped = BTreeMap::new();
    let mut unknown = None;
    let mut body = Vec::new();
    loop {
        let [record_type, flags, len @ ..] = read_array::<6>(&mut input)?;
        let len = u32::from_le_bytes(len);
        match record_type {
            _ if flags & !IGNORABLE != 0 => return Err(damaged("a record has unknown flags")),
            END if len == 8 => break,
            END => return Err(damaged("the end marker is malformed")),
            RELEASE if len as usize > MAX_RELEASE_LEN => {
                return Err(damaged("a release is too long"));
            }
            RELEASE => {
                body.clear();
                copy_body(&mut input, len, &mut body)?;
                add_release(&mut snapshot, &body)?;
            }
            _ => {
                copy_body(&mut input, len, &mut io::sink())?;
                if flags == IGNORABLE {
                    *skipped.entry(record_type).or_default() += 1;
                } else {
                    // Only the checksum can tell a newer writer from a damaged type.
                    unknown.get_or_insert(record_type);
                }
            }
        }
    }
    if input.sum.digest() != u64::from_le_bytes(read_array(&mut input)?) {
        return Err(damaged("its checksum is wrong"));
    }
    if let Some(record_type) = unknown {
        return Err(SnapshotError::UnknownRecord { record_type });
    }
    let warn = |(record_type, count)| Warning::SkippedRecords { record_type, count };
    Ok((snapshot, skipped.into_iter().map(warn).collect()))
}

/// Returns the table's index.
fn read_header(input: &mut impl Read) -> Result<u64, SnapshotError> {
    // Byte by byte, so that a short input of another kind is not called truncated.
    for expected in MAGIC {
        if read_array(input)? != [expected] {
            return Err(SnapshotError::NotASnapshot);
        }
    }
    match u32::from_le_bytes(read_array(input)?) {
        VERSION => Ok(u64::from_le_bytes(read_array(input)?)),
        found => Err(SnapshotError::OtherVersion { found }),
    }
}

fn add_release(snapshot: &mut Snapshot, body: &[u8]) -> Result<(), SnapshotError> {
    let release = parse_release(body).ok_or(damaged("a release is malformed"))?;
    if !(1..=snapshot.index).contains(&release.index) {
        Err(damaged("a release's index is 0 or above the table's"))
    } else if !release.path.is_absolute() {
        Err(damaged("a release's directory is not absolute"))
    } else if snapshot.get(&release.name).is_some() {
        Err(damaged("an environment occurs twice"))
    } else {
        snapshot.insert(release);
        Ok(())
    }
}

fn parse_release(body: &[u8]) -> Option<Release> {
    let (index, mut rest) = body.split_first_chunk()?;
    let mut field = || {
        let (len, after) = rest.split_first_chunk()?;
        let field;
        (field, rest) = after.split_at_checked(u32::from_le_bytes(*len) as usize)?;
        (field.len() <= MAX_FIELD_LEN).then_some(field)
    };
    let name = str::from_utf8(field()?).ok()?;
    let code_id = str::from_utf8(field()?).ok()?;
    let path = path_bytes::from_bytes(field()?)?;
    rest.is_empty().then(|| Release::new(name, path, code_id, u64::from_le_bytes(*index)))
}

fn read_array<const N: usize>(input: &mut impl Read) -> Result<[u8; N], SnapshotError> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map_err(read_error)?;
    Ok(bytes)
}

fn copy_body(input: impl Read, len: u32, to: &mut impl Write) -> Result<(), SnapshotError> {
    let copied = io::copy(&mut input.take(len.into()), to).map_err(read_error)?;
    if copied == u64::from(len) { Ok(()) } else { Err(SnapshotError::Truncated) }
}

fn read_error(error: io::Error) -> SnapshotError {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => SnapshotError::Truncated,
        _ => SnapshotError::Io(error),
    }
}

fn damaged(reason: &'static str) -> SnapshotError {
    SnapshotError::Damaged { reason }
}
