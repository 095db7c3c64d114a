//! Seeded fuzzing. `ONCELOAD_FUZZ_SECONDS` makes it go on for that long.

use std::env;
use std::hint::black_box;
use std::panic::catch_unwind;
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::generator::{Folder, Generator};
use super::*;
use crate::puppet::outline::{Detail, Outline};

const SEEDS: u64 = 10_000;
const ALL_SECTIONS: [Section; SECTIONS] = {
    use Section::*;
    [
        Occurrences,
        References,
        Variables,
        Arithmetic,
        Signatures,
        Header,
        Aliases,
        Declarations,
        Calls,
        Mentions,
        Needed,
        Misuses,
        Splats,
        Defaults,
        Blocks,
        Repeats,
    ]
};
/// Something for each section that the generator seldom fills.
const SAMPLE: &str = "
type A = Struct[{ b => Optional[Enum['c']] }]
class a::params(A $d = {}) { $e = '1' * 2  notify { 'f': before => File['l'], tag => $g, tag => a::h(1), * => { i => j['k'] } } }
";

#[test]
fn no_bytes_make_the_reader_or_the_decoder_panic() {
    let seconds =
        env::var("ONCELOAD_FUZZ_SECONDS").map_or(0, |text| text.parse().expect("whole seconds"));
    let deadline = Instant::now() + Duration::from_secs(seconds);
    let (mut seed, mut accepted) = (0, 0);
    while seed < SEEDS || Instant::now() < deadline {
        let parsed = catch_unwind(|| round(seed)).unwrap_or_else(|_| panic!("seed {seed}"));
        accepted += u64::from(parsed);
        seed += 1;
    }
    println!("{seed} inputs, of which {accepted} parsed");
    assert!(accepted > seed / 10 && accepted < seed / 10 * 9, "the inputs are too alike");
}

#[test]
fn a_name_that_is_out_of_bounds_is_not_decoded() {
    let encoded = encode(&try_read("class first { second() }"));
    for name in ["first", "second"] {
        // The text of the names loses its last byte, and their spans stay as they were.
        let start = memchr::memmem::find(&encoded, name.as_bytes()).unwrap();
        let mut damaged = encoded.clone();
        damaged[start - 1] -= 1;
        damaged.remove(start + name.len() - 1);
        assert_eq!(decode(&damaged), None, "{name}");
    }
}

#[test]
fn the_inputs_fill_every_section() {
    let mut outlines = Vec::new();
    for seed in 0..100 {
        let (source, dialect) = input(seed, &mut Rng::with_seed(!seed));
        outlines.extend(outline(&source, dialect));
        outlines.extend(outline(&template_of(&source), Dialect::Template));
    }
    for section in ALL_SECTIONS {
        assert!(outlines.iter().any(|it| !it.section(section).0.is_empty()), "{section:?}");
    }
}

fn input(seed: u64, rng: &mut Rng) -> (Vec<u8>, Dialect) {
    let folder =
        [Folder::Manifests, Folder::Functions, Folder::Types, Folder::Plans][rng.usize(..4)];
    let mut source = Generator::new(seed).file(folder, "a").into_bytes();
    if rng.u8(..8) == 0 {
        source.extend(SAMPLE.bytes());
    }
    while rng.bool() {
        damage(&mut source, rng);
    }
    (source, if folder == Folder::Plans { Dialect::Plan } else { Dialect::Manifest })
}

fn template_of(source: &[u8]) -> Vec<u8> {
    [b"<% |String $a = 'b'| -%>a<% ", source, b" -%>"].concat()
}

/// Reads, encodes, damages and decodes one input, and says whether it parsed.
fn round(seed: u64) -> bool {
    let mut rng = Rng::with_seed(!seed);
    let (source, dialect) = input(seed, &mut rng);
    let template = template_of(&source);
    for language in [Language::Puppet(Dialect::Template), Language::Erb, Language::Ruby] {
        let read = Outline::read(&template, language, Detail::Whole);
        check_places(&read, &String::from_utf8_lossy(&template));
        check_decoding(&read, &mut rng);
    }
    let read = outline(&source, dialect);
    check_places(&read, &String::from_utf8_lossy(&source));
    check_less_detail(&source, dialect, &read);
    check_decoding(&read, &mut rng);
    read.is_ok()
}

fn check_decoding(read: &Result<Outline, SyntaxError>, rng: &mut Rng) {
    let mut encoded = encode(read);
    assert_eq!(decode(&encoded).as_ref(), Some(read));
    for _ in 0..4 {
        damage(&mut encoded, rng);
        if let Some(Ok(outline)) = decode(&encoded) {
            let references = outline.symbols().collect::<Vec<_>>().len();
            assert!(outline.direct_references().all(|used| used.symbol < Some(references)));
            let holders = EnclosingDefinitions::new(&outline);
            for position in positions(&outline) {
                assert!(holders.at(position).end <= outline.definitions().len());
            }
        }
    }
}

