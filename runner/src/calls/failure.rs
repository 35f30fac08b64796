//! Whose doing a provider's error is. Only the error itself is read, never what a model wrote.

use benchproof_formats::calls::Outcome;
use serde_json::Value;

/// Providers send each of these under a plain 400 too, or inside a stream.
const SIGNS: [(Outcome, &[&str]); 4] = [
    (
        Outcome::QuotaSpent,
        &[
            "quota",
            "usage limit",
            "usage not included",
            "spend limit",
            "rate limit",
            "credit balance",
            "insufficient balance",
            "billing",
            "resource exhausted",
        ],
    ),
    (
        Outcome::TooLong,
        &[
            "context length",
            "context window",
            "context limit",
            "prompt is too long",
            "prompt length",
            "maximum number of tokens",
            "model token limit",
            "request too large",
        ],
    ),
    (
        Outcome::Refused,
        &[
            "cyber policy",
            "bio policy",
            "policy violation",
            "usage policy",
            "content filter",
            "content exists risk",
            "invalid prompt",
        ],
    ),
    (Outcome::LoginFailed, &["authentication", "api key", "unauthenticated", "permission"]),
];

/// `body` is the reply, or the event, that holds the error.
pub(super) fn of(status: Option<u64>, body: &Value) -> Outcome {
    let said = error_in(body).to_string().to_lowercase().replace('_', " ");
    let by_words = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| said.contains(sign)));
    match (status, by_words.map(|(outcome, _)| *outcome)) {
        (Some(401), _) => Outcome::LoginFailed,
        (Some(402 | 429), _) => Outcome::QuotaSpent,
        (Some(500..), _) => Outcome::ProviderFailed,
        (_, Some(outcome)) => outcome,
        (Some(403), None) => Outcome::LoginFailed,
        _ => Outcome::ProviderFailed,
    }
}

fn error_in(body: &Value) -> &Value {
    let body = body.get(0).unwrap_or(body);
    body.get("error").filter(|error| !error.is_null()).unwrap_or(body)
}

/// For the volunteer.
pub(super) fn words(body: &Value) -> String {
    let error = error_in(body.get("response").unwrap_or(body));
    let message = error["message"].as_str().or(error.as_str()).or(error["detail"].as_str());
    format!("{:.300}", message.unwrap_or_default().replace(char::is_control, " "))
}
