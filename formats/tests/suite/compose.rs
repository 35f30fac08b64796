use benchproof_formats::task::{Declared, ImageOrigin, TaskFolder};

use crate::task::{refusal, task};

fn with_compose(text: &str) -> TaskFolder {
    task("", &[("environment/docker-compose.yaml", text), ("environment/db/Dockerfile", "")])
}

fn services(text: &str) -> Vec<Declared> {
    with_compose(text).services().unwrap()
}

#[test]
fn what_would_reach_the_host_is_refused_by_name() {
    for (setting, named) in [
        ("privileged: true", "services.db.privileged = true"),
        ("network_mode: host", "services.db.network_mode"),
        ("pid: host", "services.db.pid"),
        ("cap_add: [SYS_ADMIN]", "services.db.cap_add"),
        ("volumes: ['/var/run/docker.sock:/var/run/docker.sock']", "docker.sock"),
        ("volumes: ['~/.ssh:/keys:ro']", "~/.ssh"),
        ("volumes: ['../tests:/tests']", "../tests"),
        ("volumes: [{type: bind, source: /, target: /host}]", "services.db.volumes"),
        ("build: ../..", "services.db.build"),
        ("build: {context: db, network: host}", "services.db.build.network"),
    ] {
        let said = refusal(&with_compose(&format!("services:\n db:\n  image: a\n  {setting}")));
        assert!(said.contains(named) && said.contains("would reach the host"), "{said}");
    }
}

#[test]
fn what_cannot_be_honoured_is_never_passed_over() {
    for (text, named) in [
        ("services: {db: {image: a, env_file: .env}}", "services.db.env_file"),
        ("services: {db: {image: a, environment: [HOME]}}", "needs HOME"),
        ("services: {db: {image: '${IMAGE}'}}", "needs IMAGE"),
        ("services: {db: {image: a, ports: ['53:53/udp']}}", "TCP only"),
        ("services: {db: {image: a, depends_on: [db]}}", "wait for each other"),
        ("services: {db: {image: a, volumes: ['v:/v']}, main: {volumes: ['v:/v']}}", "volumes.v"),
        ("services: {db: {}}", "have an `image` or a `build`"),
        ("services: {'a b': {image: a}}", "be a host's name"),
        ("volumes: {v: {driver_opts: {device: /}}}", "would reach the host"),
        ("include: [other.yaml]", "include"),
        ("services: [", "be YAML"),
    ] {
        let said = refusal(&with_compose(text));
        assert!(said.contains(named), "{text}: {said}");
    }
}

#[test]
fn each_spelling_gives_the_same_services() {
    let long = "services:\n  main:\n    depends_on:\n      db: {condition: service_started}\n  db:
    image: store:1\n    command: [serve, --name, a b]\n    environment: {A: 1, B: $x}
    expose: [5432]\n    healthcheck: {test: [CMD-SHELL, ready], interval: 90s, retries: 2}\n";
    let short = "\u{feff}version: '3'\nx-usual: &usual {image: 'store:${TAG:-1}'}\nservices:
  db:\n    <<: *usual\n    command: serve --name 'a b'\n    environment: [A=1, B=$x]
    ports: ['127.0.0.1:80:5432/tcp']\n    healthcheck: {test: ready, interval: 1m30s, retries: 2}
  main: {depends_on: [db]}\n";
    let [long, short] = [long.to_owned(), short.replace('\n', "\r\n")]
        .map(|text| services(&text.replace("$x", "$$x")));
    assert_eq!(format!("{long:?}"), format!("{short:?}"));
    let [db, main] = &long[..] else { panic!("{long:?}") };
    assert_eq!((&*db.service.name, &*main.service.name), ("db", "main"));
    assert_eq!(db.image, Some(ImageOrigin::Named("store:1".into())));
    assert_eq!(db.command.as_ref().unwrap(), &["serve", "--name", "a b"]);
    assert_eq!((&db.service.ports[..], &*db.service.env[1].value), (&[5432][..], "$x"));
    assert_eq!(db.health.as_ref().unwrap()[0].within_ms, 180_000);
}
