"""Loaded by schemathesis."""

import schemathesis


@schemathesis.hook
def filter_case(_: schemathesis.HookContext, case: schemathesis.Case) -> bool:
    """The server takes `null` for no body. Saying so in the document breaks generated clients."""
    return case.body is not None
