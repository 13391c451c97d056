//! The `pack` binary.

fn main() -> std::process::ExitCode {
    tuco_obj::tool::main("pack", tuco_pack::run)
}
