//! The `buildid` binary.

fn main() -> std::process::ExitCode {
    tuco_obj::tool::main("buildid", tuco_buildid::run)
}
