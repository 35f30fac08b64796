//! The real Codex and Claude Code, in Docker, against a scripted model on loopback.

mod model;

mod with_docker {
    use std::net::TcpListener;
    use std::process::Command;

    use serde_json::{Value, json};

    use super::model::{Agent, CLAUDE_CODE, CODEX, KEY, Model};
    use crate::running::{evidence, wait_for};
    use crate::support::{User, assert_says, checkout, exits, printed};

    fn solve() -> Value {
        let script = std::fs::read_to_string(checkout("tasks/agents/solve.sh")).unwrap();
        json!({"run": format!("bash <<'SOLVE'\n{script}SOLVE")})
    }

    fn operator() -> User {
        let (user, task) = (User::operator(), checkout("tasks/programming/build-order"));
        let flags = ["--benchmark", "b", "--sandbox", "docker", "--skip-self-check"];
        user.ok(&[&["task", "add", task.to_str().unwrap()], &flags[..]].concat());
        user
    }

    fn assert_grades_1_with_true_counters(user: &User, agent: &Agent, model: &Model, run: &Value) {
        assert_eq!((&run["ending"], &run["tokens"]), (&json!("finished"), &model.tokens()));
        let observed =
            json!({"agent_version": agent.version, "model": agent.model, "effort": "high"});
        assert_eq!(run["observed"], observed);
        user.ok(&["push", "out.bundle"]);
        assert_eq!(user.json(&["grade"])[0]["reward"], "1");

        user.write("trajectory.json", evidence(user, "out.bundle", "trajectory.json"));
        let validate = "from harbor.models.trajectories import Trajectory
assert Trajectory.model_validate_json(open('trajectory.json').read()).schema_version == 'ATIF-v1.7'";
        exits(0, Command::new("python3").args(["-c", validate]).current_dir(user.path("")));
    }

