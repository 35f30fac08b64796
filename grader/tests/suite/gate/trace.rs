//! The rules on traces, in the text that strace 6.1 writes. Nothing here runs a program.

use benchproof_grader::gate::{Activity, ImageFiles};
use benchproof_rules::gate::{Rule, Verdict};

use super::{rules, settings};

fn verdict_with(rest: &str, trace: &str) -> Verdict {
    let (settings, mut verdict) = (settings(rest).unwrap(), Verdict::default());
    let image = [("/opt/a.png", Some("PNG")), ("/opt/blob", Some("PNG")), ("/opt/font.ttf", None)];
    let image = ImageFiles::from(image.map(|(path, format)| (path.to_owned(), format)));
    Activity::read(trace.as_bytes(), &settings).judge_rerun(&image, &settings, &mut verdict);
    verdict
}

fn found(trace: &str) -> String {
    verdict_with("", trace).violations.iter().map(|found| found.detail.clone() + "\n").collect()
}

fn open(path: &str, flags: &str) -> String {
    format!("7     openat(AT_FDCWD</workspace>, \"{path}\", {flags}) = 3<{path}>\n")
}

fn read(path: &str) -> String {
    open(path, "O_RDONLY|O_CLOEXEC")
}

fn create(path: &str) -> String {
    open(path, "O_WRONLY|O_CREAT|O_TRUNC, 0666")
}

#[test]
fn a_picture_is_known_by_its_name_or_its_header() {
    for extension in ["png", "JPG", "jpeg", "gif", "webp", "tif", "tiff", "exr", "hdr", "tga.gz"] {
        assert!(found(&read(&format!("/usr/b.{extension}"))).contains("(by its name)"));
    }
    assert_eq!(found(&read("/opt/blob")), "the rerun read the picture /opt/blob (PNG)\n");
    assert!(found(&read("/workspace2/a.png")).contains("/workspace2/a.png"));
}

#[test]
fn other_opens_are_fine() {
    for trace in [
        read("/opt/font.ttf"),
        read("/workspace/given.png"),
        open("/opt/icons.png", "O_RDONLY|O_DIRECTORY"),
        "7 openat(AT_FDCWD</>, \"/opt/a.png\", O_RDONLY) = -1 EACCES (Permission denied)".into(),
        create("/tmp/t.png") + &read("/tmp/t.png"),
        create("/opt/a.png") + &read("/opt/a.png"),
        open("/tmp/t.png", "O_RDWR|O_CREAT, 0666") + &read("/tmp/t.png"),
        create("/tmp/d/t")
            + "7 rename(\"/tmp/d/t\", \"/tmp/d/t.png\") = 0\n"
            + &read("/tmp/d/t.png"),
        create("/tmp/d/t.png") + "7 rename(\"/tmp/d\", \"/tmp/e\") = 0\n" + &read("/tmp/e/t.png"),
        "7 rename(\"given.png\", \"/tmp/t.png\") = 0\n".to_owned() + &read("/tmp/t.png"),
    ] {
        assert_eq!(found(&trace), "", "{trace}");
    }
}

#[test]
fn no_detour_excuses_a_read() {
    let moved = "7 renameat2(AT_FDCWD</>, \"opt\", 4</workspace>, \"d\", RENAME_NOREPLACE) = 0\n";
    for trace in [
        open("/opt/blob", "O_WRONLY|O_CREAT|O_APPEND, 0666") + &read("/opt/blob"),
        open("/opt/blob", "O_PATH|O_TRUNC") + &read("/opt/blob"),
        open("/opt/blob", "O_RDWR"),
        read("/opt/blob") + &create("/opt/blob"),
        "7 open(\"link\", O_RDONLY) = 3</opt/blob>(deleted)".into(),
        "7 openat2(3</opt>, \"blob\", {flags=O_RDONLY, resolve=0}, 24) = 4</opt/blob>".into(),
        "7 symlink(\"../opt\", \"s\") = 0\n7 chdir(\"s\") = 0\n7 link(\"blob\", \"/tmp/b\") = 0"
            .into(),
        "7 fchdir(3</opt>) = 0\n8 rename(\"./x/../blob\", \"/workspace/out/final.png\") = 0".into(),
        create("/workspace/d/blob") + moved + &create("/opt/blob") + &read("/workspace/d/blob"),
        "7 renameat2(3</>, \"tmp\", 3</>, \"opt\", RENAME_EXCHANGE) = 0\n".to_owned()
            + &read("/tmp/blob"),
    ] {
        assert_eq!(found(&trace), "the rerun read the picture /opt/blob (PNG)\n", "{trace}");
    }
}

#[test]
fn a_trace_that_may_not_show_everything_fails() {
    for trace in [
        "7 seccomp(SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, {len=4, filter=[...]}) = 3",
        "7 link(\"/proc/self/fd/3/blob\", \"b\") = 0",
        "7 chdir(\"/\") = 0\n+++ the trace was cut +++\n",
    ] {
        assert_eq!(rules(&verdict_with("", trace).violations), [Rule::ExternalImage], "{trace}");
    }
}

