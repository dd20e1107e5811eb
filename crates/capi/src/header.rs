//! Generates `include/gfxasm.h` from this crate's source. `UPDATE_HEADER=1 cargo test -p gfxasm-capi` writes it.
//!
//! The interface has three kinds of item and a dozen types, which is too little to make every build compile cbindgen.

const SOURCES: [&str; 3] = [include_str!("result.rs"), include_str!("arguments.rs"), include_str!("calls.rs")];
const WIDTH: usize = 120;

/// A type, ready for a name to follow.
fn c_type(rust: &str) -> &'static str {
    match rust {
        "" => "void ",
        "c_int" => "int ",
        "u32" => "uint32_t ",
        "usize" => "size_t ",
        "*mut usize" => "size_t *",
        "*mut c_char" => "char *",
        "*const c_char" => "const char *",
        "*const c_void" => "const void *",
        "Option<&gfxasm_result>" => "const gfxasm_result *",
        "Box<gfxasm_result>" | "Option<Box<gfxasm_result>>" => "gfxasm_result *",
        other => panic!("`{other}` has no C type yet"),
    }
}

/// The declaration for an item's text up to its `{` or `;`.
fn declaration(item: &str) -> Option<String> {
    if let Some(name) = item.strip_prefix("pub struct ").map(str::trim) {
        return Some(format!("typedef struct {name} {name};"));
    }
    if let Some(constant) = item.strip_prefix("pub const ") {
        let (name, value) = (constant.split(':').next()?, constant.rsplit(' ').next()?);
        return Some(format!("#define {name} {value}{}", if constant.contains(": u32") { "u" } else { "" }));
    }
    let (name, rest) = item.split_once("extern \"C\" fn ")?.1.split_once('(')?;
    let (parameters, result) = rest.rsplit_once(')')?;
    let parameters = parameters.split(',').filter_map(|parameter| parameter.trim().split_once(": "));
    let parameters: Vec<_> = parameters.map(|(name, rust)| format!("{}{name}", c_type(rust))).collect();
    let start = format!("{}{name}(", c_type(result.trim().trim_start_matches("-> ")));
    let list = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
    Some(match start.len() + list.len() + 2 > WIDTH {
        true => format!("{start}\n    {list});"),
        false => format!("{start}{list});"),
    })
}

fn comment<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.map(|line| format!("//{line}\n")).collect()
}

fn generate() -> String {
    let mut header = comment(include_str!("lib.rs").lines().map_while(|line| line.strip_prefix("//!")));
    header +=
        "//\n// Generated from the Rust source by crates/capi/src/header.rs.\n\n#ifndef GFXASM_H\n#define GFXASM_H\n\n";
    header += "#include <stddef.h>\n#include <stdint.h>\n\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n";
    for source in SOURCES {
        let mut documentation = Vec::new();
        let mut offset = 0;
        for line in source.split_inclusive('\n') {
            if let Some(text) = line.strip_prefix("///") {
                documentation.push(text.trim_end());
            } else if line.starts_with("pub ") {
                let item = source[offset..].split(['{', ';']).next().and_then(declaration).expect(line);
                header += &format!("\n{}{item}\n", comment(documentation.drain(..)));
            } else if !line.starts_with("#[") {
                documentation.clear();
            }
            offset += line.len();
        }
    }
    header + "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n"
}

#[test]
fn the_header_is_up_to_date() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/include/gfxasm.h");
    if std::env::var_os("UPDATE_HEADER").is_some() {
        std::fs::write(path, generate()).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == generate(), "run UPDATE_HEADER=1 cargo test -p gfxasm-capi");
}
