//! Builds the site and embeds it, compressed.
//!
//! That happens for the release profile, or when `KWIRE_SITE` is `release` or `dev`. Otherwise it is left out, so
//! that an edit to the bridge does not wait for it.

use std::{
    collections::BTreeMap,
    env,
    error::Error,
    fmt::Write as _,
    fs,
    hash::{DefaultHasher, Hasher},
    io::Write as _,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

type Built<T = ()> = Result<T, Box<dyn Error>>;

const WASM: &str = "wasm32-unknown-unknown";
/// The linker has to leave word of what calls what, for the page to be cut into parts.
const SPLITTABLE: [&str; 5] = ["--features", "split", "--", "-C", "link-arg=--emit-relocs"];
/// The script that loads the parts.
const LOADER: &str = "./parts.js";
/// The page loads these as one file, since a browser asks a server for only six at a time.
const STYLE_SHEETS: [&str; 4] = ["base.css", "console.css", "dashboard.css", "lab.css"];

fn main() -> ExitCode {
    embed().map_or_else(
        |error| {
            eprintln!("kwire's site could not be built: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn embed() -> Built {
    println!("cargo::rerun-if-env-changed=KWIRE_SITE");
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let profile = match (env::var("KWIRE_SITE").ok().as_deref(), env::var("PROFILE")?.as_str()) {
        (Some("dev"), _) => Some("site-dev"),
        (Some("release"), _) | (None, "release") => Some("site"),
        (Some("none") | None, _) => None,
        (Some(other), _) => return Err(format!("KWIRE_SITE is release, dev or none, and not {other:?}").into()),
    };
    let (mut table, mut hasher) = (String::new(), DefaultHasher::new());
    if let Some(profile) = profile {
        let manifests = ["Cargo.toml", "Cargo.lock", "shared/Cargo.toml"];
        for source in ["frontend", "shared/src", "shared/formats", "assets"].into_iter().chain(manifests) {
            println!("cargo::rerun-if-changed={}", root.join(source).display());
        }
        let mut files = BTreeMap::new();
        let page = compile(&root, &out, "kwire-frontend", profile, &SPLITTABLE)?;
        let (first_part, others) = split(&page, &out.join("parts"))?;
        for file in others {
            files.insert(file.file_name().unwrap_or_default().display().to_string(), file);
        }
        files.extend(bind(&first_part, &out, "kwire")?);
        files.extend(bind(
            &compile(&root, &out, "kwire-worker", profile, &["--bin", "kwire-worker"])?,
            &out,
            "kwire-worker",
        )?);
        for (folder, prefix) in [("assets/site", ""), ("assets/lessons", "lessons/")] {
            fs::create_dir_all(out.join(prefix))?;
            for entry in fs::read_dir(root.join(folder))? {
                let entry = entry?;
                files.insert(format!("{prefix}{}", entry.file_name().display()), entry.path());
            }
        }
        let sheets = STYLE_SHEETS.map(|name| fs::read_to_string(&files[name]));
        fs::write(out.join("kwire.css"), sheets.into_iter().collect::<Result<String, _>>()?)?;
        files.insert("kwire.css".into(), out.join("kwire.css"));
        for (name, file) in &files {
            let contents = fs::read(file)?;
            hasher.write(&contents);
            compress(&contents, &out.join(name), profile == "site")?;
            let included = |ending: &str| format!("include_bytes!(concat!(env!(\"OUT_DIR\"), \"/{name}.{ending}\"))");
            writeln!(table, "File {{ name: {name:?}, brotli: {}, gzip: {} }},", included("br"), included("gz"))?;
        }
    }
    let code = format!("const BUILD: &str = \"{:016x}\";\nstatic FILES: &[File] = &[\n{table}];\n", hasher.finish());
    Ok(fs::write(out.join("site.rs"), code)?)
}

/// Cuts the page where it says `lazy!`. Gives the part that is loaded first, and the other files.
fn split(page: &Path, folder: &Path) -> Built<(PathBuf, Vec<PathBuf>)> {
    let (whole, first_part) = (fs::read(page)?, folder.join("first.wasm"));
    let mut options = wasm_split_cli_support::Options::new(&whole);
    options.output_dir = folder;
    options.main_out_path = &first_part;
    options.main_module = "./kwire.js";
    options.link_name = LOADER;
    let mut others = wasm_split_cli_support::transform(options)?.split_modules;
    for part in &others {
        // Written anew, a part loses its names and the padding that the linker left for relocations.
        walrus::ModuleConfig::new().generate_name_section(false).parse_file(part)?.emit_wasm_file(part)?;
    }
    others.push(folder.join(LOADER));
    Ok((first_part, others))
}

/// Gives a module and its script, each under its name.
fn bind(wasm: &Path, out: &Path, name: &str) -> Built<[(String, PathBuf); 2]> {
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(wasm).out_name(name).web(true)?.omit_default_module_path(false).typescript(false);
    // The other parts use the first one's table and memory, and the names of their imports.
    bindgen.keep_lld_exports(true).demangle(false).remove_name_section(true).generate(out)?;
    Ok([".js", "_bg.wasm"].map(|ending| (format!("{name}{ending}"), out.join(format!("{name}{ending}")))))
}

fn compile(root: &Path, out: &Path, package: &str, profile: &str, options: &[&str]) -> Built<PathBuf> {
    let libraries = Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", WASM]).output()?;
    if !Path::new(String::from_utf8_lossy(&libraries.stdout).trim()).exists() {
        return Err(
            format!("Rust's WebAssembly target is missing. Run `rustup target add {WASM}`, and build again.").into()
        );
    }
    // The outer cargo holds the lock on its own folder. OUT_DIR is TARGET/PROFILE/build/PACKAGE/out.
    let target = out.ancestors().nth(4).unwrap_or(out).join("site");
    let status = Command::new(env::var("CARGO")?)
        .current_dir(root)
        .args(["rustc", "--locked", "--package", package, "--target", WASM, "--profile", profile, "--target-dir"])
        .arg(&target)
        .args(options)
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    if !status.success() {
        return Err(format!("{package} does not compile").into());
    }
    Ok(target.join(WASM).join(profile).join(format!("{package}.wasm")))
}

fn compress(contents: &[u8], path: &Path, thoroughly: bool) -> Built {
    let file = |ending: &str| fs::File::create(format!("{}.{ending}", path.display()));
    let parameters =
        brotli::enc::BrotliEncoderParams { quality: if thoroughly { 11 } else { 1 }, ..Default::default() };
    brotli::BrotliCompress(&mut &*contents, &mut file("br")?, &parameters)?;
    let mut gzip = flate2::write::GzEncoder::new(file("gz")?, flate2::Compression::new(if thoroughly { 9 } else { 1 }));
    gzip.write_all(contents)?;
    gzip.finish()?;
    Ok(())
}