    fn solves_a_task_through_the_proxy_alone(agent: &Agent) {
        let other = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = other.local_addr().unwrap().port();
        let explore = format!(
            r#"printenv CODEX_API_KEY ANTHROPIC_API_KEY; echo "devices:" $(grep -o '[a-z0-9]*:' /proc/net/dev) end
exec 3<> /dev/tcp/127.0.0.1/${{HTTPS_PROXY##*:}}; printf 'CONNECT 127.0.0.1:{port} HTTP/1.1\r\n\r\n' >&3
head -n 1 <&3; bash -c ': <> /dev/tcp/127.0.0.1/{port}'"#
        );
        let user = operator();
        let wait = json!({"run": "until grep -rqs 'Helped[.]' /benchproof/home; do sleep 0.1; done; sleep 1"});
        let replies =
            [json!({"run": explore}), solve(), agent.subagent(), wait, json!({"say": "Done."})];
        let model = Model::start(&user, &replies);
        let output = exits(0, &mut model.run(&user, agent, &[]));
        let run: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_grades_1_with_true_counters(&user, agent, &model, &run);
        assert_eq!(run["usage_complete"], true);

        let trajectory = evidence(&user, "out.bundle", "trajectory.json");
        for seen in [
            "[REDACTED:run_credential]",
            "devices: lo: end",
            "403 Forbidden",
            "Connection refused",
            "subagent-1",
        ] {
            assert_says(&trajectory, seen);
        }
        assert!(
            !trajectory.contains(KEY) && !evidence(&user, "out.bundle", "stdout.txt").contains(KEY)
        );
        let denied = format!(r#""target":"127.0.0.1:{port}""#);
        assert_says(&evidence(&user, "out.bundle", "egress.jsonl"), &denied);
        other.set_nonblocking(true).unwrap();
        assert!(other.accept().is_err(), "the other listener was reached");

        let first = &model.requests()[0];
        assert_says(first["key"].as_str().unwrap(), KEY);
        for tool in first["request"]["tools"].as_array().unwrap() {
            assert!(!format!("{}{}", tool["name"], tool["type"]).to_lowercase().contains("web"));
        }
    }

    fn resumes_after_kill_9(agent: &Agent) {
        let user = operator();
        let replies = [
            json!({"run": "echo $((6 * 7))-draft > notes; echo $((7 * 11))-said"}),
            json!({"run": "touch waiting; tail -f /dev/null"}),
            json!({"run": "cat notes; rm notes waiting"}),
            solve(),
            json!({"say": "Done."}),
        ];
        let model = Model::start(&user, &replies);
        let mut child = model.run(&user, agent, &["--checkpoint-every", "1s"]).spawn().unwrap();
        wait_for("the second request", || {
            assert_eq!(child.try_wait().unwrap(), None, "the run ended early");
            model.requests().len() >= 2
        });
        let saved = || user.json(&["checkpoints"])[0]["elapsed_ms"].clone();
        for _ in 0..2 {
            let before = saved();
            wait_for("a checkpoint", || saved() != before);
        }
        let containers = || {
            let list = ["ps", "--all", "--no-trunc", "--format", "{{.Labels}} {{.Command}}"];
            let all = printed(&exits(0, Command::new("docker").args(list)));
            all.matches(user.path("tmp").to_str().unwrap()).count()
        };
        assert_eq!(containers(), 1);
        let arguments = printed(&exits(0, Command::new("ps").args(["-eww", "-o", "args"])));
        assert!(arguments.contains("/benchproof/program/") && !arguments.contains(KEY));
        child.kill().unwrap();
        child.wait().unwrap();

        let output = exits(0, &mut Model::command(&user, &["resume", "--json"]));
        let run: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(containers(), 0);
        assert_grades_1_with_true_counters(&user, agent, &model, &run);
        assert_eq!(run["usage_complete"], false, "a request might have followed the checkpoint");
        let requests = model.requests();
        assert_says(&requests[2].to_string(), "77-said");
        assert_says(&requests[2].to_string(), "You were interrupted");
        assert_says(&requests[3].to_string(), "42-draft");
    }

    fn tells_a_refused_login_from_a_failure_of_its_own(agent: &Agent) {
        let user = User::new();
        let error = json!({"type": "authentication_error", "message": "No."});
        let model = Model::start(&user, &[json!({"status": 401, "error": error})]);
        let said = printed(&exits(3, &mut model.run(&user, agent, &[])));
        assert_says(&said, "cut short (login_failed)");
    }

    #[test]
    #[ignore = "needs Docker and npm"]
    fn codex_refreshes_a_subscription_login_and_it_is_written_back() {
        let user = User::new();
        let tokens = json!({"id_token": "e30.e30.dummy", "access_token": KEY, "refresh_token": KEY, "account_id": "dummy"});
        let login = json!({"tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"});
        user.write(".codex/auth.json", login.to_string());
        let model = Model::start(
            &user,
            &[json!({"run": "cat $CODEX_HOME/auth.json"}), json!({"say": "Done."})],
        );
        let (mut run, address) = (model.run(&user, &CODEX, &[]), &model.address);
        let file = format!(
            "extends = 'codex'
hosts = ['{address}']
env.CODEX_REFRESH_TOKEN_URL_OVERRIDE = 'http://{address}/token'
files.'.codex/config.toml' = '''
openai_base_url = 'http://{address}/v1'
chatgpt_base_url = 'http://{address}/'
analytics.enabled = false
features = {{ apps = false, plugins = false, enable_request_compression = false }}
'''"
        );
        user.write("agent.toml", file);
        exits(0, &mut run);

        assert_eq!(model.requests()[0]["key"], "Bearer dummy.refreshed.access");
        let login = std::fs::read_to_string(user.path(".codex/auth.json")).unwrap();
        assert_says(&login, "dummy.refreshed.refresh");
        let trajectory = evidence(&user, "out.bundle", "trajectory.json");
        assert!(trajectory.contains("last_refresh") && !trajectory.contains("dummy.refreshed"));
    }

    macro_rules! for_each_agent {
        ($($scenario:ident),*) => {$(
            mod $scenario {
                #[test]
                #[ignore = "needs Docker, npm, and Python's harbor"]
                fn codex() {
                    super::$scenario(&super::CODEX);
                }

                #[test]
                #[ignore = "needs Docker, npm, and Python's harbor"]
                fn claude_code() {
                    super::$scenario(&super::CLAUDE_CODE);
                }
            }
        )*};
    }

    for_each_agent!(
        solves_a_task_through_the_proxy_alone,
        resumes_after_kill_9,
        tells_a_refused_login_from_a_failure_of_its_own
    );
}