/// Less detail leaves out what the passes find, and changes nothing else.
fn check_less_detail(source: &[u8], dialect: Dialect, whole: &Result<Outline, SyntaxError>) {
    let names = |it: Outline| {
        let uses: Vec<_> = it.direct_references().map(|it| (it.symbol, it.location)).collect();
        (it.definitions, it.symbols, it.first_statement, it.invalid, it.repeated_keys, uses)
    };
    let less = Outline::read(source, Language::Puppet(dialect), Detail::RepeatedKeys);
    assert_eq!(less.map(names), whole.clone().map(names));
    let dependencies = |it: Outline| {
        it.sections[..it.section_ends[Section::Declarations as usize] as usize].to_vec()
    };
    let less = Outline::read(source, Language::Puppet(dialect), Detail::Dependencies);
    assert_eq!(less.map(dependencies), whole.clone().map(dependencies));
}

fn damage(bytes: &mut Vec<u8>, rng: &mut Rng) {
    if bytes.is_empty() {
        return;
    }
    let start = rng.usize(..bytes.len());
    let end = rng.usize(start..=bytes.len().min(start + 24));
    match rng.u32(..6) {
        0 => bytes.truncate(start),
        1 => bytes[start] ^= 1 << rng.u32(..8),
        2 => bytes.insert(start, rng.u8(..)),
        3 => drop(bytes.drain(start..end)),
        _ => {
            let (piece, place) = (bytes[start..end].to_vec(), rng.usize(..bytes.len()));
            bytes.splice(place..place, piece);
        }
    }
}

/// Every position lies in the source, and every message is one printable line.
fn check_places(read: &Result<Outline, SyntaxError>, source: &str) {
    let widths: Vec<usize> = source.split('\n').map(|line| line.chars().count()).collect();
    let inside = |Position { line, column }| {
        (1..=widths[line as usize - 1] + 1).contains(&(column as usize))
    };
    let error = read.as_ref().map_or_else(|error| Some(error.clone()), |it| it.invalid.clone());
    if let Some(error) = error {
        assert!(inside(error.position) && !error.message.contains(char::is_control), "{error:?}");
    }
    let Ok(outline) = read else { return };
    assert!(positions(outline).into_iter().all(inside));
    assert!(outline.direct_references().is_sorted_by_key(|used| used.location.position));
    let mut used = vec![false; outline.symbols().len()];
    outline.direct_references().for_each(|occurrence| used[occurrence.symbol.unwrap()] = true);
    assert!(!used.contains(&false));
}

/// Decodes all of an outline, and returns each position in it.
fn positions(outline: &Outline) -> Vec<Position> {
    let mut all: Vec<_> = outline.definitions().flat_map(|it| [it.position, it.end]).collect();
    all.extend(outline.first_statement);
    all.extend(outline.repeated_keys.iter().map(|key| key.location.position));
    all.extend(ALL_SECTIONS.into_iter().flat_map(|section| positions_in(outline, section)));
    all
}

fn positions_in(outline: &Outline, section: Section) -> Vec<Position> {
    let mut all = Vec::new();
    match section {
        Section::Occurrences => {
            all.extend(outline.direct_references().map(|it| it.location.position));
        }
        Section::References => {
            all.extend(outline.indirect_references(Some("a")).map(|it| it.location.position));
        }
        Section::Variables => {
            for scope in outline.scopes() {
                black_box(scope.sets().count());
                all.extend(scope.uses().map(|it| it.location.position));
            }
        }
        Section::Arithmetic => {
            all.extend(outline.string_operands().map(|it| it.location.position));
        }
        Section::Signatures => {
            for signature in outline.signatures() {
                all.push(outline.definition(signature.definition).position);
                all.extend(positions_of_parameters(signature));
            }
        }
        Section::Header => {
            all.extend(outline.header().into_iter().flat_map(positions_of_parameters))
        }
        Section::Aliases => outline.aliases().for_each(|(_, value)| exercise(&value)),
        Section::Declarations => {
            for body in outline.declarations(Some("a")).flat_map(|it| it.bodies()) {
                all.push(body.location.position);
                all.extend(body.attributes().map(|attribute| attribute.position));
                body.attributes().for_each(|attribute| exercise(&attribute.value()));
            }
        }
        Section::Calls => {
            for call in outline.calls() {
                all.push(call.location.position);
                call.arguments().iter().for_each(exercise);
            }
        }
        Section::Mentions => _ = black_box(outline.mentions(Some("a")).count()),
        Section::Needed => all.extend(outline.needed(Some("a")).map(|it| it.location.position)),
        Section::Misuses => all.extend(outline.misuses().map(|it| it.location.position)),
        Section::Splats => all.extend(outline.splats().map(|it| it.location.position)),
        Section::Defaults => all.extend(outline.defaults().flat_map(|it| [it.start, it.end])),
        Section::Blocks => {
            for block in outline.blocks() {
                all.extend(block.owner);
                all.extend(block.steps(Some("a")).map(|it| it.location.position));
            }
        }
        Section::Repeats => all.extend(outline.repeats(Some("a")).map(|it| it.location.position)),
    }
    all
}

fn positions_of_parameters(signature: Signature<'_>) -> Vec<Position> {
    signature.constants().for_each(|(_, value)| exercise(&value));
    for parameter in signature.parameters() {
        exercise(&parameter.declared_type());
        black_box(parameter.default_refusal(&()));
    }
    signature.parameters().map(|it| it.position).collect()
}

/// Does with a value what its readers do, as a value and as a type.
fn exercise(value: &Value<'_>) {
    black_box((value.brief(), value.mismatch(value, &(), |it| it.concealed())));
    black_box(value.clone().into_text().pattern(Some("a")));
}
