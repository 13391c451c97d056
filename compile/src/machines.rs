//! The machines that there is a back end for. No other file of this crate names one.

use tuco_backend::Backend;

type Constructor = fn() -> Box<dyn Backend>;

/// Each value of `GOARCH`, and how to make one thread's back end for it.
const MACHINES: &[(&str, Constructor)] =
    &[("amd64", tuco_amd64::backend), ("arm64", tuco_arm64::backend), ("wasm", tuco_wasm::backend)];

/// # Panics
/// If `arch` has no row. Such a target is refused before anything is compiled.
pub(crate) fn backend(arch: &str) -> Box<dyn Backend> {
    let (_, make) =
        MACHINES.iter().find(|row| row.0 == arch).expect("a supported target has a back end");
    make()
}

#[cfg(test)]
mod tests {
    use tuco_platform::Target;

    use super::MACHINES;

    #[test]
    fn every_target_has_a_back_end() {
        for target in Target::ALL {
            assert!(MACHINES.iter().any(|row| row.0 == target.arch.name), "{}", target.arch.name);
        }
    }
}
