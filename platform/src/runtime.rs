//! The functions and variables of package `runtime` that compiled Go code names. Go's runtime and
//! ours both have all but the last group. Those that only a back end names are in its crate.

/// One register of an argument or a result. Strings, slices and interfaces take several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    Int16,
    Int32,
    /// A word.
    Int,
    Float32,
    Float64,
    Pointer,
    /// The address of a type descriptor or an itab, which the collector need not see.
    Descriptor,
}

#[derive(Clone, Copy, Debug)]
pub struct Signature {
    pub symbol: &'static str,
    pub params: &'static [Scalar],
    pub results: &'static [Scalar],
}

macro_rules! entry_points {
    ($($name:ident($($param:ident),*) $(-> ($($result:ident),*))?;)*) => {
        /// A function of the runtime, spelled as there so that one search finds both sides.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types)]
        pub enum Entry {
            $($name,)*
        }

        impl Entry {
            pub const ALL: &[Entry] = &[$(Entry::$name),*];

            pub const fn signature(self) -> Signature {
                match self {
                    $(Entry::$name => Signature {
                        symbol: concat!("runtime.", stringify!($name)),
                        params: &[$(Scalar::$param),*],
                        results: &[$($(Scalar::$result),*)?],
                    },)*
                }
            }
        }
    };
}

impl Entry {
    pub const fn symbol(self) -> &'static str {
        self.signature().symbol
    }
}

