//! The machines whose assembly language is known. Nothing else in this crate names one.

use tuco_platform::Configuration;
use tuco_tool::{CommandLine, Context, ToolResult};

use crate::tool::{Flags, assemble};

type Assemble = fn(&CommandLine<Flags>, &Configuration, &Context) -> ToolResult;

/// By the value of `GOARCH`.
const MACHINES: [(&str, Assemble); 3] = [
    ("amd64", assemble::<tuco_asm_amd64::Amd64>),
    ("arm64", assemble::<tuco_asm_arm64::Arm64>),
    ("wasm", assemble::<tuco_asm_wasm::Wasm>),
];

pub fn find(goarch: &str) -> Option<Assemble> {
    MACHINES.iter().find(|(name, _)| *name == goarch).map(|&(_, assemble)| assemble)
}
