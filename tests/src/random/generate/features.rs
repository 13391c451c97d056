//! Each program draws on a random half of what the generator can write. A small program then uses
//! each of its features often enough for them to meet. This is swarm testing (Groce and others).

use super::Generator;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Feature {
    /// Definitions and assignments, which every program has.
    Core,
    Arithmetic,
    Branches,
    Switches,
    Loops,
    Bounds,
    Functions,
    Closures,
    Collections,
    Interfaces,
    Generics,
    Aliasing,
    RecursiveTypes,
    Thresholds,
    Routes,
    Goroutines,
    Kernels,
    LongKernels,
}

impl Generator {
    pub(super) fn has(&self, feature: Feature) -> bool {
        feature == Feature::Core || self.features >> feature as u32 & 1 == 1
    }

    /// One of the options whose feature the program has.
    pub(super) fn choose_enabled<T: Copy>(&mut self, options: &[(Feature, T)]) -> Option<T> {
        let enabled: Vec<_> =
            options.iter().filter(|(feature, _)| self.has(*feature)).map(|&(_, it)| it).collect();
        self.choose_any(&enabled)
    }
}
