//! pprof's `profile.proto`, as far as it tells of stacks.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use prost::Message;
use rustc_hash::FxHashMap;

use crate::{Error, FunctionName, Profile, add};

/// After decompression. Merged profiles of large services have a few megabytes.
pub(crate) const MAX_BYTES: u64 = 128 << 20;
/// In all samples together, counting inlined ones.
pub(crate) const MAX_FRAMES: usize = 100_000_000;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

#[derive(Message)]
struct File {
    #[prost(message, repeated, tag = "1")]
    value_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(bytes = "vec", repeated, tag = "6")]
    strings: Vec<Vec<u8>>,
    #[prost(uint64, tag = "12")]
    period: u64,
}

#[derive(Message)]
struct ValueType {
    #[prost(uint64, tag = "1")]
    name: u64,
}

#[derive(Message)]
struct Sample {
    /// The innermost comes first.
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    /// Inlined functions come before their callers.
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
    #[prost(int64, tag = "2")]
    line: i64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
    #[prost(int64, tag = "5")]
    start_line: i64,
}

/// A function, by its index in the file, and a line counted from its start.
type Frame = (usize, i64);

/// The samples, summed by index so that names are looked at only once for each sum.
#[derive(Default)]
struct Sums {
    total: u64,
    own: FxHashMap<Frame, u64>,
    /// By the caller's frame and the callee: all samples, and those that stopped in the callee.
    calls: FxHashMap<(Frame, usize), (u64, u64)>,
    weights: FxHashMap<usize, u64>,
}

pub(crate) fn read(bytes: &[u8]) -> Result<Profile, Error> {
    let file = decode(bytes)?;
    if file.samples.is_empty() {
        return Ok(Profile::default());
    }
    let sums = file.sum()?;
    if !file.functions.is_empty() && file.functions.iter().all(|found| found.start_line == 0) {
        return Err(Error::NoStartLines);
    }

    let name_of = |function: &Function| FunctionName::parse(&file.string(function.name));
    let names: Vec<_> = file.functions.iter().map(name_of).collect();
    let mut profile = Profile { total: sums.total, ..Profile::default() };
    for ((function, line), samples) in sums.own {
        add(
            &mut profile.entry(&names[function]).lines.entry(line).or_default().own_samples,
            samples,
        );
    }
    for (((caller, line), callee), (samples, weight)) in sums.calls {
        let call = profile.call(&names[caller], line, &names[callee]);
        add(&mut call.samples, samples);
        add(&mut call.weight, weight);
    }
    for (function, weight) in sums.weights {
        add(&mut profile.entry(&names[function]).weight, weight);
    }
    Ok(profile)
}

fn decode(bytes: &[u8]) -> Result<File, Error> {
    let mut inflated = Vec::new();
    let bytes = if bytes.starts_with(GZIP_MAGIC) {
        let mut reader = MultiGzDecoder::new(bytes).take(MAX_BYTES + 1);
        reader.read_to_end(&mut inflated).map_err(Error::Compression)?;
        &inflated
    } else {
        bytes
    };
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    File::decode(bytes).map_err(Error::Encoding)
}

impl File {
    fn string(&self, index: u64) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.strings.get(index as usize).map_or(&[], Vec::as_slice))
    }

    /// Which of a sample's values to take, and how much of it one sample is.
    fn counter(&self) -> Result<(usize, u64), Error> {
        let find = |name| self.value_types.iter().position(|kind| self.string(kind.name) == name);
        let counted = find("samples").map(|index| (index, 1));
        counted.or(find("cpu").map(|index| (index, self.period.max(1)))).ok_or(Error::NotCpu)
    }

    fn frames_by_location(&self) -> FxHashMap<u64, Vec<Frame>> {
        let indexes: FxHashMap<u64, usize> =
            self.functions.iter().map(|function| function.id).zip(0..).collect();
        let frame = |line: &Line| {
            let index = *indexes.get(&line.function)?;
            Some((index, line.line.wrapping_sub(self.functions[index].start_line)))
        };
        let frames = |location: &Location| location.lines.iter().filter_map(frame).collect();
        self.locations.iter().map(|location| (location.id, frames(location))).collect()
    }

    fn sum(&self) -> Result<Sums, Error> {
        let (counter, unit) = self.counter()?;
        let locations = self.frames_by_location();
        let frames_at = |id: &u64| locations.get(id).map_or(&[][..], Vec::as_slice);
        let ids = self.samples.iter().flat_map(|sample| &sample.locations);
        if ids.map(|id| frames_at(id).len()).sum::<usize>() > MAX_FRAMES {
            return Err(Error::TooManyFrames);
        }

        let mut sums = Sums::default();
        for sample in &self.samples {
            let value = sample.values.get(counter).map_or(0, |&value| value.max(0) as u64);
            let stack: Vec<_> = sample.locations.iter().flat_map(frames_at).copied().collect();
            let innermost = sample.locations.first().map_or(0, |id| frames_at(id).len());
            sums.add(&stack, innermost, value.div_ceil(unit));
        }
        Ok(sums)
    }
}