#[test]
fn straces_other_forms_are_read() {
    for trace in [
        "openat(AT_FDCWD, \"/opt/a.png\", O_RDONLY) = 3\r\n",
        "[pid  71] 12:00:01.5 open(\"../opt/a.png\", O_RDONLY) = 3 <0.000012>",
        "71 open(\"\\x2f\\x6fpt/a.png\", O_RDONLY) = 3",
        "71 openat(AT_FDCWD</>, \"x\", O_RDONLY <unfinished ...>\n72 chdir(\"/tmp\") = 0\n\
         71 <... openat resumed>) = 3</opt/a.png>\n71 +++ exited with 0 +++",
    ] {
        assert!(found(trace).contains(" /opt/a.png "), "{trace}");
    }
}

#[test]
fn a_files_name_cannot_pass_for_syntax() {
    let trace = r#"7 openat(3</a, b) = -1 \"\76>, "\", O_TRUNC) = -1 ", O_RDONLY) = 4</caf\303\251\n\74.png>"#;
    assert_eq!(found(trace), "the rerun read the picture /café\n<.png (by its name)\n");
}

#[test]
fn a_library_that_really_loads_is_seen() {
    for (path, expected) in [
        ("/usr/lib/python3/dist-packages/torch/__init__.py", "the rerun loaded torch\n"),
        ("/v/site-packages/google/genai/types.py", "the rerun loaded google.genai\n"),
        ("/usr/lib/node_modules/@tensorflow/tfjs/index.js", "the rerun loaded @tensorflow\n"),
        ("/v/site-packages/torch-2.1.dist-info/METADATA", ""),
    ] {
        assert_eq!(found(&read(path)), expected);
    }
}

fn ipv4(address: &str, port: u16) -> String {
    format!("{{sa_family=AF_INET, sin_port=htons({port}), sin_addr=inet_addr(\"{address}\")}}")
}

fn ipv6(address: &str, port: u16) -> String {
    format!(
        "{{sa_family=AF_INET6, sin6_port=htons({port}), sin6_flowinfo=htonl(0), \
         inet_pton(AF_INET6, \"{address}\", &sin6_addr), sin6_scope_id=0}}"
    )
}

fn connect(address: &str) -> String {
    format!("9 connect(5<socket:[36085]>, {address}, 28) = -1 ENETUNREACH (Network is unreachable)")
}

#[test]
fn every_attempt_to_leave_loopback_counts() {
    let (far, near) = (ipv4("192.0.2.1", 9), ipv4("127.0.0.1", 9));
    let message = |to: &str| format!("{{msg_name={to}, msg_namelen=16, msg_iov=[...]}}");
    for trace in [
        connect(&far),
        connect(&ipv6("::ffff:192.0.2.1", 9)),
        format!("9 connect(5<socket:[1]>, {far}, 16 <unfinished ...>"),
        format!("9 sendto(4<socket:[1]>, \"\"..., 17, 0, {far}, 16) = 17"),
        format!("9 sendmsg(4<socket:[1]>, {}, 0) = 1", message(&far)),
        format!(
            "9 sendmmsg(4, [{{msg_hdr={}}}, {{msg_hdr={}}}], 2, 0) = 1",
            message(&near),
            message(&far)
        ),
    ] {
        assert_eq!(found(&trace), "the rerun tried to reach 192.0.2.1:9\n", "{trace}");
    }
    assert!(found(&connect(&ipv4("127.0.0.11", 53))).contains("look up a name"));
    assert!(
        found(&connect("{sa_family=AF_VSOCK, svm_cid=0x9, svm_port=0x9}")).contains("AF_VSOCK")
    );
}

#[test]
fn loopback_is_fine() {
    for address in [
        ipv4("127.3.2.1", 80),
        ipv4("0.0.0.0", 80),
        ipv6("::1", 80),
        ipv6("::ffff:127.0.0.1", 80),
        "{sa_family=AF_UNSPEC, sa_data=\"\"}".into(),
        "{sa_family=AF_UNIX, sun_path=@\"{sa_family=AF_PACKET\"}".into(),
    ] {
        assert_eq!(found(&connect(&address)), "", "{address}");
    }
}

#[test]
fn chromiums_probe_is_the_one_exception() {
    let probe = "2001:4860:4860::8888";
    assert_eq!(found(&connect(&ipv6(probe, 443))), "");
    for other in [ipv6(probe, 53), ipv6(probe, 80), ipv6("2001:db8::8888", 443)] {
        assert_eq!(rules(&verdict_with("", &connect(&other)).violations), [Rule::Network]);
    }
    let strict = verdict_with("[trace]\nallowed_addresses = []", &connect(&ipv6(probe, 443)));
    assert_eq!(rules(&strict.violations), [Rule::Network]);
}

#[test]
fn a_task_may_allow_a_folder() {
    let allowing = "[trace]\nallowed_paths = [\"/opt/\"]";
    assert!(verdict_with(allowing, &read("/opt/a.png")).passes());
    assert!(!verdict_with(allowing, &read("/optional/a.png")).passes());
}

#[test]
fn a_symlink_that_linux_would_refuse_is_not_followed() {
    let through = |steps: usize| {
        let target = format!("/opt/{}a.png", "./".repeat(steps));
        found(&format!(
            "7 symlink(\"{target}\", \"/tmp/l\") = 0\n7 open(\"/tmp/l\", O_RDONLY) = 3\n"
        ))
    };
    assert!(through(2000).contains("/opt/a.png"));
    assert_eq!(through(2100), "");
}

#[test]
fn a_trace_is_read_only_up_to_its_limit() {
    let trace = "x".repeat(benchproof_sandbox::MAX_TRACE_BYTES) + "\n" + &read("/opt/a.png");
    assert_eq!(found(&trace), "the rerun made more calls than a trace holds\n");
}
