//! The pixel gate refuses no input, so here "accepted" means that it finds no violation.

use benchproof_grader::gate::{Activity, ImageFiles, Settings, scan};
use benchproof_objects::Files;
use benchproof_rules::gate::Verdict;

fn settings() -> Settings {
    Settings::new("64x64".parse().unwrap())
}

/// What the agent's run may not do, nor may the rerun.
pub fn trace(input: &[u8]) -> bool {
    let (settings, image) = (settings(), ImageFiles::new());
    let (mut rerun, mut answering) = (Verdict::default(), Verdict::default());
    let activity = Activity::read(input, &settings);
    activity.judge_rerun(&image, &settings, &mut rerun);
    activity.judge_answering(&image, &settings, &mut answering);
    assert!(answering.passes() || !rerun.passes());
    rerun.passes()
}

/// The rerun gets a file whole or not at all, and never a binary one.
pub fn source(input: &[u8]) -> bool {
    let (mut workspace, mut verdict) = (Files::new(), Verdict::default());
    for path in ["src/draw.py", "src/draw.js"] {
        workspace.add_file(path, input.to_vec()).unwrap();
    }
    for (_, bytes) in scan(&workspace, &settings(), &mut verdict).regular_files() {
        assert!(bytes == input && !bytes.contains(&0));
    }
    verdict.passes()
}
