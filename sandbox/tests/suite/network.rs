use std::io::{self, Write};
use std::net::TcpListener;
use std::sync::mpsc;
use std::time::Duration;

use benchproof_sandbox::{Command, Session};

use crate::subject::{Subject, sh, text};

#[track_caller]
fn python(session: &Session, program: &str) -> String {
    let command = Command::new(["python3", "-c", program]).timeout(Duration::from_secs(120));
    let output = session.exec(&command).unwrap();
    assert!(output.success(), "{:?} {}", output.ending, text(&output.stderr));
    text(&output.stdout)
}

pub(crate) fn two_sessions_bind_the_same_port(subject: &Subject) {
    let sessions = [subject.start(), subject.start()];
    let program = "
import os, socket, time
server = socket.create_server(('localhost', 80))
socket.create_connection(('localhost', 80))
if os.fork() == 0:
    os.closerange(0, 3); time.sleep(4000)
print('bound')";
    for session in &sessions {
        assert_eq!(python(session, program), "bound\n");
    }
}

/// With no other interface and no route, no address of the host's can be reached.
pub(crate) fn there_is_only_loopback(subject: &Subject) {
    let session = subject.start();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    assert!(
        !session.exec(&Command::bash(&format!(": </dev/tcp/127.0.0.1/{port}"))).unwrap().success()
    );
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
    assert_eq!(sh(&session, "tail -n +2 /proc/net/route"), "");
    assert_eq!(sh(&session, "grep -hv ' lo$' /proc/net/if_inet6 2>/dev/null || :"), "");
}

pub(crate) fn connections_to_a_forwarded_port_reach_the_host(subject: &Subject) {
    let session = subject.start();
    let forward = session.forward(|mut connection| {
        let length = io::copy(&mut connection.reader, &mut connection.writer).unwrap();
        write!(connection.writer, "{length}").unwrap();
    });
    let forward = forward.unwrap();
    // Nothing is read until all are sent, so a waiting client must hold up no other.
    let program = format!(
        "
import os, socket
sent = [(socket.create_connection(('127.0.0.1', {})), os.urandom(n * 400000)) for n in range(6)]
for client, data in sent:
    client.sendall(data); client.shutdown(socket.SHUT_WR)
print([client.makefile('rb').read() == data + b'%d' % len(data) for client, data in sent[::-1]])",
        forward.port()
    );
    assert_eq!(python(&session, &program), "[True, True, True, True, True, True]\n");
}

pub(crate) fn an_abandoned_download_ends_on_the_host_too(subject: &Subject) {
    let session = subject.start();
    let (tell, told) = mpsc::channel();
    let forward = session.forward(move |mut connection| {
        let error = loop {
            std::thread::sleep(Duration::from_millis(10));
            if let Err(error) = connection.writer.write_all(b"more") {
                break error;
            }
        };
        tell.send(error.kind()).unwrap();
    });
    let forward = forward.unwrap();
    assert_eq!(sh(&session, &format!("head -c 4 </dev/tcp/127.0.0.1/{}", forward.port())), "more");
    assert_eq!(told.recv_timeout(Duration::from_secs(60)), Ok(io::ErrorKind::ConnectionReset));
}
