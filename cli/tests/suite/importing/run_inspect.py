"""Runs Inspect with a scripted model, and leaves its logs in eval/ and json/."""

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import tool


@tool
def add():
    async def execute(to: int):
        """Adds one.

        Args:
            to: A number.
        """
        return to + 1

    return execute


def reply(messages, *_):
    last = messages[-1]
    if last.role == "tool":
        output = ModelOutput.from_content("scripted", f"It is {last.text}.")
    else:
        output = ModelOutput.for_tool_call("scripted", "add", {"to": int(last.text)})
    # Without this, Inspect would download a tokenizer.
    output.usage = ModelUsage(input_tokens=100, output_tokens=10, total_tokens=110)
    return output


for log_format in ["eval", "json"]:
    samples = [Sample("1", target="2"), Sample("41", target="42"), Sample("5", target="7")]
    task = Task(samples, solver=[use_tools(add()), generate()], scorer=includes(), name="sums")
    model = get_model("mockllm/scripted", custom_outputs=reply)
    [log] = eval(task, model, log_dir=log_format, log_format=log_format, display="none")
    assert round(log.results.scores[0].metrics["accuracy"].value * 3) == 2
