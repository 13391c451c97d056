//! What one command's loading and building share.

use std::time::{Instant, SystemTime};

use rayon::{ThreadPool, ThreadPoolBuilder};
use tuco_platform::Configuration;
use tuco_tool::{Context, ToolError};

use crate::cache::Cache;
use crate::env::Env;
use crate::files::{Files, join};
use crate::key::{Hasher, Key};
use crate::options::Options;
use crate::{Result, generated, overlay, race, runtime, target};

pub(crate) struct Driver {
    pub env: Env,
    pub options: Options,
    pub files: Files,
    pub cache: Cache,
    /// Loads packages and runs the tools.
    pub pool: ThreadPool,
    /// The context that the tools run in.
    pub tools: Context,
    /// Identifies the tools and their target. It is part of the key of all that they make.
    pub tools_key: Key,
    /// The target and the release that they build for.
    pub configuration: Configuration,
    pub started: Instant,
    /// A time before any source was read.
    pub before_reading: SystemTime,
    /// Where the sources of package `runtime` are.
    pub runtime_dir: String,
    pub has_race_shortcuts: bool,
}

impl Driver {
    pub fn new(env: Env, mut options: Options) -> Result<Self> {
        let started = Instant::now();
        env.check_target()?;
        options.build_mode = options.build_mode.on(env.target());
        target::check(&env, &options)?;
        if options.race {
            race::check(&env, &options)?;
        }
        let cache = Cache::open(&env)?;
        let replaced =
            options.overlay.as_ref().map(|name| overlay::read(name, &env)).transpose()?;
        let mut files = Files::new(replaced.unwrap_or_default());
        for (name, actual) in generated::missing_files(&env, &cache)? {
            files.supply(join(&env.goroot, name), actual);
        }
        let runtime_dir = runtime::folder(&env, &options)?;
        let tools = env.for_tools();
        let configuration = tools.configuration()?;
        let has_race_shortcuts = options.race
            && race::add_shortcuts(&env, &configuration, &runtime_dir, &mut files, &cache)?;
        let tools_key =
            Hasher::new("tools").text(tools.tool_id()?).text(configuration.header_line()).finish();
        let processors = || env.context.var("GOMAXPROCS")?.parse().ok().map(|n: usize| n.min(1024));
        let threads = options.threads.or_else(processors);
        let pool = ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0));
        let pool = pool.stack_size(tuco_compile::STACK_SIZE).build().map_err(ToolError::failed)?;
        Ok(Self {
            configuration,
            started,
            before_reading: SystemTime::now(),
            env,
            options,
            files,
            cache,
            pool,
            tools,
            tools_key,
            runtime_dir,
            has_race_shortcuts,
        })
    }

    pub fn warn(&self, text: impl AsRef<[u8]>) {
        self.env.context.stderr.write(text);
    }
}
