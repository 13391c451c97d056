//! Keeps `//go:linkname` and assembly from reaching into the standard library, except where it
//! allows them.

use tuco_obj::{ObjectFlags, SymFlags};

use crate::program::{Object, Program, Symbol};

/// Symbols that are open to one package alone, although their definitions are marked: the package,
/// a common prefix of the names (`.` for the package's own), and the rest of each name.
const RESERVED: &[(&str, &str, &str)] = &[
    ("", "runtime.", "addmoduledata"),
    ("crypto/fips140", ".", "isBypassed setBypass unsetBypass"),
    ("crypto/internal/fips140", ".", "fatal getIndicator setIndicator"),
    ("crypto/internal/fips140/check", "go:", "fipsinfo"),
    ("crypto/internal/sysrand", ".", "fatal"),
    ("crypto/rand", ".", "fatal"),
    ("crypto/subtle", ".", "setDITDisabled setDITEnabled"),
    ("internal/runtime/cgroup", ".", "throw"),
    (
        "internal/runtime/maps",
        ".",
        "errNilAssign fatal newarray newobject rand typeString typedmemclr typedmemmove",
    ),
    ("internal/sync", ".", "fatal throw"),
    (
        "internal/sync",
        "internal/sync.runtime_",
        "SemacquireMutex Semrelease canSpin doSpin nanotime",
    ),
    (
        "internal/synctest",
        ".",
        "IsInBubble Run Wait acquire associate disassociate inBubble isAssociated release",
    ),
    ("iter", "runtime.", "coroswitch newcoro"),
    ("reflect", "runtime.", "getStaticuint64s"),
    ("runtime", "runtime.mapaccess1", " _fast32 _fast64 _faststr"),
    ("runtime", "runtime.mapdelete", "_fast32 _fast64 _faststr"),
    ("runtime/pprof", ".", "runtime_goroutineLeakGC runtime_goroutineleakcount"),
    ("runtime/pprof", "runtime.", "pprof_goroutineLeakProfileWithLabels"),
    ("runtime/secret", ".", "appendSignalStacks count dec eraseSecrets getStack inc"),
    ("runtime/trace", ".", "runtime_readTrace runtime_traceClockUnitsPerSecond"),
    ("sync", ".", "runtime_SemacquireWaitGroup"),
    ("sync_test", ".", "runtime_blockUntilEmptyCleanupQueue"),
    ("syscall", ".", "runtimeClearenv"),
    ("testing/cryptotest", "", "crypto/internal/rand.SetTestingReader testing.checkParallel"),
    ("testing/synctest", ".", "testingSynctestTest"),
    ("time", ".", "runtimeIsBubbled runtimeNano runtimeNow"),
    ("unique", ".", "runtime_blockUntilEmptyCleanupQueue"),
];

/// Lists the references of `object` that are not allowed.
pub(crate) fn check<'a>(program: &Program<'a>, object: &Object<'a>) -> Vec<String> {
    let marks = (SymFlags::LINKNAME | SymFlags::LINKNAME_STD).stored_by(program.release);

    // A linknamed variable without contents may be a reference, although it is recorded as a
    // definition.
    let variables = object.symbols(object.file.named_definitions()).filter(|symbol| {
        symbol.has(marks)
            && !symbol.is_text()
            && symbol.data().is_empty()
            && symbol.name().contains(&b'.')
    });
    let references = object
        .symbols(object.file.references())
        .filter(|symbol| object.is_assembly() || symbol.has(marks));
    let refused = variables.chain(references).filter(|&symbol| !is_allowed(program, symbol));
    refused.map(|symbol| format!("{}: invalid reference to {symbol}", object.package)).collect()
}

fn is_allowed(program: &Program<'_>, reference: Symbol<'_, '_>) -> bool {
    let package = reference.object.package;
    if reserved_for(&reference.text_name())
        .is_some_and(|owner| owner != without_fips_version(package))
    {
        return false;
    }

    let mut openings = SymFlags::LINKNAME | SymFlags::ABI_WRAPPER;
    openings.set(SymFlags::LINKNAME_STD, reference.object.file.flags.contains(ObjectFlags::STD));
    let definition = program.symbol(program.as_named(reference));
    definition.object.package == package
        || !definition.object.file.flags.contains(ObjectFlags::STD)
        || definition.object.is_assembly()
        || definition.has(openings.stored_by(program.release))
}

fn reserved_for(name: &str) -> Option<&'static str> {
    let matches = |&(package, prefix, rests): &(&str, &str, &str)| {
        let name = if prefix == "." { name.strip_prefix(package) } else { Some(name) };
        name.and_then(|name| name.strip_prefix(prefix))
            .is_some_and(|rest| rests.split(' ').any(|other| other == rest))
    };
    RESERVED.iter().find(|row| matches(row)).map(|row| row.0)
}

/// A frozen copy of the FIPS module has its version in its import paths.
fn without_fips_version(package: &str) -> std::borrow::Cow<'_, str> {
    const MODULE: &str = "crypto/internal/fips140";
    match package.strip_prefix(MODULE).and_then(|rest| rest.strip_prefix("/v")) {
        Some(rest) => {
            format!("{MODULE}{}", rest.find('/').map_or("", |slash| &rest[slash..])).into()
        }
        None => package.into(),
    }
}
