//! What a build, an install or another tool makes again.

use std::ffi::OsStr;
use std::path::Path;

/// A folder with one of these files in it says itself that it is a cache.
pub const CACHE_MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// Whether builds write to folders of this name.
pub fn is_rebuildable(name: &OsStr) -> bool {
    const NAMES: [&str; 19] = [
        "node_modules",
        "dist",
        "build",
        "out",
        ".next",
        ".nuxt",
        ".turbo",
        ".cache",
        ".parcel-cache",
        "coverage",
        ".vite",
        ".svelte-kit",
        "target",
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".tox",
        ".venv",
    ];
    NAMES.iter().any(|known| name == *known)
}

/// A rebuildable name that people give to their own folders too.
pub fn is_plain_word(name: &OsStr) -> bool {
    ["build", "out", "dist", "target", "coverage"]
        .iter()
        .any(|it| name == *it)
}

/// A rebuildable name that only tools use.
pub fn is_tools_folder(name: &OsStr) -> bool {
    is_rebuildable(name) && !is_plain_word(name)
}

/// Whether something proves that all in this folder can be made again.
pub fn is_proven(folder: &Path) -> bool {
    folder.ends_with("node_modules")
        || folder.ends_with("__pycache__")
        || CACHE_MARKS.iter().any(|mark| folder.join(mark).is_file())
}

/// Whether a look leaves the folder out, if git does not track it.
pub fn is_cache(folder: &Path) -> bool {
    folder.file_name().is_some_and(is_tools_folder) || is_proven(folder)
}

/// A package manager's record of the versions that it chose.
pub fn is_lock_file(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    [
        ".lock",
        "-lock.json",
        "-lock.yaml",
        ".lockb",
        "go.sum",
        "npm-shrinkwrap.json",
    ]
    .iter()
    .any(|ending| name.ends_with(ending))
}

/// Whether a tool keeps its cache in a folder of this name.
pub fn is_tool_cache(name: &OsStr) -> bool {
    const NAMES: &str = ".angular .astro .docusaurus .expo .gradle .dart_tool .sass-cache .jekyll-cache \
    .zig-cache zig-cache .swc .rollup.cache .nox .hypothesis .pytype .pyre .eggs .ccls-cache .output";
    NAMES.split(' ').any(|known| name == known)
}

/// Whether a tool writes its reports to a folder of this name.
pub fn is_report_folder(name: &OsStr) -> bool {
    const NAMES: &str = "playwright-report blob-report test-results allure-results allure-report \
    htmlcov .nyc_output .lighthouseci storybook-static";
    NAMES.split(' ').any(|known| name == known)
}

/// Whether a folder that is published holds what a build made, going by its path.
pub fn is_build_output(path: &Path, project: &Path) -> bool {
    let is_output = |name: &OsStr| {
        let is_generated_site = name == "_site" || name == "_build";
        is_rebuildable(name) || is_tool_cache(name) || is_report_folder(name) || is_generated_site
    };
    // A folder below one of these may hold uploads.
    let is_site = |name: &OsStr| name == "public" || name == "site";
    let inside = path.strip_prefix(project);
    inside.is_ok_and(|inside| inside.iter().any(is_output))
        || (path.file_name()).is_some_and(|name| is_output(name) || is_site(name))
}

/// Whether tools give this name to what they make and remove as they go.
pub fn is_tools_file(name: &OsStr, is_ignored: bool) -> bool {
    const ENDINGS: [&str; 29] = [
        ".o",
        ".obj",
        ".a",
        ".so",
        ".dylib",
        ".dll",
        ".exe",
        ".d",
        ".class",
        ".pyc",
        ".pyo",
        ".log",
        ".swp",
        ".swo",
        ".tmp",
        ".pid",
        ".lock",
        ".map",
        ".tsbuildinfo",
        ".gcda",
        ".gcno",
        ".profraw",
        ".aux",
        ".test",
        ".egg-info",
        "~",
        "cache",
        "_test.db",
        ".snap.new",
    ];
    const REPORTS: [&str; 6] = [
        "nohup.out",
        "junit.xml",
        "lcov.info",
        "coverage.xml",
        "coverage.out",
        "coverage.json",
    ];
    const STARTS: [&str; 5] = [
        ".DS_Store",
        "Thumbs.db",
        ".coverage.",
        "test.db",
        "test.sqlite",
    ];
    let name = name.to_string_lossy();
    name == ".coverage"
        || REPORTS.contains(&&*name)
        || (is_ignored && name.contains(".log."))
        || STARTS.iter().any(|start| name.starts_with(start))
        || (is_ignored && ENDINGS.iter().any(|ending| name.ends_with(ending)))
}

/// Whether the file or a folder above it has a name that only tools use. `out` and `tmp` do not count.
pub fn is_tool_made(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| is_tools_file(name, true))
        || path
            .iter()
            .any(|name| is_tools_folder(name) || is_tool_cache(name))
}

/// Whether tools make and remove this file as they go. `path` is relative to its project.
pub fn is_by_product(path: &Path, is_ignored: bool) -> bool {
    let is_output = |name: &OsStr| {
        const NAMES: &str = "_site _build obj tmp temp .tmp log logs";
        is_tool_cache(name) || is_report_folder(name) || NAMES.split(' ').any(|it| name == it)
    };
    // Below the top, source folders have these names too.
    let may_be_source = |name: &OsStr| is_plain_word(name) && name != "dist";
    let mut folders = path.parent().into_iter().flatten().enumerate();
    path.file_name()
        .is_some_and(|name| is_tools_file(name, is_ignored))
        || (is_ignored && path.iter().any(is_output))
        || folders.any(|(depth, name)| {
            (is_rebuildable(name) && (is_ignored || depth == 0 || !may_be_source(name)))
                || (name != "cache" && is_tools_file(name, is_ignored))
        })
}

/// Whether an ignored file is in a build folder of the project, or is a tool's by its name.
pub fn is_output_of(project: &Path, file: &Path) -> bool {
    file.strip_prefix(project).is_ok_and(|path| {
        is_tool_made(path)
            || path
                .iter()
                .any(|name| is_rebuildable(name) || is_report_folder(name))
    })
}

/// Whether a file in a build folder is surely something that was built, and no result such as a model.
pub fn is_built(path: &Path, is_executable: bool) -> bool {
    const PACKAGES: &str = "jar war apk aab ipa wasm whl rlib pdb lib asar dmg AppImage pack";
    let is_package = |ending: &OsStr| PACKAGES.split(' ').any(|it| ending == it);
    is_executable || is_tool_made(path) || path.extension().is_some_and(is_package)
}

/// Source code and what it is compiled to, whose length says nothing of a loss.
pub fn is_code(file: &Path) -> bool {
    const ENDINGS: &str =
        "js mjs cjs jsx ts tsx css html go rs py rb php java kt dart c cc cpp h wasm";
    file.extension()
        .is_some_and(|ending| ENDINGS.split(' ').any(|it| ending == it))
}
