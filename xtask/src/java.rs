//! The Java package. Its tests, example and benchmark each run as a user's program would: outside the checkout,
//! on the built jar.

use std::env::consts::{ARCH, DLL_PREFIX, DLL_SUFFIX, OS};
use std::env::join_paths;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::digests;
use crate::tools::{require, unpack_debian};
use crate::workspace::{first_example, root, target_dir};

const BINDING: &str = "bindings/java";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const STRICT: [&str; 4] = ["--release=17", "-encoding", "UTF-8", "-Werror"];

fn sources(sh: &Shell, folder: &str) -> Result<Vec<PathBuf>> {
    Ok(sh.read_dir(root().join(BINDING).join(folder))?)
}

/// Builds the jar with this machine's native library, and a jar of the sources and a POM beside it.
pub fn pack(sh: &Shell) -> Result<PathBuf> {
    require(sh, "javac", "default-jdk-headless")?;
    cmd!(sh, "cargo build --release -p aoi-java")
        .env("CARGO_PROFILE_RELEASE_STRIP", "true")
        .run()?;
    let folder = sh.create_dir(target_dir(sh).join("java"))?;
    let (scratch, sources) = (sh.create_temp_dir()?, sources(sh, "src/aoi/engine")?);
    let classes = &sh.create_dir(scratch.path().join("classes"))?;
    cmd!(sh, "javac {STRICT...} -Xlint:all -d {classes} {sources...}").quiet().run()?;

    let platform = format!("{}-{ARCH}", OS.replace("macos", "mac"));
    let library = target_dir(sh).join(format!("release/{DLL_PREFIX}aoi_java{DLL_SUFFIX}"));
    sh.copy_file(library, sh.create_dir(classes.join("aoi/engine/native").join(platform))?)?;
    let pom = sh.read_file(Path::new(BINDING).join("pom.xml"))?.replace("@VERSION@", VERSION);
    sh.write_file(classes.join("META-INF/maven/aoi/aoi-engine/pom.xml"), &pom)?;
    for licence in ["LICENSE-MIT", "LICENSE-APACHE"] {
        sh.copy_file(licence, classes.join("META-INF"))?;
    }
    let manifest = scratch.path().join("manifest");
    sh.write_file(&manifest, "Automatic-Module-Name: aoi.engine\n")?;

    let named = |ending: &str| folder.join(format!("aoi-engine-{VERSION}{ending}"));
    let (jar, sources_jar) = (named(".jar"), named("-sources.jar"));
    sh.write_file(named(".pom"), pom)?;
    cmd!(sh, "jar --create --file {sources_jar} -C {BINDING}/src .").quiet().run()?;
    cmd!(sh, "jar --create --file {jar} --manifest {manifest} -C {classes} .").quiet().run()?;
    eprintln!("Built {}", jar.display());
    Ok(jar)
}

/// The jars of a Debian package, after `first`. Those that it needs and the system has already are the system's.
fn class_path(sh: &Shell, first: &[&Path], package: &str) -> Result<OsString> {
    let folders = [unpack_debian(sh, package)?, "/".into()].map(|it| it.join("usr/share/java/*"));
    Ok(join_paths(first.iter().copied().chain(folders.iter().map(PathBuf::as_path)))?)
}

/// Compiles `sources` in a new folder, runs `main` there, and gives what it printed.
fn run(sh: &Shell, class_path: &OsString, sources: &[PathBuf], main: &[&str]) -> Result<String> {
    let project = sh.create_temp_dir()?;
    let _inside = sh.push_dir(project.path());
    cmd!(sh, "javac {STRICT...} -proc:none -cp {class_path} -d . {sources...}").quiet().run()?;
    let output = cmd!(sh, "java -cp {class_path} {main...}").quiet().ignore_status().output()?;
    let [printed, errors] = [output.stdout, output.stderr].map(String::from_utf8);
    ensure!(output.status.success(), "{main:?} failed:\n{}{}", printed?, errors?);
    Ok(printed?.trim_end().into())
}

pub fn test(sh: &Shell) -> Result<()> {
    let (jar, here) = (pack(sh)?, Path::new("."));
    let checkstyle = class_path(sh, &[], "checkstyle")?;
    cmd!(
        sh,
        "java -cp {checkstyle} com.puppycrawl.tools.checkstyle.Main -c {BINDING}/checkstyle.xml"
    )
    .args(["src", "tests", "example", "bench"].map(|it| Path::new(BINDING).join(it)))
    .run()?;

    let (junit, alone) = (class_path(sh, &[here, &jar], "junit5")?, join_paths([here, &jar])?);
    let file = |path: &str| root().join(BINDING).join(path);
    // The benchmark is only compiled. The JVM checks each use of JNI.
    let tests = [vec![file("tests/WorldTest.java")], sources(sh, "bench")?].concat();
    let launcher = "org.junit.platform.console.ConsoleLauncher";
    let main = ["-Xcheck:jni", launcher, "--fail-if-no-tests", "--select-class=WorldTest"];
    println!("{}", run(sh, &junit, &tests, &main)?);
    digests::check(sh, "Java", &run(sh, &alone, &[file("tests/Scenes.java")], &["Scenes"])?)?;

    let printed = run(sh, &alone, &sources(sh, "example")?, &["Monsters"])?;
    let story = ["the player sees the wolf", "the wolf starts to chase", "the wolf gives up"];
    let places = story.map(|line| printed.find(line));
    ensure!(places[0].is_some() && places.is_sorted(), "the example printed {printed}");
    let scratch = sh.create_temp_dir()?;
    let manual = scratch.path().join("Hello.java");
    sh.write_file(&manual, first_example(sh, "docs/java.md", "java")?)?;
    let printed = run(sh, &alone, &[manual], &["Hello"])?;
    ensure!(printed == "1 sees 2\n1 lost 2", "the manual's program printed {printed}");
    Ok(())
}

pub fn bench(sh: &Shell) -> Result<()> {
    let class_path = join_paths([Path::new("."), &pack(sh)?])?;
    println!("{}", run(sh, &class_path, &sources(sh, "bench")?, &["Bench"])?);
    Ok(())
}
