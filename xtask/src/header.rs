//! Holds the C header to the source of the C interface. With `BLESS=1` it writes the header.

use std::fs;
use std::path::Path;

#[test]
fn the_header_is_up_to_date() {
    let home = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/capi");
    let (root, header) = (home.join("src/lib.rs"), home.join("include/gfxasm.h"));
    // The crate's documentation states the contract of all functions, so the header opens with it.
    let source = fs::read_to_string(&root).unwrap();
    let contract: Vec<_> = source.lines().map_while(|line| Some(format!("//{}", line.strip_prefix("//!")?))).collect();
    let config = cbindgen::Config::from_file(home.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_header(contract.join("\n")).with_src(root);
    let mut generated = Vec::new();
    builder.generate().unwrap().write(&mut generated);
    if std::env::var_os("BLESS").is_some() {
        fs::write(&header, &generated).unwrap();
    }
    assert!(fs::read(header).unwrap() == generated, "run BLESS=1 cargo test -p xtask --features cbindgen header");
}
