use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use super::*;
use crate::support::{assert_says, exits, printed};

/// Python's static file server, which ignores ranges.
struct Plain(Child, String);

impl Plain {
    fn serve(folder: &Path) -> Self {
        let mut command = Command::new("python3");
        command.args(["-u", "-m", "http.server", "0", "--bind", "127.0.0.1", "--directory"]);
        let mut child =
            command.arg(folder).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        Self(child, line.split(['(', ')']).nth(1).unwrap().to_owned())
    }
}

impl Drop for Plain {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// Serves ranges. `quota` is told each path and start, and says after how many bytes to hang up.
fn unreliable(
    folder: PathBuf,
    mut quota: impl FnMut(&str, usize) -> usize + Send + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let mut answer = move |mut stream: TcpStream| {
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let path = &head[0].split(' ').nth(1).unwrap()[1..];
        let range =
            head.iter().find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
        let start = range.map_or(0, |(start, _)| start.parse().unwrap());
        let sent = quota(path, start);
        let (status, file) = match fs::read(folder.join(path)) {
            Ok(file) => (if range.is_some() { 206 } else { 200 }, file),
            Err(_) => (404, Vec::new()),
        };
        let body = &file[start..];
        let range = format!("bytes {start}-{}/{}", file.len().saturating_sub(1), file.len());
        write!(
            stream,
            "HTTP/1.1 {status} -\r\ncontent-range: {range}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
            body.len()
        )?;
        stream.write_all(&body[..body.len().min(sent)])
    };
    std::thread::spawn(move || listener.incoming().flatten().for_each(|it| drop(answer(it))));
    url
}

#[test]
fn any_web_server_serves_a_copy() {
    let user = operator();
    let first = submit(&user, "one");
    user.ok(&["publish", "www/a b"]);
    let server = Plain::serve(&user.path("www"));
    let url = &format!("{}a b", server.1);
    let verify = ["verify", url, "--trust", "trust.txt"];
    let incremental = [&verify[..], &["--incremental"]].concat();
    assert_eq!(user.json(&incremental)["board"], user.json(&["board"])["id"]);
    user.ok(&["clone", url, "clone", "--trust", "trust.txt", "--records-only"]);
    assert_eq!(user.ok(&in_clone(&["store", "cat", &first])), patch("one"));
    assert_says(&user.fails(2, &["publish", url]), "only read from");

    submit(&user, "two");
    user.ok(&["publish", "www/a b"]);
    user.ok(&in_clone(&["pull"]));
    assert_same_board(&user);
    assert_eq!(user.json(&incremental)["checked"]["entries"], 2);

    let packs = packs_in(&user.path("www/a b/blobs"));
    change_a_byte(&packs[0]);
    fs::remove_file(&packs[1]).unwrap();
    let told = user.fails(1, &verify);
    packs.iter().for_each(|pack| assert_says(&told, pack.file_name().unwrap().to_str().unwrap()));
}

#[test]
fn a_download_goes_on_from_where_it_broke() {
    let user = operator();
    user.ok(&["publish", "public"]);
    let starts = Arc::new(Mutex::new(Vec::new()));
    let seen = starts.clone();
    let url = unreliable(user.path("public"), move |path, start| {
        if !path.starts_with("blobs/") {
            return usize::MAX;
        }
        let mut seen = seen.lock().unwrap();
        seen.push(start);
        [100, 100, 0, usize::MAX][seen.len() - 1]
    });
    let clone = ["clone", &url, "clone", "--trust", "trust.txt"];
    assert_says(&user.fails(3, &clone), "cannot fetch blobs/");
    user.ok(&clone);
    assert_eq!(*starts.lock().unwrap(), [0, 100, 200, 200]);
    user.ok(&in_clone(&["store", "check"]));
}

#[test]
fn a_publication_during_a_clone_does_not_fail_it() {
    let user = operator();
    user.ok(&["publish", "public"]);
    submit(&user, "one");
    let mut publish = Some(user.command(&["publish", "public"]));
    let url = unreliable(user.path("public"), move |path, _| {
        if let Some(mut publish) = publish.take_if(|_| path.starts_with("manifest/")) {
            assert!(publish.output().unwrap().status.success());
        }
        usize::MAX
    });
    user.ok(&["clone", &url, "clone", "--trust", "trust.txt"]);
    assert_same_board(&user);
}

#[test]
fn without_credentials_a_bucket_is_read_as_the_public_does_and_never_written() {
    let user = operator();
    user.ok(&["publish", "s3/bucket/board"]);
    let paths = Arc::new(Mutex::new(Vec::new()));
    let seen = paths.clone();
    let url = unreliable(user.path("s3"), move |path, _| {
        seen.lock().unwrap().push(path.to_owned());
        usize::MAX
    });
    // The same server stands in for the metadata service, so that a question to it would show.
    let settings =
        [("AWS_ENDPOINT", &*url), ("AWS_METADATA_ENDPOINT", &url), ("AWS_ALLOW_HTTP", "true")];
    let run = |code, args: &[&str]| printed(&exits(code, user.command(args).envs(settings)));
    run(0, &["clone", "s3://bucket/board", "clone", "--trust", "trust.txt"]);
    assert_same_board(&user);
    assert_says(&run(2, &["publish", "s3://bucket/board"]), "AWS_ACCESS_KEY_ID");
    assert!(paths.lock().unwrap().iter().all(|path| path.starts_with("bucket/board/")));
}
