"""Each provider's wording, and what it means for a run."""

from datetime import UTC, datetime
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.responses import ResponseError

from darebench_core.chat.faults import fault_of, retry_after, wait_before_retry


def error(message, **more):
    return {"error": {"message": message, **more}}


WORDINGS = {
    "context_overflow": [
        (400, error("Too much.", code="context_length_exceeded")),
        (
            400,
            error("request (9 tokens) exceeds the available context size", type="exceed_context_size_error"),
        ),
        (500, error("Context size has been exceeded.")),
        (
            400,
            {
                "object": "error",
                "message": "This model's maximum context length is 8192 tokens.",
                "code": 400,
            },
        ),
        (400, error("The decoder prompt (length 9000) is longer than the maximum model length of 8192.")),
        (400, error("prompt is too long: 210000 tokens > 200000 maximum", type="invalid_request_error")),
        (400, error("input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000")),
        (400, error("Your input exceeds the context window of this model.")),
        (400, [error("The input token count (1200000) exceeds the maximum number of tokens allowed")]),
        (400, {"code": "invalid argument", "error": "This model's maximum prompt length is 131072"}),
        (400, error("Invalid request: Your request exceeded model token limit: 262144")),
        (400, error("Provider returned error", metadata={"raw": '{"message": "Input is too long."}'})),
        (400, {"error": "The tokens to keep from the initial prompt is greater than the context length"}),
        (400, error("Please reduce the length of the messages or completion.")),
        (400, error("invalid params, context window exceeds limit")),
        (400, error("The engine prompt length 9000 exceeds the max_model_len 8192.")),
        (400, error("Provider returned error", metadata={"error_type": "context_length_exceeded"})),
        (413, "<html><title>413 Request Entity Too Large</title></html>"),
    ],
    "credit": [
        (429, error("You exceeded your current quota.", type="insufficient_quota")),
        (400, error("Your credit balance is too low to access the Anthropic API.")),
        (402, error("This request requires more credits, or fewer max_tokens.")),
        (403, error("Key limit exceeded (total limit).")),
        (None, error("Out of money", code=402)),
        (402, error("Too dear.", metadata={"limit_source": "openrouter_credits"})),
        (403, error("Budget limit exceeded (monthly limit).")),
        (422, error("This team has spent its allowance.", type="budget_exceeded")),
        (
            429,
            error(
                "No more.", type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}
            ),
        ),
        (None, {"type": "error", "code": "credit_balance_exhausted", "message": "No more."}),
        (None, {"type": "error", "code": "project_spend_limit_exceeded", "message": "No more."}),
        (None, {"type": "error", "code": "organization_usage_limit_exceeded", "message": "No more."}),
    ],
    "content_filter": [
        (400, error("The response was filtered.", code="content_filter")),
        (400, error("No.", innererror={"code": "ResponsibleAIPolicyViolation"})),
        (403, error('This model requires moderation. Your input was flagged for "violence".')),
        (400, error("Output blocked by content filtering policy")),
        (400, error("Input data may contain inappropriate content.", code="data_inspection_failed")),
        (403, error("Provider returned error", metadata={"error_type": "content_policy_violation"})),
        (None, error("The model declined.", code=403, metadata={"error_type": "refusal"})),
        (400, error("The model declined.", type="invalid_request_error", error_type="refusal")),
        (403, error("Request blocked: prompt injection patterns detected")),
    ],
    "rate_limit": [
        (
            429,
            [error("You exceeded your current quota, please check your plan.", status="RESOURCE_EXHAUSTED")],
        ),
        (413, error("Request too large for model on tokens per minute.", code="rate_limit_exceeded")),
        (None, error("Slow down", type="rate_limit_error")),
        (
            402,
            error("Insufficient credits for now.", metadata={"limit_source": "openrouter_in_flight_budget"}),
        ),
    ],
    "auth": [
        (401, "Unauthorized"),
        (403, error("Forbidden")),
        (400, [error("API key not valid.")]),
        (None, error("No.", code="invalid_api_key")),
    ],
    "server": [(529, error("Overloaded")), (408, ""), (None, {"error": "the runner died"})],
    "bad_request": [
        (404, {"detail": "Not Found"}),
        (422, {"detail": [{"msg": "Extra inputs"}]}),
        (400, error("messages.2: unknown field refusal")),
    ],
}


@pytest.mark.parametrize(
    ("kind", "status", "body"), [(kind, *case) for kind, cases in WORDINGS.items() for case in cases]
)
def test_a_providers_wording_is_understood(kind, status, body):
    assert fault_of(body, status).kind == kind


def test_a_bad_image_reported_inside_a_stream_is_a_refusal_and_not_an_outage():
    """Otherwise an agent that opens a broken image gets another try."""
    codes = [code for code in get_args(ResponseError.model_fields["code"].annotation) if "image" in code]
    kinds = {code: fault_of({"code": code, "message": "No."}, None).kind for code in codes}
    assert kinds.pop("image_content_policy_violation") == "content_filter"
    assert set(kinds.values()) == {"bad_request"}


KEYS = st.sampled_from(
    ["error", "message", "code", "type", "metadata", "raw", "detail", "details", "error_type"]
)
BODIES = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=6,
)


@given(BODIES)
def test_any_error_body_gives_a_fault(body):
    assert fault_of(body, 500).message.startswith("HTTP 500: ")


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after": "7", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "Thu, 01 Jan 2026 00:00:30 GMT"}, 30),
        ({"retry-after": "Wed, 31 Dec 2025 00:00:00 GMT"}, 0),
        ({"retry-after": "nan"}, None),
        ({}, None),
    ],
)
def test_retry_after_is_read_in_each_form(headers, seconds):
    assert retry_after(headers, datetime(2026, 1, 1, tzinfo=UTC)) == seconds


def test_waits_double_and_a_dead_endpoint_costs_seconds():
    assert [wait_before_retry("unreachable", tries, None, 1) for tries in range(1, 6)] == [0.5, 1, 2, 4, None]


def test_a_request_to_stay_away_for_an_hour_ends_the_call():
    assert wait_before_retry("rate_limit", 1, 3600, 1) is None
