//! The C# package. Its tests, example and benchmark each run as a user's project would: outside the
//! checkout, on the built package.

use std::env::consts::{ARCH, DLL_PREFIX, DLL_SUFFIX, OS};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell, TempDir, cmd};

use crate::tools::conda_program;
use crate::workspace::{first_example, root, target_dir};
use crate::{c, digests};

const BINDING: &str = "bindings/csharp";
const LIBRARY: &str = "bindings/csharp/src";

/// The package is for the first of these, whose SDK builds it with no download.
const OLDEST: u32 = 8;
const NEWEST: u32 = 10;

fn dotnet(sh: &Shell, version: u32) -> Result<Cmd<'_>> {
    let dotnet = conda_program(sh, "dotnet-sdk", version, "lib/dotnet/dotnet")?;
    Ok(sh.cmd(dotnet).envs([
        ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
        ("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "1"),
        ("DOTNET_NOLOGO", "1"),
        ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
        // These would leave build servers running.
        ("MSBUILDDISABLENODEREUSE", "1"),
        ("UseSharedCompilation", "false"),
    ]))
}

/// Builds the package with this machine's native library, and gives its folder.
pub fn pack(sh: &Shell) -> Result<PathBuf> {
    let system = OS.replace("macos", "osx").replace("windows", "win");
    let processor = ARCH.replace("x86_64", "x64").replace("aarch64", "arm64");
    let native = sh.create_dir(format!("{LIBRARY}/runtimes/{system}-{processor}/native"))?;
    sh.copy_file(c::build(sh)?.join(format!("{DLL_PREFIX}aoi{DLL_SUFFIX}")), native)?;
    let feed = target_dir(sh).join("nuget");
    dotnet(sh, OLDEST)?.args(["pack", LIBRARY, "--output"]).arg(&feed).run()?;
    Ok(feed)
}

/// A new project with these sources, whose only source of packages is `feed`.
fn new_project(sh: &Shell, feed: &Path, sources: &[PathBuf]) -> Result<TempDir> {
    let project = sh.create_temp_dir()?;
    let _inside = sh.push_dir(project.path());
    sources.iter().try_for_each(|source| sh.copy_file(source, "."))?;
    sh.copy_file(root().join(BINDING).join("Directory.Build.props"), ".")?;
    sh.write_file("user.csproj", include_str!("user.csproj"))?;
    // With a cache of its own, it cannot take an earlier build of this version.
    let settings = format!(
        r#"<configuration><config><add key="globalPackagesFolder" value="obj/packages" /></config>
<packageSources><clear /><add key="built" value="{}" /></packageSources></configuration>"#,
        feed.display()
    );
    sh.write_file("nuget.config", settings)?;
    Ok(project)
}

fn run_on_dotnet(sh: &Shell, version: u32, feed: &Path, sources: &[PathBuf]) -> Result<String> {
    let project = new_project(sh, feed, sources)?;
    let _inside = sh.push_dir(project.path());
    dotnet(sh, version)?.args(["build", "--configuration", "Release", "--output", "bin"]).run()?;
    Ok(dotnet(sh, version)?.arg("bin/user.dll").read()?)
}

/// As in Unity, the library's source is compiled with the program's.
fn run_on_mono(sh: &Shell, sources: &[PathBuf]) -> Result<String> {
    let (mono, csc) =
        (conda_program(sh, "mono", 6, "bin/mono")?, conda_program(sh, "mono", 6, "bin/csc")?);
    let (library, scratch) = (self::sources(sh, "src")?, sh.create_temp_dir()?);
    let program = scratch.path().join("program.exe");
    cmd!(sh, "{csc} -nologo -langversion:7.3 -unsafe -optimize -warnaserror -out:{program} {library...} {sources...}").quiet().run()?;
    Ok(cmd!(sh, "{mono} {program}").env("LD_LIBRARY_PATH", c::build(sh)?).read()?)
}

fn sources(sh: &Shell, folder: &str) -> Result<Vec<PathBuf>> {
    let mut files = sh.read_dir(Path::new(BINDING).join(folder))?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "cs"));
    Ok(files)
}

pub fn test(sh: &Shell) -> Result<()> {
    let feed = pack(sh)?;
    // The analyzers run in every build.
    dotnet(sh, NEWEST)?
        .args(["format", "whitespace", BINDING, "--folder", "--verify-no-changes"])
        .run()?;

    let tests = sources(sh, "tests")?;
    digests::check(sh, ".NET", &run_on_dotnet(sh, NEWEST, &feed, &tests)?)?;
    digests::check(sh, "Mono", &run_on_mono(sh, &tests)?)?;

    let printed = run_on_dotnet(sh, NEWEST, &feed, &sources(sh, "example")?)?;
    ensure!(printed.contains("of 500 sheep, and the dog at (1045, 90)"), "it printed {printed}");
    let scratch = sh.create_temp_dir()?;
    let manual = scratch.path().join("Program.cs");
    sh.write_file(&manual, first_example(sh, "docs/csharp.md", "csharp")?)?;
    let printed = run_on_dotnet(sh, OLDEST, &feed, &[manual])?;
    ensure!(printed == "1 Enter 2\n1 Leave 2", "the manual's program printed {printed}");

    let bench = new_project(sh, &feed, &sources(sh, "bench")?)?;
    Ok(dotnet(sh, NEWEST)?.arg("build").arg(bench.path()).run()?)
}

pub fn bench(sh: &Shell) -> Result<()> {
    let (feed, sources) = (pack(sh)?, sources(sh, "bench")?);
    println!("\nOn .NET\n{}", run_on_dotnet(sh, NEWEST, &feed, &sources)?);
    println!("\nOn Mono\n{}", run_on_mono(sh, &sources)?);
    Ok(())
}
