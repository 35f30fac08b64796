// `include_dir!` does not tell Cargo of added or removed files.
fn main() {
    for folder in ["adjacency", "agents", "programming", "templates"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
