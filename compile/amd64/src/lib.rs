//! Turns SSA into amd64 instructions.
