use benchproof_store::{Bundle, Objects, Source, Store};

#[test]
fn smoke() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::create(dir.path()).unwrap();
    let other = Store::open(dir.path()).unwrap();
    let mut objects = Objects::new();
    let id = objects.put_blob("one").id();
    objects.put_blob("two");
    assert!(!other.contains(id).unwrap());
    store.put(&objects).unwrap();
    store.withheld().put(&objects).unwrap();
    assert_eq!(other.get(id).unwrap(), "one");
    assert_eq!(other.resolve(&id.short()).unwrap(), id);
    store.cache("k", b"v").unwrap();
    assert_eq!(other.cached("k").unwrap().unwrap(), b"v");
    assert!(dir.path().join("index.sqlite").exists());
    let mut bundle = Bundle { roots: vec![id], objects, ..Bundle::default() };
    bundle.attachments.add_file(&"a".repeat(200), "x").unwrap();
    assert_eq!(Bundle::read(&bundle.to_bytes().unwrap()[..]).unwrap(), bundle);
}