entry_points! {
    // Allocation.
    newobject(Descriptor) -> (Pointer);
    makeslice(Descriptor, Int, Int) -> (Pointer);
    growslice(Pointer, Int, Int, Int, Descriptor) -> (Pointer, Int, Int);
    growsliceBuf(Pointer, Int, Int, Int, Descriptor, Pointer, Int) -> (Pointer, Int, Int);
    moveSlice(Descriptor, Pointer, Int, Int) -> (Pointer, Int, Int);
    moveSliceNoCap(Descriptor, Pointer, Int) -> (Pointer, Int, Int);
    moveSliceNoScan(Int, Pointer, Int, Int) -> (Pointer, Int, Int);
    moveSliceNoCapNoScan(Int, Pointer, Int) -> (Pointer, Int, Int);

    // Memory.
    memmove(Pointer, Pointer, Int);
    typedslicecopy(Descriptor, Pointer, Int, Pointer, Int) -> (Int);
    memclrHasPointers(Pointer, Int);
    memclrNoHeapPointers(Pointer, Int);
    memequal(Pointer, Pointer, Int) -> (Bool);

    // Strings.
    cmpstring(Pointer, Int, Pointer, Int) -> (Int);
    strmin(Pointer, Int, Pointer, Int) -> (Pointer, Int);
    strmax(Pointer, Int, Pointer, Int) -> (Pointer, Int);
    concatstrings(Pointer, Pointer, Int, Int) -> (Pointer, Int);
    concatstring2(Pointer, Pointer, Int, Pointer, Int) -> (Pointer, Int);
    concatstring3(Pointer, Pointer, Int, Pointer, Int, Pointer, Int) -> (Pointer, Int);
    concatstring4(Pointer, Pointer, Int, Pointer, Int, Pointer, Int, Pointer, Int)
        -> (Pointer, Int);
    concatbytes(Pointer, Pointer, Int, Int) -> (Pointer, Int, Int);
    concatbyte2(Pointer, Pointer, Int, Pointer, Int) -> (Pointer, Int, Int);
    concatbyte3(Pointer, Pointer, Int, Pointer, Int, Pointer, Int) -> (Pointer, Int, Int);
    concatbyte4(Pointer, Pointer, Int, Pointer, Int, Pointer, Int, Pointer, Int)
        -> (Pointer, Int, Int);
    intstring(Pointer, Int) -> (Pointer, Int);
    slicebytetostring(Pointer, Pointer, Int) -> (Pointer, Int);
    slicerunetostring(Pointer, Pointer, Int, Int) -> (Pointer, Int);
    stringtoslicebyte(Pointer, Pointer, Int) -> (Pointer, Int, Int);
    stringtoslicerune(Pointer, Pointer, Int) -> (Pointer, Int, Int);
    countrunes(Pointer, Int) -> (Int);
    decoderune(Pointer, Int, Int) -> (Int32, Int);

    // Arithmetic.
    fmin32(Float32, Float32) -> (Float32);
    fmax32(Float32, Float32) -> (Float32);
    fmin64(Float64, Float64) -> (Float64);
    fmax64(Float64, Float64) -> (Float64);
    complex128div(Float64, Float64, Float64, Float64) -> (Float64, Float64);
    rand() -> (Int);

    // Interfaces.
    convT16(Int16) -> (Pointer);
    convT32(Int32) -> (Pointer);
    convT64(Int) -> (Pointer);
    convTstring(Pointer, Int) -> (Pointer);
    convTslice(Pointer, Int, Int) -> (Pointer);
    typeAssert(Pointer, Descriptor) -> (Descriptor);
    efaceeq(Descriptor, Pointer, Pointer) -> (Bool);
    ifaceeq(Descriptor, Pointer, Pointer) -> (Bool);

    // Hashing.
    memhash32(Pointer, Int) -> (Int);
    memhash64(Pointer, Int) -> (Int);
    strhash(Pointer, Int) -> (Int);
    f32hash(Pointer, Int) -> (Int);
    f64hash(Pointer, Int) -> (Int);
    c64hash(Pointer, Int) -> (Int);
    c128hash(Pointer, Int) -> (Int);
    interhash(Pointer, Int) -> (Int);
    nilinterhash(Pointer, Int) -> (Int);
    memhash(Pointer, Int, Int) -> (Int);

    // Maps.
    makemap(Descriptor, Int, Pointer) -> (Pointer);
    makemap_small() -> (Pointer);
    mapclear(Descriptor, Pointer);
    mapIterStart(Descriptor, Pointer, Pointer);
    mapIterNext(Pointer);
    mapaccess1(Descriptor, Pointer, Pointer) -> (Pointer);
    mapaccess1_fast32(Descriptor, Pointer, Int32) -> (Pointer);
    mapaccess1_fast64(Descriptor, Pointer, Int) -> (Pointer);
    mapaccess1_faststr(Descriptor, Pointer, Pointer, Int) -> (Pointer);
    mapaccess2(Descriptor, Pointer, Pointer) -> (Pointer, Bool);
    mapaccess2_fast32(Descriptor, Pointer, Int32) -> (Pointer, Bool);
    mapaccess2_fast64(Descriptor, Pointer, Int) -> (Pointer, Bool);
    mapaccess2_faststr(Descriptor, Pointer, Pointer, Int) -> (Pointer, Bool);
    mapassign(Descriptor, Pointer, Pointer) -> (Pointer);
    mapassign_fast32(Descriptor, Pointer, Int32) -> (Pointer);
    mapassign_fast64(Descriptor, Pointer, Int) -> (Pointer);
    mapassign_fast64ptr(Descriptor, Pointer, Pointer) -> (Pointer);
    mapassign_faststr(Descriptor, Pointer, Pointer, Int) -> (Pointer);
    mapdelete(Descriptor, Pointer, Pointer);
    mapdelete_fast32(Descriptor, Pointer, Int32);
    mapdelete_fast64(Descriptor, Pointer, Int);
    mapdelete_faststr(Descriptor, Pointer, Pointer, Int);

    // Channels and goroutines.
    makechan(Descriptor, Int) -> (Pointer);
    closechan(Pointer);
    chanlen(Pointer) -> (Int);
    chancap(Pointer) -> (Int);
    chansend1(Pointer, Pointer);
    chanrecv1(Pointer, Pointer);
    chanrecv2(Pointer, Pointer) -> (Bool);
    selectnbsend(Pointer, Pointer) -> (Bool);
    selectnbrecv(Pointer, Pointer) -> (Bool, Bool);
    selectgo(Pointer, Pointer, Pointer, Int, Int, Bool) -> (Int, Bool);
    block();
    newproc(Pointer);

    // Deferred calls.
    deferproc(Pointer);
    deferprocStack(Pointer);
    deferprocat(Pointer, Descriptor, Pointer);
    deferrangefunc() -> (Descriptor, Pointer);
    deferreturn();
    gorecover() -> (Descriptor, Pointer);

    // Panics.
    gopanic(Descriptor, Pointer);
    panicrangestate(Int);
    panicnildottype(Descriptor);
    panicdottypeE(Descriptor, Descriptor, Descriptor);
    panicdottypeI(Descriptor, Descriptor, Descriptor);
    panicdivide();
    panicshift();
    panicoverflow();
    panicwrap();
    panicmakeslicelen();
    panicmakeslicecap();
    panicunsafeslicelen();
    panicunsafeslicenilptr();
    panicunsafestringlen();
    panicunsafestringnilptr();

    // Printing.
    printlock();
    printunlock();
    printsp();
    printnl();
    printbool(Bool);
    printint(Int);
    printuint(Int);
    printhex(Int);
    printuintptr(Int);
    printpointer(Pointer);
    printfloat32(Float32);
    printfloat64(Float64);
    printcomplex64(Float32, Float32);
    printcomplex128(Float64, Float64);
    printstring(Pointer, Int);
    printquoted(Pointer, Int);
    printslice(Pointer, Int, Int);
    printeface(Descriptor, Pointer);
    printiface(Descriptor, Pointer);

    // Checks of unsafe pointers.
    checkptrAlignment(Pointer, Descriptor, Int);
    checkptrArithmetic(Pointer, Pointer, Int, Int);
    unsafeslicecheckptr(Descriptor, Pointer, Int);
    unsafestringcheckptr(Pointer, Int);

    // Checks of what is written to C's memory.
    cgoCheckPtrWrite(Pointer, Pointer);
    cgoCheckMemmove(Descriptor, Pointer, Pointer);

    // Only in tuco's runtime.
    newSmall(Int) -> (Pointer);
    newMasked(Int, Int) -> (Pointer);
    cheaprand64() -> (Int);
    floatMod(Float64, Float64) -> (Float64);
    mapFind32(Descriptor, Pointer, Int32) -> (Pointer, Bool);
    mapFind64(Descriptor, Pointer, Int) -> (Pointer, Bool);
    mapFindString(Descriptor, Pointer, Pointer, Int) -> (Pointer, Bool);
    mapFindShort(Descriptor, Pointer, Pointer) -> (Pointer, Bool);
    mapFindBoxed(Descriptor, Pointer, Descriptor, Pointer) -> (Pointer, Bool);
    mapPut32(Descriptor, Pointer, Int32) -> (Pointer);
    mapPut64(Descriptor, Pointer, Int) -> (Pointer);
    mapPutPointer(Descriptor, Pointer, Pointer) -> (Pointer);
    mapPutString(Descriptor, Pointer, Pointer, Int) -> (Pointer);
    mapPutShort(Descriptor, Pointer, Pointer) -> (Pointer);
    mapPutBoxed(Descriptor, Pointer, Descriptor, Pointer) -> (Pointer);
    mapRemove32(Descriptor, Pointer, Int32);
    mapRemove64(Descriptor, Pointer, Int);
    mapRemoveString(Descriptor, Pointer, Pointer, Int);
    mapRemoveShort(Descriptor, Pointer, Pointer);
    mapRemoveBoxed(Descriptor, Pointer, Descriptor, Pointer);
}

/// The address of everything that has no size.
pub const ZERO_BASE: &str = "runtime.zerobase";
/// The numbers from 0 to 255, for interfaces to point at.
pub const SMALL_NUMBERS: &str = "runtime.staticuint64s";
pub const EMPTY_TYPE_ASSERT_CACHE: &str = "runtime.emptyTypeAssertCache";
