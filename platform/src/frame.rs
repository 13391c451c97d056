//! What the runtime reads about a function's frame: the numbers of its tables, the values in them,
//! and the sizes that decide how the stack is checked.

pub const PCDATA_UNSAFE_POINT: usize = 0;
pub const PCDATA_STACK_MAP_INDEX: usize = 1;
pub const PCDATA_INL_TREE_INDEX: usize = 2;
pub const PCDATA_ARG_LIVE_INDEX: usize = 3;
pub const PCDATA_PANIC_BOUNDS: usize = 4;

pub const FUNCDATA_ARGS_POINTER_MAPS: usize = 0;
pub const FUNCDATA_LOCALS_POINTER_MAPS: usize = 1;
pub const FUNCDATA_STACK_OBJECTS: usize = 2;
pub const FUNCDATA_INL_TREE: usize = 3;
pub const FUNCDATA_OPEN_CODED_DEFER_INFO: usize = 4;
pub const FUNCDATA_ARG_INFO: usize = 5;
pub const FUNCDATA_ARG_LIVE_INFO: usize = 6;
pub const FUNCDATA_WRAP_INFO: usize = 7;

pub const UNSAFE_POINT_SAFE: i32 = -1;
pub const UNSAFE_POINT_UNSAFE: i32 = -2;
/// A preempted sequence restarts at its beginning. Two values keep adjacent sequences apart.
pub const UNSAFE_POINT_RESTART_1: i32 = -3;
pub const UNSAFE_POINT_RESTART_2: i32 = -4;
pub const UNSAFE_POINT_RESTART_AT_ENTRY: i32 = -5;

/// The argument size of an assembly function that does not state one.
pub const ARGS_SIZE_UNKNOWN: i32 = i32::MIN;

/// Where the runtime's `g` has the guards that a stack check compares SP with.
pub const STACK_GUARD_OFFSET: i32 = 16;
pub const SYSTEM_STACK_GUARD_OFFSET: i32 = 24;

/// Bytes of stack below the guard that a chain of nosplit functions may use.
pub const STACK_NOSPLIT: i32 = 800;
/// A frame up to this size compares SP with the guard directly.
pub const STACK_SMALL: i32 = 128;
/// A frame past this size must allow for SP wrapping around.
pub const STACK_BIG: i32 = 4096;
