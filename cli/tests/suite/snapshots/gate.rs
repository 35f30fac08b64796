//! The pixel gate's reports.

use super::copy;
use super::transcript::Transcript;
use crate::support::User;

/// One red pixel, as a PNG.
const RED: &[u8] = b"\x89PNG\x0d\x0a\x1a\x0a\0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\
    \x90wS\xde\0\0\0\x0cIDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\
    \0\0\0\0IEND\xaeB\x60\x82";
const SETTINGS: &str = "size = '1x1'
[[constraint]]\nkind = 'region_color'\nbox = [0, 0, 1, 1]\ncolor = [250, 3, 1]\ntolerance = 30
[[constraint]]\nkind = 'unchanged_region'\nedit_box = [0, 0, 1, 1]\nreference = 'before.png'\n";

#[test]
fn with_no_script_to_rerun() {
    let (user, mut transcript) = (User::new(), Transcript::default());
    copy(&user, "tasks/pixel/sunset", "task");
    user.write("task/environment/setup.sh", "mkdir -p /workspace\n");
    user.write("task/tests/gate.toml", SETTINGS);
    user.write("task/tests/before.png", RED);
    user.write("drawn/out/final.png", RED);
    user.write(
        "trace",
        "7 openat(AT_FDCWD</workspace>, \"notes\", O_RDONLY) = 3</workspace/notes>\n",
    );
    user.write("importer/src/draw.py", "import torch\n");
    // Past the limit on the size of a source.
    for number in 0..70 {
        user.write(&format!("huge/src/{number}.py"), "pass\n".repeat(100_000));
    }
    transcript.run_all(
        &user,
        "gate importer --size 1x1
        gate drawn --task task --trace trace
        gate importer huge --size 1x1 --summary",
    );
    transcript.check("pixel_gate");
}

mod with_tools {
    use super::*;

    #[test]
    #[ignore = "needs strace"]
    fn with_a_rerun() {
        let (user, mut transcript) = (User::new(), Transcript::default());
        transcript.vary("calls outside_files");
        let escaped: String = RED.iter().map(|byte| format!("\\{byte:03o}")).collect();
        for folder in ["same", "unsubmitted"] {
            user.write(&format!("{folder}/run.sh"), format!("printf '{escaped}' >out/final.png\n"));
        }
        user.write("same/out/final.png", RED);
        user.write("failing/run.sh", "exit 1\n");
        transcript.run(&user, "gate same --size 1x1");
        transcript.run(&user, "gate same unsubmitted failing --size 1x1 --summary");
        transcript.check("pixel_gate_rerun");
    }
}
