//! What `go tool preprofile` writes, and `go build` hands to a compiler: three lines for each call,
//! with the caller, the callee, and the call's line and weight. It says nothing of other lines.

use crate::{Error, FunctionName, Profile, add};

pub(crate) const HEADER: &[u8] = b"GO PREPROFILE V1\n";

pub(crate) fn read(text: &[u8]) -> Result<Profile, Error> {
    let text = String::from_utf8_lossy(text);
    let lines: Vec<_> = text.lines().collect();

    let mut profile = Profile::default();
    for (index, entry) in lines.chunks(3).enumerate() {
        let malformed = Error::Line(1 + 3 * index + entry.len());
        let (caller, callee, line, weight) = parse(entry).ok_or(malformed)?;
        let call = profile.call(&caller, line, &callee);
        add(&mut call.weight, weight);
        add(&mut call.samples, weight);
        add(&mut profile.entry(&caller).weight, weight);
        add(&mut profile.entry(&callee).weight, weight);
        add(&mut profile.total, weight);
    }
    Ok(profile)
}

fn parse(entry: &[&str]) -> Option<(FunctionName, FunctionName, i64, u64)> {
    let [caller, callee, numbers] = entry else { return None };
    let (line, weight) = numbers.split_once(' ')?;
    let [caller, callee] = [caller, callee].map(|symbol| FunctionName::parse(symbol));
    Some((caller, callee, line.parse().ok()?, weight.parse().ok()?))
}