impl Sums {
    /// The first `innermost` frames of the stack are one function, with those inlined into it.
    fn add(&mut self, stack: &[Frame], innermost: usize, samples: u64) {
        add(&mut self.total, samples);
        for &frame in &stack[..innermost] {
            add(self.own.entry(frame).or_default(), samples);
        }
        for &(function, _) in stack.iter().take(innermost + 1) {
            add(self.weights.entry(function).or_default(), samples);
        }
        for (depth, pair) in stack.windows(2).enumerate() {
            let (all, near) = self.calls.entry((pair[1], pair[0].0)).or_default();
            add(all, samples);
            add(near, if depth < innermost { samples } else { 0 });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `main.f` starts at line 10 and, at 12, calls a method into which `main.g` is inlined.
    fn example() -> File {
        let strings = ["", "samples", "main.f", "main.(*T).M", "main.g"];
        let function = |id, start_line| Function { id, name: id + 1, start_line };
        let line = |function, line| Line { function, line };
        File {
            value_types: vec![ValueType { name: 1 }],
            samples: vec![Sample { locations: vec![2, 1], values: vec![7] }],
            locations: vec![
                Location { id: 1, lines: vec![line(1, 12)] },
                Location { id: 2, lines: vec![line(3, 31), line(2, 23)] },
            ],
            functions: vec![function(1, 10), function(2, 20), function(3, 30)],
            strings: strings.map(Into::into).into(),
            period: 0,
        }
    }

    #[test]
    fn sums_lines_and_calls() {
        let summary = Profile::read(&example().encode_to_vec()).unwrap().summary();
        let profile = Profile::read(&summary).unwrap();
        let [caller, method] = ["f", "(*T).M"].map(|name| profile.function("main", name).unwrap());
        assert!(caller.is_hot && !caller.is_hot_callee && method.is_hot_callee);
        assert_eq!(method.line(3).unwrap().own_samples, 7);

        let line = caller.line(2).unwrap();
        let (callee, call) = &line.calls[0];
        assert_eq!((line.own_samples, callee.rest.as_str(), call.samples), (0, "(*T).M", 7));
        assert_eq!(profile.hot_receivers(), [callee.receiver().unwrap()]);
    }

    #[test]
    fn refuses_what_is_no_cpu_profile() {
        let heap = File { value_types: vec![ValueType { name: 0 }], ..example() };
        assert!(matches!(Profile::read(&heap.encode_to_vec()), Err(Error::NotCpu)));
        assert!(matches!(Profile::read(b"package main"), Err(Error::Encoding(_))));
        assert!(matches!(Profile::read(b"GO PREPROFILE V1\na\nb\n1"), Err(Error::Line(4))));
    }

    #[test]
    fn survives_any_changed_byte() {
        let bytes = example().encode_to_vec();
        let mut read = 0;
        for (index, value) in (0..bytes.len()).flat_map(|index| [(index, 0), (index, 0x7f)]) {
            let mut changed = bytes.clone();
            changed[index] = value;
            read += usize::from(Profile::read(&changed).is_ok());
        }
        assert!(read > 0 && read < 2 * bytes.len());
    }
}
