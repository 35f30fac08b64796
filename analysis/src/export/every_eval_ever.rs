//! A board in Every Eval Ever's form: for each row, a file of scores and a file of samples.

use benchproof_objects::{Files, Id};
use benchproof_rules::{RowTally, Run};
use serde_json::{Value, json};

use crate::board::Board;
use crate::error::Result;
use crate::figures::Figures;
use crate::number::unit;
use crate::view::View;
use crate::words::run_id;

const SCHEMA_VERSION: &str = "0.3.0";
const RESULT_ID: &str = "mean_reward";
const UNKNOWN: &str = "unknown";

/// Paths are those of its data store. A row with no sample has no score, and is left out.
pub fn every_eval_ever(view: &View<'_>, figures: &[Figures<'_>], board: &Board) -> Result<Files> {
    let (mut files, ledger) = (Files::new(), view.tally.ledger);
    let time = ledger.entry(board.node.log_size.saturating_sub(1)).map_or(0, |entry| entry.time);
    for of_row @ RowTally { row, .. } in view.rows() {
        let figures = figures.iter().find(|it| std::ptr::eq(it.row, row));
        let (Some(figures), Some(mean), who) = (figures, &row.mean, &row.contestant) else {
            continue;
        };
        let name = who.model.as_ref().unwrap_or(&who.agent);
        let (developer, model) = name.split_once('/').unwrap_or((UNKNOWN, name));
        let [benchmark, developer, model] = [&*row.benchmark, developer, model].map(folder_name);
        let selection = view.tally.selection.as_deref().unwrap_or("all");
        let uuid = uuid_of(Id::of(
            json!([board.id, selection, row.benchmark, who]).to_string().as_bytes(),
        ));
        let (path, model_id) = (
            format!("data/{benchmark}/{developer}/{model}/{uuid}"),
            format!("{developer}/{model}"),
        );
        let shared = json!({
            "schema_version": SCHEMA_VERSION,
            "evaluation_id": format!("{benchmark}/{developer}_{model}/{uuid}"),
        });

        let line = |run| format!("{}\n", joined(&shared, sample(run, &model_id)));
        files.add_file(
            &format!("{path}_samples.jsonl"),
            of_row.samples().map(line).collect::<String>(),
        )?;
        let full_marks = unit(&view.tally, row).to_f64();
        let uncertainty = figures.interval.map(|it| it.scaled(1.0 / full_marks)).map(|it| {
            json!({
                "standard_error": {"value": it.standard_error, "method": "clustered by task"},
                "confidence_interval": {"lower": it.low, "upper": it.high, "confidence_level": 0.95, "method": "Wilson"},
            })
        });
        let policy = &view.tally.policy;
        let scores = json!({
            "retrieved_timestamp": time.to_string(),
            "source_metadata": {
                "source_name": ledger.origin(),
                "source_type": "evaluation_run",
                "source_organization_name": ledger.origin(),
                "evaluator_relationship": "other",
                "additional_details": {
                    "board": board.id,
                    "log_size": board.node.log_size.to_string(),
                    "policy": policy.name,
                    "tier": policy.tier,
                    "selection": selection,
                },
            },
            "eval_library": {"name": "benchproof", "version": env!("CARGO_PKG_VERSION")},
            "model_info": {
                "name": name,
                "id": model_id,
                "developer": developer,
                "additional_details": {"deployment_type": UNKNOWN, "model_availability": UNKNOWN},
            },
            "evaluation_results": [{
                "evaluation_result_id": RESULT_ID,
                "evaluation_name": row.benchmark,
                "source_data": {"dataset_name": row.benchmark, "source_type": "other"},
                "metric_config": {
                    "metric_id": RESULT_ID,
                    "metric_name": format!("Mean reward ({})", policy.average),
                    "lower_is_better": false,
                    "score_type": "continuous",
                    "min_score": 0,
                    "max_score": 1,
                },
                "score_details": {
                    "score": mean.to_f64(),
                    "uncertainty": joined(&json!({"num_samples": row.samples}), uncertainty.unwrap_or_default()),
                },
                "generation_config": {"additional_details": joined(&json!({}), json!({"agent": who.agent, "effort": who.effort}))},
            }],
            "detailed_evaluation_results": {
                "format": "jsonl",
                "file_path": format!("{path}_samples.jsonl"),
                "total_rows": row.samples,
            },
        });
        files.add_file(&format!("{path}.json"), format!("{:#}\n", joined(&shared, scores)))?;
    }
    Ok(files)
}

/// The task's text and the conversation stay in the store, under `benchproof_id`.
fn sample(run: &Run<'_>, model_id: &str) -> Value {
    let (who, reward) = (run.contestant, run.reward.cloned().unwrap_or_default());
    let metadata = json!({
        "benchproof_id": run_id(run),
        "benchproof_model": who.model.as_deref().unwrap_or_default(),
        "agent": who.agent,
        "agent_version": run.agent_version,
        "effort": who.effort,
    });
    let tokens = run.usage.filter(|usage| usage.complete).map(|usage| usage.total).map(|it| {
        json!({
            "input_tokens": it.input,
            "input_tokens_cache_read": it.cache_read,
            "input_tokens_cache_write": it.cache_write,
            "output_tokens": it.output,
            "total_tokens": it.all(),
        })
    });
    json!({
        "model_id": model_id,
        "evaluation_name": run.benchmark,
        "evaluation_result_id": RESULT_ID,
        "sample_id": run.task,
        "interaction_type": "agentic",
        "input": {"raw": "", "reference": []},
        "messages": [],
        "answer_attribution": [],
        "evaluation": {"score": reward.to_f64(), "is_correct": reward.is_one(), "num_turns": run.steps.filter(|it| *it > 0)},
        "token_usage": tokens,
        "performance": {"latency_ms": run.duration_ms},
        "metadata": joined(&json!({}), metadata),
    })
}

/// The fields of both objects that are not null.
fn joined(first: &Value, second: Value) -> Value {
    let fields = [first, &second].into_iter().filter_map(Value::as_object).flatten();
    fields
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

fn folder_name(name: &str) -> String {
    let safe = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-._".contains(c), "_");
    Some(safe.trim_matches('.')).filter(|it| !it.is_empty()).unwrap_or("_").to_owned()
}

/// In the form of version 4, which the schema asks for, but the same for the same board.
fn uuid_of(seed: Id) -> String {
    let hex = seed.to_string();
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..30])
}
