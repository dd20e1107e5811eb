//! Links the command at a fixed address, which shortens every start: the loader would otherwise write 12,000
//! pointers into 75 pages. The heap, the stack and the libraries are still placed at random.

fn main() {
    let is = |key: &str, value: &str| std::env::var(format!("CARGO_CFG_TARGET_{key}")).is_ok_and(|it| it == value);
    // A static build has a start-up of its own, which rustc chooses to suit its own way of linking.
    let is_static = std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|all| all.contains("crt-static"));
    println!("cargo::rerun-if-changed=build.rs");
    if is("OS", "linux") && is("ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
