//! Whose doing an exception of Harbor's or Pier's is.

use benchproof_rules::records::Ending;
use serde_json::Value;

use crate::lenient::Fields;

/// What cut a trial short.
#[derive(Clone, Debug, PartialEq)]
pub struct Exception {
    /// The Python type, such as `AgentTimeoutError`.
    pub name: String,
    /// How the agent's run ended. [`Ending::Finished`] means that only the grading failed.
    pub ending: Ending,
}

impl Exception {
    /// Whether the reward that the other tool gave is still the model's own result.
    pub fn leaves_reward(&self) -> bool {
        matches!(self.ending, Ending::TimeLimit | Ending::Crashed)
    }

    /// Of a trial's exception and its steps', the one that weighs most.
    pub(super) fn read(fields: &mut Fields, result: &Value) -> Option<Self> {
        if result["config"]["install_only"] == true {
            return Some(Self { name: "install_only".into(), ending: Ending::Cancelled });
        }
        let steps = fields.list(result, "/step_results");
        let is_set = |key| !result[key].is_null();
        // An installer that fails raises the same exception as an agent that does.
        let never_ran = (is_set("environment_setup") || is_set("agent_setup"))
            && !is_set("agent_execution")
            && steps.is_empty();
        let raised = [result].into_iter().chain(steps).filter(|it| !it["exception_info"].is_null());
        let all = raised.map(|it| {
            let name = fields.text(it, "/exception_info/exception_type");
            let name = name.unwrap_or_else(|| "an exception".into());
            let ending = Some(ending(&name)).filter(|it| it.is_invalid() || !never_ran);
            Self { name, ending: ending.unwrap_or(Ending::Cancelled) }
        });
        all.min_by_key(|it| (!it.ending.is_invalid(), it.leaves_reward()))
    }
}

/// Names from Harbor 0.26 and from LiteLLM, whose exceptions escape from some agents.
fn ending(exception: &str) -> Ending {
    match exception {
        "AgentTimeoutError" => Ending::TimeLimit,
        "NonZeroAgentExitCodeError"
        | "AgentSafetyRefusalError"
        | "ContentPolicyViolationError"
        | "ContextLengthExceededError"
        | "ContextWindowExceededError"
        | "OutputLengthExceededError"
        | "OutputTokenExceededError" => Ending::Crashed,
        "AddTestsDirError"
        | "DownloadVerifierDirError"
        | "RewardFileEmptyError"
        | "RewardFileNotFoundError"
        | "VerifierOutputParseError"
        | "VerifierTimeoutError" => Ending::Finished,
        "AgentAuthenticationError"
        | "AuthenticationError"
        | "MissingModelCredentialError"
        | "PermissionDeniedError" => Ending::LoginFailed,
        "ApiRateLimitError" | "ApiUsageLimitError" | "RateLimitError" => Ending::QuotaSpent,
        "BudgetExceededError" => Ending::BudgetSpent,
        "BadGatewayError"
        | "BadRequestError"
        | "InternalServerError"
        | "ModelNotFoundError"
        | "NetworkConnectionError"
        | "NotFoundError"
        | "ServiceUnavailableError"
        | "Timeout"
        | "UnprocessableEntityError"
        | "UnsupportedModelParametersError"
        | "UnsupportedParamsError" => Ending::ProviderFailed,
        _ if exception.contains("Api") || exception.contains("API") => Ending::ProviderFailed,
        // The harness stopped the run: its sandbox, its set-up, its user, or a cause not known here.
        _ => Ending::Cancelled,
    }
}
