//! Small inputs that would cost far more than their size.

use benchproof_formats::atif::Trajectory;
use benchproof_formats::lenient::parse_json;
use benchproof_formats::reported::{Table, TableError};
use benchproof_formats::scrub::{PatchRefused, Scrubber};
use serde_json::json;

#[test]
fn json_is_refused_before_it_is_built_if_it_has_too_many_parts() {
    let refusal = |json: String| parse_json(json.as_bytes()).unwrap_err().to_string();
    assert!(refusal(format!("[{}]", "{},".repeat(2_000_000))).contains("past the limit"));
    assert!(refusal("[".repeat(1000)).contains("recursion limit"));
    let as_text = json!([format!("\"{}", "[".repeat(2_000_001))]);
    assert_eq!(parse_json(as_text.to_string().as_bytes()).unwrap(), as_text);
}

#[test]
fn a_huge_name_is_left_out() {
    let step = json!({"source": "agent", "metrics": {"prompt_tokens": 1}});
    let atif = json!({"agent": {"model_name": "m".repeat(1001)}, "steps": [step]});
    let trajectory = Trajectory::read(atif.to_string().as_bytes()).unwrap();
    assert_eq!(trajectory.model, None);
    assert!(trajectory.warnings.concat().contains("`agent.model_name` is over 1000 bytes"));
}

#[test]
fn a_patch_of_too_many_lines_is_refused() {
    let patch = vec![b'\n'; 10_000_001];
    assert_eq!(Scrubber::default().patch(&patch).unwrap_err(), PatchRefused::TooManyLines);
}

#[test]
fn a_table_with_an_endless_line_is_refused() {
    let table = format!("task,model,reward\n{}", ",".repeat((4 << 20) + 1));
    assert!(matches!(Table::parse(&table, &"b".parse().unwrap()), Err(TableError::LongLine)));
}

#[test]
fn an_instruction_may_hold_a_nul_but_not_be_utf_16() {
    let read = |instruction: &[u8]| {
        let mut files = benchproof_objects::Files::new();
        files.add_file("task.toml", "artifacts = ['/app']").unwrap();
        files.add_file("instruction.md", instruction.to_vec()).unwrap();
        benchproof_formats::task::TaskFolder::new("task", files).map(|it| it.instruction.clone())
    };
    assert_eq!(read(b"Split at each \0.\n").unwrap(), "Split at each \0.\n");
    let refused = read(b"M\0e\0n\0d\0\n\0").unwrap_err().problem.to_string();
    assert_eq!(refused, "instruction.md is not UTF-8 text");
}
