//! The records and buffers that compiled code keeps in its frame for the runtime.

/// `runtime._defer`.
pub const DEFER_SIZE: u64 = 48;
pub const DEFER_FUNC: u64 = 24;

/// `runtime.scase`: a channel, and a pointer to the element.
pub const SELECT_CASE_SIZE: u64 = 16;

/// How many bytes or runes the buffers for short strings hold.
pub const STRING_BUFFER_LEN: u64 = 32;
