use serde_json::Value;

/// A path, a request and its reply, parted by form feeds. What is noted of the call does not
/// depend on how the reply was cut into pieces.
pub fn call(input: &[u8]) -> bool {
    let mut parts = input.splitn(3, |byte| *byte == b'\x0c');
    let [path, request, reply] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let read = |piece| {
        let calls =
            benchproof_runner::read_call(str::from_utf8(path).ok()?, request, reply.chunks(piece))?;
        let mut call: Value = serde_json::from_str(&calls).unwrap();
        call["time"].take();
        Some(call)
    };
    let whole = read(usize::MAX);
    assert_eq!(whole, read(7));
    whole.is_some_and(|call| call["outcome"] == "answered")
}
