//! What one build is for.

use crate::{LevelMacro, Release, Target};

/// Everything that the objects of one program must agree on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Configuration {
    pub target: &'static Target,
    /// How new a processor the code may need: see [`Arch::levels`](crate::Arch::levels).
    pub level: u8,
    pub release: &'static Release,
    /// The patch of the release, such as `go1.26.3`.
    pub version: String,
    pub experiments: Vec<&'static str>,
}

impl Default for Configuration {
    /// That of an empty environment.
    fn default() -> Self {
        let release = Release::DEFAULT;
        let experiments = release.experiments("").expect("no experiment is asked for");
        Self {
            target: Target::HOST,
            level: 1,
            release,
            version: release.version.into(),
            experiments,
        }
    }
}

impl Configuration {
    /// The variable that chooses the level, and its value.
    pub fn level_setting(&self) -> (&'static str, &'static str) {
        let arch = self.target.arch;
        (arch.level_variable, arch.level_name(self.level))
    }

    /// The macros that tell assembly what it is for.
    pub fn assembly_macros(&self) -> Vec<String> {
        let Target { os, arch, .. } = self.target;
        let (variable, value) = self.level_setting();
        let level = match arch.level_macro {
            LevelMacro::None => None,
            LevelMacro::Named => Some(format!("{variable}_{value}")),
            LevelMacro::Since(least, name) => (self.level >= least).then(|| name.into()),
        };
        [format!("GOOS_{os}"), format!("GOARCH_{}", arch.name)].into_iter().chain(level).collect()
    }

    /// The first line of every object and of `__.PKGDEF`, with its newline.
    pub fn header_line(&self) -> String {
        let Self { target, version, .. } = self;
        let (variable, level) = self.level_setting();
        let experiments = self.experiments.join(",");
        format!(
            "go object {} {} {version} {variable}={level} X:{experiments}\n",
            target.os, target.arch.name
        )
    }

    /// The configuration that a header line describes, if tuco supports it.
    pub fn from_header_line(line: &str) -> Option<Self> {
        let [os, arch, version, level, experiments] = header_fields(line)?;
        let target = Target::find(os, arch)?;
        let level = level.strip_prefix(target.arch.level_variable)?.strip_prefix('=')?;
        let release = Release::of(version)?;
        let only_these = format!("none,{}", experiments.strip_prefix("X:")?);
        Some(Self {
            target,
            level: target.arch.level(level)?,
            release,
            version: version.into(),
            experiments: target.arch.experiments_among(release.experiments(&only_these).ok()?),
        })
    }

    /// The Go version in any header line, supported or not.
    pub fn version_in(line: &str) -> &str {
        header_fields(line).map_or("", |[_, _, version, ..]| version)
    }

    /// The release that a header line names, or the default if tuco does not support that.
    pub fn release_in(line: &str) -> &'static Release {
        Release::of(Self::version_in(line)).unwrap_or(Release::DEFAULT)
    }

    /// The target that a header line names, or the host if it names none.
    pub fn target_in(line: &str) -> &'static Target {
        let found = header_fields(line).and_then(|[os, arch, ..]| Target::find(os, arch));
        found.unwrap_or(Target::HOST)
    }

    /// The build tags that it satisfies.
    pub fn tags(&self) -> impl Iterator<Item = String> {
        let Target { os, arch, is_unix, .. } = *self.target;
        let fixed =
            [os, arch.name, "gc"].into_iter().chain(is_unix.then_some("unix")).map(String::from);
        let releases = (1..=self.release.minor).map(|minor| format!("go1.{minor}"));
        let versions = arch.versions(self.level).into_iter();
        let levels = versions.map(|version| format!("{}.{version}", arch.name));
        let experiments = self.experiments.iter().map(|name| format!("goexperiment.{name}"));
        fixed.chain(releases).chain(levels).chain(experiments)
    }

    /// The version of the "unified IR" that this patch's importers read.
    pub fn export_version(&self) -> u32 {
        let after_release = self.version.split('.').nth(2).unwrap_or_default();
        let mut numbers = after_release.split(|next: char| !next.is_ascii_digit());
        let patch: u32 = numbers.next().and_then(|digits| digits.parse().ok()).unwrap_or(0);
        let row = self.release.export_versions.iter().rfind(|&&(first, _)| first <= patch);
        row.expect("the first row is for patch 0").1
    }

    /// Whether each write of a pointer is checked against cgo's rules.
    pub fn checks_cgo_writes(&self) -> bool {
        self.experiments.contains(&"cgocheck2")
    }

    pub fn has_fused_multiply_add(&self) -> bool {
        self.level >= self.target.arch.fused_multiply_add.level
    }
}

/// The system, machine, version, level and experiments. A packager's version may hold spaces.
fn header_fields(line: &str) -> Option<[&str; 5]> {
    let (os, rest) = line.strip_prefix("go object ")?.trim_end().split_once(' ')?;
    let (arch, rest) = rest.split_once(' ')?;
    let (rest, experiments) = rest.rsplit_once(' ')?;
    let (version, level) = rest.rsplit_once(' ')?;
    Some([os, arch, version, level, experiments])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_export_version_follows_the_patch() {
        for (version, expected) in
            [("go1.26.9", 2), ("go1.27rc1", 4), ("go1.27.1", 4), ("go1.27.12 (Packager 1.0)", 5)]
        {
            let release = Release::of(version).unwrap();
            let configuration =
                Configuration { release, version: version.into(), ..Configuration::default() };
            assert_eq!(configuration.export_version(), expected, "{version}");
        }
    }

    #[test]
    fn a_header_line_is_read_back() {
        let experiments = Release::DEFAULT.experiments("jsonv2,nodwarf5").unwrap();
        let configuration = Configuration {
            level: 3,
            experiments,
            version: "go1.26.3 (Packager 1.0)".into(),
            ..Configuration::default()
        };
        let line = configuration.header_line();
        assert_eq!(Configuration::from_header_line(&line), Some(configuration));

        for (ours, other) in
            [("linux", "plan9"), ("=v3", "=v9"), ("go1.26", "go1.25"), ("jsonv2", "arenas")]
        {
            assert_eq!(
                Configuration::from_header_line(&line.replace(ours, other)),
                None,
                "{other}"
            );
        }
    }
}
