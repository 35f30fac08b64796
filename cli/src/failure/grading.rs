//! Errors from adding tasks and grading.

use super::known_errors;

known_errors! { ; benchproof_grader::Error, benchproof_grader::gate::SettingsError }
